#!/usr/bin/env bash
# Usage: node_env.sh [PROJECT]
# Installs the pinned npm packages of the tests, or of `web`, in the user's cache, unless they are there, and prints
# their folder.
set -euo pipefail
cd "$(dirname "$0")/.."

project=${1:-tests/node}
pins=$(cksum <"$project/package-lock.json")
folder=${XDG_CACHE_HOME:-$HOME/.cache}/surefoot-build/node-${pins%% *}

if [ ! -e "$folder/installed" ]; then
    echo "Installing the npm packages of $project in $folder" >&2
    mkdir -p "$folder"
    cp "$project/package.json" "$project/package-lock.json" "$folder"
    (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
    touch "$folder/installed"
fi
echo "$folder/node_modules"
