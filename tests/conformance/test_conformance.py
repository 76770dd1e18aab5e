"""Every case of the table gives what TensorFlow Lite 2.19 gives, on `ref` and on the default back
ends. CIRCLET_PROGRAM names another build of the program, and CIRCLET_TEST_ROUNDS multiplies the
number of seeds."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from table import all_cases

HERE = Path(__file__).parent
PROGRAM = os.environ.get("CIRCLET_PROGRAM", HERE.parents[1] / "build/release/bin/circlet")
BACKENDS = {"ref": ["--backends", "ref"], "default": ["--threads", "2"]}


class Oracle:
    """The child process, which is started again if a model kills it."""

    def __init__(self):
        self._child = None

    def run(self, **request):
        if self._child is None:
            self._child = subprocess.Popen(
                [sys.executable, HERE / "oracle.py"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"},
            )
        print(json.dumps(request), file=self._child.stdin, flush=True)
        line = self._child.stdout.readline()
        if not line:
            self.close()
        failure = json.loads(line) if line else "it crashed"
        assert failure is None, f"TensorFlow Lite refuses {request['folder']}: {failure}"
        return load_all(Path(request["folder"]), "expected")

    def close(self):
        if self._child is not None:
            self._child.communicate()
            self._child = None


@pytest.fixture(scope="session")
def oracle():
    child = Oracle()
    yield child
    child.close()


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("conformance")


def load_all(folder, prefix):
    count = len(list(folder.glob(f"{prefix}_*.npy")))
    return [np.load(folder / f"{prefix}_{i}.npy") for i in range(count)]


def write(model, folder):
    """Gives the paths of the inputs."""
    folder.mkdir()
    (folder / "model.tflite").write_bytes(model.serialize())
    paths = [str(folder / f"input_{i}.npy") for i in range(len(model.inputs))]
    for path, array in zip(paths, model.inputs, strict=True):
        np.save(path, array)
    return paths


def start_circlet(model, inputs, folder, backends):
    command = [PROGRAM, "run", folder / "model.tflite", "--output-dir", folder / backends]
    command += BACKENDS[backends] + [word for path in inputs for word in ("--input", path)]
    command += ["--signature", model.signature] if model.signature else []
    command += ["--sequence"] if model.runs > 1 else []
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def outputs_of(process, folder):
    try:
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 0, f"{folder}: exit {process.returncode}: {errors}"
    return load_all(folder, "output")


def assert_matches(actual, expected, case, rounding, place):
    assert actual.shape == expected.shape, place
    assert actual.dtype == expected.dtype or actual.dtype.kind == expected.dtype.kind == "S", place
    if expected.dtype.kind in "fc":
        limit = rounding + case.tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=limit, err_msg=place)
    elif case.steps:
        assert np.abs(actual.astype(int) - expected).max() <= case.steps, place
        assert np.mean(actual != expected) < 0.05, place
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=place)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_matches_tflite(case, oracle, workspace):
    for seed in range(case.seeds * int(os.environ.get("CIRCLET_TEST_ROUNDS", "1"))):
        model = case.model(seed)
        folder = workspace / f"{case.name}-{seed}"
        inputs = write(model, folder)
        processes = {name: start_circlet(model, inputs, folder, name) for name in BACKENDS}
        expected = oracle.run(
            folder=str(folder),
            inputs=inputs,
            signature=model.signature,
            runs=model.runs,
            standard_kernels=model.standard_kernels,
        )
        assert expected, "the model has no output"
        for backends, process in processes.items():
            rounding = 0 if backends == "ref" else model.input_rounding
            actual = outputs_of(process, folder / backends)
            for i, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
                assert_matches(ours, theirs, case, rounding, f"{folder}/{backends}/output_{i}.npy")
