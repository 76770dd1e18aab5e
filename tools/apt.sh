#!/usr/bin/env bash
# Usage: tools/apt.sh PACKAGE...
# Installs those of the Debian packages that are missing.
set -euo pipefail
if ! command -v dpkg-query >/dev/null; then
  echo "This is not a Debian system; make sure that the equivalents of these are installed: $*" >&2
  exit 0
fi
missing=()
for package in "$@"; do
  [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0
sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)
echo "Installing ${missing[*]}"
"${sudo[@]}" apt-get update -qq
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
