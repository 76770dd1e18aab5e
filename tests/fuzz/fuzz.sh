#!/usr/bin/env bash
# Usage: tests/fuzz/fuzz.sh SECONDS [TARGET...]
# Runs libFuzzer targets of the asan build, each for so many seconds of processor time.
# Corpora, logs and findings stay in build/fuzz/<target>. FUZZ_FLAGS go to libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=$1
shift
[ $# -gt 0 ] || set -- checkpoint graph llm metadata model nnpackage npy timings weights
seeds=$PWD/build/fuzz/seeds
export CIRCLET_FUZZ_MODELS=$seeds/models CIRCLET_FUZZ_PACKAGE=$seeds/package
# Recording where each block was allocated takes time, and replaying a finding still tells.
export ASAN_OPTIONS=${ASAN_OPTIONS:-malloc_context_size=0:quarantine_size_mb=32}

processor_seconds() { ps -o times= -p "$1"; }

for target in "$@"; do
  folder=build/fuzz/$target
  mkdir -p "$folder/corpus" "$seeds/$target"
  case $target in
    # Trials have 4 MiB, so a much larger block has escaped the memory limit.
    graph) limits=(-max_len=36 -malloc_limit_mb=128) ;;
    llm) limits=(-max_len=65536 -malloc_limit_mb=2048) ;;
    *) limits=(-max_len=16384 -malloc_limit_mb=2048) ;;
  esac
  # The entropic schedule takes a third of the time with this much code.
  "${FUZZERS:-build/asan/bin}/${target}_fuzzer" "$folder/corpus" "$seeds/$target" "${limits[@]}" -entropic=0 -reload=0 \
    -print_funcs=0 -timeout=60 -rss_limit_mb=4096 -print_final_stats=1 \
    -artifact_prefix="$folder/" ${FUZZ_FLAGS:-} >"$folder/log" 2>&1 &
  fuzzer=$!
  trap 'kill $fuzzer 2>/dev/null' EXIT
  spent=0
  while now=$(processor_seconds $fuzzer) && ((spent = now, spent < seconds)); do sleep 1; done
  # On this signal libFuzzer ends its run, and exits with 0.
  kill -USR1 $fuzzer 2>/dev/null || true
  wait $fuzzer || { grep -v '^#[0-9]\|operators ran' "$folder/log"; exit 1; }
  trap - EXIT
  echo "$target: clean after $(sed -n 's/^stat::number_of_executed_units: //p' "$folder/log") inputs in $spent s"
  sed -n '/operators ran/h; ${x; /./p}' "$folder/log"
done
