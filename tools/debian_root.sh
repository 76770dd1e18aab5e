#!/usr/bin/env bash
# Usage: tools/debian_root.sh [--from RELEASE] ARCHITECTURE FOLDER PACKAGE...
# Unpacks Debian's packages for an architecture into FOLDER, to link against and to run under qemu.
# Those of the system's release come with all that they depend on, and those of another one alone.
# It uses the system's mirror and keys with package lists of its own, so the system is unchanged.
set -euo pipefail
release=
if [ "$1" = --from ]; then
  release=$2
  shift 2
fi
architecture=$1 root=$(realpath -m "$2")
shift 2
missing=()
for package in "$@"; do
  grep -qsxF "$package" "$root/.packages" || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$root" "$state"/{lists,archives}/partial
touch "$state/status"
cd "$state/archives"
apt=(apt-get -qq -oAPT::Architecture="$architecture" -oAPT::Architectures="$architecture"
     -oAPT::Sandbox::User="$(id -un)" -oAcquire::Languages=none -oDebug::NoLocking=1
     -oDir::State::Lists="$state/lists" -oDir::State::status="$state/status" -oDir::Cache="$state")
fetch=(install -y --download-only --no-install-recommends)
if [ -n "$release" ]; then
  # shellcheck disable=SC2016  # apt expands the format.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' || true)
  keys=/usr/share/keyrings/debian-archive-keyring.gpg
  echo "deb [signed-by=$keys] ${mirror:-https://deb.debian.org/debian} $release main" >"$state/sources.list"
  apt+=(-oDir::Etc::SourceList="$state/sources.list" -oDir::Etc::SourceParts=-)
  fetch=(download)
fi
"${apt[@]}" update
"${apt[@]}" "${fetch[@]}" "${missing[@]}"
for package in *.deb; do dpkg -x "$package" "$root"; done

# Absolute links would lead to the host's files.
find "$root" -type l -lname '/*' | while read -r link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
printf '%s\n' "${missing[@]}" >>"$root/.packages"
