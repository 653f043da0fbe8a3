#!/usr/bin/env bash
# Installs the pinned npm packages of the tests in the user's cache, unless they are there, and prints their folder.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v npm >/dev/null; then scripts/setup.sh nodejs npm >&2; fi
pins=$(cksum <tests/node/package-lock.json)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/surefoot-build/node-${pins%% *}

if [ ! -e "$folder/installed" ]; then
    echo "Installing the npm packages for the tests in $folder" >&2
    mkdir -p "$folder"
    cp tests/node/package.json tests/node/package-lock.json "$folder"
    (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
    touch "$folder/installed"
fi
echo "$folder/node_modules"
