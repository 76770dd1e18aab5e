#!/usr/bin/env bash
# Usage: tests/install_test.sh BUILD_FOLDER WORK_FOLDER
# Installs, moves the installed tree, then builds and runs the examples against that alone.
set -euo pipefail
source=$(realpath "$(dirname "$0")/..") build=$(realpath "$1") work=$(realpath -m "$2")
rm -rf "$work"
cmake --install "$build" --prefix "$work/staged" >/dev/null
cd "$work"
mv staged prefix
unset CIRCLET_BACKEND_PATH LD_LIBRARY_PATH

# Usage: expect PATTERN COMMAND...
expect() {
  local output
  output=$("${@:2}")
  grep -Eq "$1" <<<"$output" || { echo "${*:2}: expected '$1' in: $output" >&2; exit 1; }
}

for example in backend custom_op; do
  cp -r "$source/examples/$example" .
  cmake -S $example -B $example/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  cmake --build $example/build
done
cat "$source/src/formats/tflite/model.fbs" - >tflite.fbs <<<'file_identifier "TFL3"; file_extension "tflite";'
flatc --binary --no-warnings tflite.fbs custom_op/model.json

echo "A custom operator in an application, built with CMake and with pkg-config"
expect '^4 6 7 $' sh -c "custom_op/build/smooth model.tflite | tr '\n' ' '"
export PKG_CONFIG_PATH
PKG_CONFIG_PATH=$(dirname "$(find prefix -name circlet.pc)")
# shellcheck disable=SC2046  # The flags are separate words.
c++ -std=c++20 custom_op/smooth.cc $(pkg-config --cflags --libs circlet) -o smooth
expect '^7$' env LD_LIBRARY_PATH="$(pkg-config --variable=libdir circlet)" ./smooth model.tflite

echo "The back end and the custom operator on the command line"
export CIRCLET_BACKEND_PATH=$work/backend/build
circlet=prefix/bin/circlet
custom=(--custom-ops custom_op/build/libmoving_average.so)
expect 'example.*imaginary NCHW accelerator' $circlet backends
expect 'RELU.*example' $circlet inspect --plan model.tflite --backends example "${custom[@]}"
printf '\0\0\0\x41%.0s' {1..8} >eights.raw
expect '( 4,?){4}' $circlet run model.tflite --input eights.raw --backends example "${custom[@]}"
expect 'Ankle boot' $circlet run "$source/examples/demo/model.tflite" --backends example \
  --input "$source/examples/demo/picture.png" --labels "$source/examples/demo/labels.txt"

echo "No library is looked for in the current folder, installed or not"
[ "$(readelf -d {prefix,"$build"}/{bin/circlet,lib*/libonert.so} | grep -cE 'RUNPATH.*(\[:|::|:])')" = 0 ]

echo "The plug-in exports one symbol and links nothing of circlet"
plugin=backend/build/libcirclet-backend-example.so
[ "$(nm -D --defined-only --format=just-symbols $plugin)" = circlet_backend ]
[ "$(readelf -d $plugin | grep -c 'NEEDED.*circlet')" = 0 ]
