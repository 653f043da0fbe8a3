#!/usr/bin/env bash
# Makes sure that what the build and the tests need is there. On Debian it installs what is missing, saying so first.
# Elsewhere it lists what is missing and fails. Arguments name further Debian packages to install.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:${HOME:-}/.cargo/bin

rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' deps/Cargo.toml)
packages=()
descriptions=()

# need PACKAGES DESCRIPTION TEST... notes Debian's PACKAGES as missing unless TEST succeeds.
need() {
    local names=$1 description=$2
    shift 2
    "$@" >/dev/null 2>&1 && return
    read -ra names <<<"$names"
    packages+=("${names[@]}")
    descriptions+=("$description")
}

# at_least VERSION PROGRAM
at_least() {
    local found
    found=$("$2" --version | grep -oE '[0-9]+\.[0-9]+' | sed -n 1p) && printf '%s\n' "$1" "$found" | sort -CV
}

has_header() { c++ -E -x c++ -include "$1" /dev/null; }
is_debian() { grep -qsx 'ID=debian' /etc/os-release; }
is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1")" = installed ]; }
has_certificates() { ! is_debian || is_installed ca-certificates; }

find_missing() {
    packages=()
    descriptions=()
    need g++ "a C++20 compiler" command -v c++
    need cmake "CMake 3.25 or later" at_least 3.25 cmake
    need ninja-build "Ninja" command -v ninja
    need pkgconf "pkg-config" command -v pkg-config
    # Debian 12's own rustc is too old.
    local rust="rustc cargo" rust_source="from rustup"
    if is_debian && grep -qx 'VERSION_ID="12"' /etc/os-release; then
        rust="rustc-web cargo-web" rust_source="from rustup, or rustc-web from bookworm-security"
    fi
    need "$rust" "Rust $rust_version or later, with Cargo ($rust_source)" at_least "$rust_version" cargo
    need ca-certificates "CA certificates" has_certificates
    need libfmt-dev "fmt" pkg-config --exists fmt
    need libboost-dev "Boost 1.74 or later, for Beast" has_header boost/beast/version.hpp
    need libcli11-dev "CLI11" pkg-config --exists CLI11
    need libcurl4-openssl-dev "libcurl 7.85 or later" pkg-config --atleast-version 7.85 libcurl
    need libssl-dev "OpenSSL" pkg-config --exists libcrypto
    need libedit-dev "libedit" pkg-config --exists libedit
    need libsqlite3-dev "SQLite" pkg-config --exists sqlite3
    need libyaml-cpp-dev "yaml-cpp" pkg-config --exists yaml-cpp
    need poppler-utils "pdftotext, from poppler" command -v pdftotext
    [ "$(uname)" != Linux ] || need bubblewrap "bwrap, from bubblewrap" command -v bwrap
    need "nodejs npm" "Node.js 18 or later, with npm" at_least 9.0 npm
    need libgmock-dev "GoogleTest with GoogleMock" pkg-config --exists gmock
    need libbenchmark-dev "Google Benchmark" pkg-config --exists benchmark
    need python3-venv "Python 3.11 or later, with venv" python3 -c 'import ensurepip, tomllib'
    for package in "$@"; do need "$package" "$package" is_installed "$package"; done
    [ ${#packages[@]} -gt 0 ]
}

fail_with_list() {
    echo "$1" >&2
    printf '  - %s\n' "${descriptions[@]}" >&2
    echo "Install them (libraries with their headers) and try again. To skip this check: make SETUP=true" >&2
    exit 1
}

find_missing "$@" || exit 0
is_debian || fail_with_list "surefoot needs these, and did not find them:"

as_root=(env)
if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || fail_with_list "As root, run \`apt-get install ${packages[*]}\` to get:"
    as_root=(sudo)
fi
echo "Installing with apt-get: ${packages[*]}" >&2
# One unreachable source among several is no reason to stop; the installation says if a package cannot be had.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}"
hash -r
if find_missing "$@"; then fail_with_list "These are still missing, or an older copy comes first in PATH:"; fi
