#!/usr/bin/env bash
# Usage: debian_root.sh ARCHITECTURE PACKAGE...
# Unpacks Debian's packages and all that they depend on, unless that is done, and prints their folder.
# It needs no root, and leaves the system's own packages alone.
set -euo pipefail
architecture=$1
shift
folder=${XDG_CACHE_HOME:-$HOME/.cache}/surefoot-build/$architecture-$(cksum <<<"$*" | cut -d' ' -f1)

if [ ! -d "$folder" ]; then
    echo "Fetching Debian's packages for $architecture into $folder" >&2
    mkdir -p "${folder%/*}"
    work=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    mkdir -p "$work"/{lists,archives}/partial "$work/root"
    touch "$work/status"
    apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Debug::NoLocking=1
        -o "APT::Sandbox::User=$(id -un)" -o "Dir::State::Lists=$work/lists" -o "Dir::State::Status=$work/status"
        -o "Dir::Cache=$work")
    # One unreachable source among several is no reason to stop.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install -y --download-only --no-install-recommends "$@" >&2
    for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
    # A link that starts with a slash would lead out of the folder.
    find "$work/root" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
        ln -sfnr "$work/root$target" "$link"
    done
    mv "$work/root" "$folder"
fi
echo "$folder"
