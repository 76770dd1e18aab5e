#!/usr/bin/env bash
# Usage: run_installed.sh pip WHEEL_OR_URL | deb FILE | qemu WHEEL ARM64_ROOT PYTHON_VERSION
# Installs a package and nothing else outside the checkout, and runs the demo from there.
set -euo pipefail
kind=$1
package=$2
[ ! -e "$package" ] || package=$(realpath "$package")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")"/../../examples/demo/{model.tflite,picture.png,labels.txt} "$scratch"
cd "$scratch"

case $kind in
  pip)
    python3 -m venv venv
    venv/bin/pip install --quiet --no-compile "$package"
    circlet=(venv/bin/circlet)
    python=(venv/bin/python -I)
    ;;
  deb)
    dpkg -x "$package" root
    circlet=(root/usr/bin/circlet)
    ;;
  qemu)
    python3 -m pip install --quiet --no-compile --target site --only-binary :all: --python-version "$4" \
        $(printf -- '--platform manylinux_2_%d_aarch64 ' {17..36}) "$package"
    qemu=(qemu-aarch64 -L "$3" -cpu cortex-a72)  # A Raspberry Pi 4's.
    circlet=("${qemu[@]}" site/circlet/bin/circlet)
    python=(env PYTHONPATH=site "${qemu[@]}" "$3/usr/bin/python$4")
    ;;
esac

"${circlet[@]}" run model.tflite --input picture.png --labels labels.txt >answer
grep -m1 -Ff labels.txt answer | grep 'Ankle boot'
"${circlet[@]}" backends >backends
grep -q opencl backends
[ "$kind" = deb ] || "${python[@]}" - <<'PYTHON'
import circlet
import numpy as np

picture = np.random.default_rng(0).integers(-128, 128, (1, 28, 28, 1), np.int8)
fast, plain = (circlet.load("model.tflite", backends=name)(picture)[0] for name in ("cpu", "ref"))
assert fast.shape == (1, 10) and np.array_equal(fast, plain), (fast, plain)
PYTHON
echo "$package works"
