#!/usr/bin/env bash
# Usage: plugins/acl/fetch.sh FOLDER ARCHITECTURE
# Unpacks Debian 13's Arm Compute Library 24.11 for amd64 or arm64 into FOLDER/ARCHITECTURE. It uses
# the system's Debian mirror and keys, with package lists of its own, so the system is unchanged.
set -euo pipefail
folder=$(realpath -m "$1") architecture=$2
[ ! -d "$folder/$architecture" ] || exit 0

mkdir -p "$folder"
work=$(mktemp -d "$folder/fetching.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
touch status

# shellcheck disable=SC2016  # apt expands the format.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' || true)
keys=/usr/share/keyrings/debian-archive-keyring.gpg
echo "deb [arch=$architecture signed-by=$keys] ${mirror:-https://deb.debian.org/debian} trixie main" >sources.list
apt=(apt-get -qq -oAPT::Architectures="$architecture" -oAPT::Architecture="$architecture"
     -oAcquire::Languages=none -oDir::State::Lists="$work/lists" -oDir::State::status="$work/status"
     -oDir::Cache="$work" -oDir::Etc::SourceList="$work/sources.list" -oDir::Etc::SourceParts=-
     -oAPT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" download libarm-compute-dev
dpkg -x libarm-compute-dev_24.11*.deb unpacked
mv unpacked "$folder/$architecture"
