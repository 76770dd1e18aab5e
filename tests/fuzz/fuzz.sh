#!/usr/bin/env bash
# Usage: tests/fuzz/fuzz.sh SECONDS [TARGET...]
# Runs libFuzzer targets of the asan build. Corpora and findings stay in build/fuzz/<target>.
# CIRCLET_FUZZ_MODELS is a folder of valid models to start from; FUZZ_FLAGS go to libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=$1
shift
[ $# -gt 0 ] || set -- graph model nnpackage npy timings
seeds=$PWD/build/fuzz/seeds
export CIRCLET_FUZZ_MODELS=${CIRCLET_FUZZ_MODELS:-$seeds/models} CIRCLET_FUZZ_PACKAGE=$seeds/package

for target in "$@"; do
  folder=build/fuzz/$target
  mkdir -p "$folder/corpus"
  case $target in
    graph) limit=-max_len=36 ;;
    *) limit=-max_len=16384 ;;
  esac
  mkdir -p "$seeds/$target"
  "build/asan/bin/${target}_fuzzer" "$folder/corpus" "$seeds/$target" "$limit" -max_total_time="$seconds" \
    -timeout=25 -rss_limit_mb=4096 -malloc_limit_mb=2048 -verbosity=0 -artifact_prefix="$folder/" ${FUZZ_FLAGS:-}
done
