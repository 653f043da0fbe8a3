#!/usr/bin/env bash
# Prints the path of nginx, which a test puts in front of the server. If there is none, it unpacks Debian's package in
# the user's cache; unlike installing it, that starts no service.
set -euo pipefail
folder=${XDG_CACHE_HOME:-$HOME/.cache}/surefoot-build/nginx
PATH=$PATH:/usr/sbin:$folder/usr/sbin

if ! command -v nginx >/dev/null; then
    command -v apt-get >/dev/null || { echo "The tests need nginx; install it." >&2 && exit 1; }
    echo "Unpacking nginx for the tests in $folder" >&2
    mkdir -p "$folder"
    cd "$folder"
    { apt-get download -qq nginx || { apt-get update -qq && apt-get download -qq nginx; }; } >&2
    dpkg-deb --extract nginx_*.deb .
fi
command -v nginx
