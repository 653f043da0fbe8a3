#!/usr/bin/env bash
# Makes sure that what the build and the tests need is there. On Debian, Ubuntu and Fedora, and with Homebrew, it installs
# what is missing, saying so first. Elsewhere it lists what is missing and fails.
# Arguments name further packages to install with apt-get. It has to run on the bash 3.2 of macOS.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:${HOME:-}/.cargo/bin

rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' deps/Cargo.toml)
os_release=${OS_RELEASE:-/etc/os-release}

is_like() { grep -qsE "^ID(_LIKE)?=\"?(.* )?$1( |\"|$)" "$os_release"; }

if [ "$(uname)" = Darwin ]; then
    manager=brew
    command -v brew >/dev/null || manager=none
elif is_like debian; then
    manager=apt-get
elif grep -qsx 'ID=fedora' "$os_release"; then
    manager=dnf
else
    manager=none
fi

# need APT DNF BREW DESCRIPTION TEST... notes the packages for this system as missing unless TEST succeeds.
need() {
    case $manager in
        dnf) local names=$2 ;;
        brew) local names=$3 ;;
        *) local names=$1 ;;
    esac
    local description=$4
    shift 4
    "$@" >/dev/null 2>&1 && return
    packages="$packages${names:+ $names}"
    descriptions="$descriptions  - $description"$'\n'
}

# at_least VERSION PROGRAM
at_least() {
    local found
    found=$("$2" --version | grep -oE '[0-9]+\.[0-9]+' | sed -n 1p) && printf '%s\n' "$1" "$found" | sort -CV
}

has_header() { c++ -E -x c++ -I"$(brew --prefix || echo /usr)/include" -include "$1" /dev/null; }
has() { pkg-config --exists "$1"; }
is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1")" = installed ]; }
has_package() { is_installed "$1" || command -v "$1"; }

find_missing() {
    packages=""
    descriptions=""
    need g++ gcc-c++ "" "a C++20 compiler" command -v c++
    need cmake cmake cmake "CMake 3.25 or later" at_least 3.25 cmake
    need ninja-build ninja-build ninja Ninja command -v ninja
    need pkgconf pkgconf-pkg-config pkgconf pkg-config command -v pkg-config
    # The rustc of Debian and of Ubuntu is too old.
    local rust=rustup
    if grep -qsx 'VERSION_CODENAME=bookworm' "$os_release"; then rust="rustc-web cargo-web"; fi
    need "$rust" cargo rust "Rust $rust_version or later, with Cargo" at_least "$rust_version" cargo
    [ $manager != apt-get ] || need ca-certificates "" "" "CA certificates" is_installed ca-certificates
    need libfmt-dev fmt-devel fmt fmt has fmt
    need libboost-dev boost-devel boost "Boost 1.74 or later, for Beast" has_header boost/beast/version.hpp
    need libcli11-dev cli11-devel cli11 CLI11 has CLI11
    need libcurl4-openssl-dev libcurl-devel curl "libcurl 7.85 or later" has "libcurl >= 7.85"
    need libssl-dev openssl-devel openssl OpenSSL has libcrypto
    need libedit-dev libedit-devel libedit libedit has libedit
    need libsqlite3-dev sqlite-devel sqlite SQLite has sqlite3
    need libyaml-cpp-dev yaml-cpp-devel yaml-cpp yaml-cpp has yaml-cpp
    need poppler-utils poppler-utils poppler "pdftotext, from poppler" command -v pdftotext
    [ "$(uname)" != Linux ] || need bubblewrap bubblewrap "" "bwrap, from bubblewrap" command -v bwrap
    need "nodejs npm" "nodejs npm" node "Node.js 18 or later, with npm" at_least 9.0 npm
    need libgmock-dev "gtest-devel gmock-devel" googletest "GoogleTest with GoogleMock" has gmock
    need libbenchmark-dev google-benchmark-devel google-benchmark "Google Benchmark" has benchmark
    need python3-venv python3 python "Python 3.11 or later, with venv" python3 -c 'import ensurepip, tomllib'
    for package in "$@"; do need "$package" "" "" "$package" has_package "$package"; done
    [ -n "$descriptions" ]
}

fail_with_list() {
    printf '%s\n%s' "$1" "$descriptions" >&2
    echo "Install them (libraries with their headers) and try again. To skip this check: make SETUP=true" >&2
    exit 1
}

find_missing "$@" || exit 0
if [ $manager = none ] || [ -z "$packages" ]; then fail_with_list "surefoot needs these, and did not find them:"; fi

as_root="env"
if [ $manager != brew ] && [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || fail_with_list "As root, run \`$manager install$packages\` to get:"
    as_root=sudo
fi
echo "Installing with $manager:$packages" >&2
read -ra names <<<"$packages"
case $manager in
    brew) brew install "${names[@]}" ;;
    dnf) $as_root dnf install -q -y "${names[@]}" ;;
    apt-get)
        # One unreachable source among several is no reason to stop; the installation says if a package cannot be had.
        $as_root apt-get update -qq || true
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${names[@]}"
        ;;
esac
hash -r
case "$packages " in *" rustup "*) rustup toolchain install stable --profile minimal ;; esac
if find_missing "$@"; then fail_with_list "These are still missing, or an older copy comes first in PATH:"; fi
