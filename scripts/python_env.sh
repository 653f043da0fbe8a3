#!/usr/bin/env bash
# Usage: python_env.sh FOLDER [REQUIREMENTS]
# Makes FOLDER a virtual environment with the pinned Python packages, unless it already is one.
set -euo pipefail
folder=$1
requirements=${2:-$(dirname "$0")/../tests/requirements.txt}

cmp -s "$requirements" "$folder/requirements.txt" && "$folder/bin/python" -c '' && exit 0
echo "Installing Python packages in $folder" >&2
python3 -m venv "$folder"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$requirements"
cp "$requirements" "$folder/requirements.txt"
