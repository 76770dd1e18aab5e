"""Usage: onert_models.py FOLDER

Runs the models of FOLDER/index.json with the onert package. Prints the libonert.so that it loaded,
and for each model the largest error as a share of the largest value (for integers, in steps).
"""

import json
import sys
from pathlib import Path

import numpy as np
import onert
from onert.native.libnnfw_api_pybind import prepare_config


def load_input(folder, entry):
    values = np.load(folder / entry["file"])
    if "input_scale" not in entry:
        return values
    return np.float32(values) * np.float32(entry["input_scale"]) + np.float32(entry["input_offset"])


def error(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    difference = np.abs(np.float64(found) - expected).max()
    return difference / (np.abs(expected).max() or 1) if expected.dtype.kind == "f" else difference


def infer_natively(session, inputs):
    """`infer` hands each input's dtype back to the native module, which rejects some of its own."""
    session.set_prepare_config(prepare_config.ENABLE_INTERNAL_OUTPUT_ALLOC)
    session.prepare()
    for index, values in enumerate(inputs):
        session.set_input(index, values)
    session.run()
    return [session.get_output(index) for index in range(session.output_size())]


def run(root, model):
    folder, path = root / model["name"], root / model["file"]
    # The stored outputs have TFLite's rounding of a dynamic-range input, which only `ref` keeps.
    backend = "ref" if model["precision"] == "dynamic-range" else "cpu"
    session = onert.infer.session(str(folder if (folder / "metadata").is_dir() else path), backend)
    inputs = [load_input(folder, entry) for entry in model["inputs"]]
    floats = all(values.dtype == np.float32 for values in inputs)
    outputs = session.infer(inputs) if floats else infer_natively(session.session, inputs)
    expected = [np.load(folder / entry["file"]) for entry in model["outputs"]]
    return max(float(error(*pair)) for pair in zip(outputs, expected, strict=True))


root = Path(sys.argv[1])
models = json.loads((root / "index.json").read_text())["models"]
errors = {model["name"]: [model["precision"], run(root, model)] for model in models}
mapped = Path("/proc/self/maps").read_text().split()
print(json.dumps([sorted({name for name in mapped if "/libonert" in name}), errors]))
