#!/usr/bin/env bash
# Builds examples/minimal for mlperf_kws_int8, or for the demo model without CIRCLET_SHARED_DIR,
# and checks its result, its size, and that it refuses an operator that was left out.
set -euo pipefail
cd "$(dirname "$0")/.."
circlet=build/release/bin/circlet
build=build/minimal
limit=480000
mkdir -p $build

if [ -n "${CIRCLET_SHARED_DIR:-}" ]; then
  golden=$CIRCLET_SHARED_DIR/models/mlperf_kws_int8
  model=$golden/model.tflite
  input=$golden/input_0.npy
else
  golden=$build/golden
  model=examples/demo/model.tflite
  input=$golden/tensor_0.npy
  $circlet run $model --input examples/demo/picture.png --tensor 0 --output-dir $golden
fi

# An unchanged list keeps its date, so that nothing is rebuilt.
$circlet inspect --kernels "$model" > $build/kernels.new
cmp -s $build/kernels.new $build/kernels.txt || cp $build/kernels.new $build/kernels.txt
cmake -S examples/minimal -B $build -G Ninja -DCIRCLET_KERNELS="$PWD/$build/kernels.txt"
cmake --build $build

# A .npy file's header is its first line.
values() { tail -n +2 "$1"; }
values "$input" | $build/minimal "$model" | cmp - <(values "$golden/output_0.npy")

if [ -n "${CIRCLET_SHARED_DIR:-}" ]; then
  refusal=$($build/minimal examples/demo/model.tflite 2>&1 < /dev/null || true)
  grep -q "Unsupported operator: .*kernel list" <<< "$refusal" || { echo "$refusal"; exit 1; }
fi

size=$(stat -c %s $build/minimal)
echo "$build/minimal gives the right answer and has $size bytes; the limit is $limit"
[ "$size" -lt $limit ]
