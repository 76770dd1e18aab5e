#!/usr/bin/env bash
# Usage: tools/venv.sh NAME
# Makes build/venv/NAME hold the packages of requirements/NAME.txt. Does nothing when it already does.
set -euo pipefail
cd "$(dirname "$0")/.."
requirements="requirements/$1.txt"
venv="build/venv/$1"
cmp -s "$requirements" "$venv/requirements.txt" && exit 0
tools/apt.sh python3-venv
[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$requirements"
cp "$requirements" "$venv/requirements.txt"
