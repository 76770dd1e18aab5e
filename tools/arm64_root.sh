#!/usr/bin/env bash
# Usage: tools/arm64_root.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 packages and all that they depend on, to link against and to run under
# qemu. The system's own apt state is left alone.
set -euo pipefail
root=$(realpath -m "$1")
shift
[ "$(cat "$root/.packages" 2>/dev/null)" != "$*" ] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$root" "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oAPT::Sandbox::User="$(id -un)"
     -oDir::State::Lists="$state/lists" -oDir::State::status="$state/status" -oDir::Cache="$state"
     -oDebug::NoLocking=1)
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do dpkg -x "$package" "$root"; done

# Absolute links would lead to the host's files.
find "$root" -type l -lname '/*' | while read -r link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
echo "$*" >"$root/.packages"
