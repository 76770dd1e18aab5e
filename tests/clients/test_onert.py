import importlib.util
import os
from pathlib import Path

import pytest

WHEEL_LIBRARY = Path(importlib.util.find_spec("onert").origin).parent / "native/libonert.so"
OK, ERROR = 0, 1

# What we give instead of the wheel, apart from its crashes. docs/migrating.md has the same list.
DIFFERENCES = {
    # The wheel predates ONE's present API.
    "load add.TFLITE @I": [OK],
    "set_config NUM_THREADS 2 @L": [OK],
    "set_config ENABLE_LOG 0 @L": [OK],
    **{f"resize scalar @{state}": [OK] for state in "LPRF"},
    **{
        f"set_{port}_layout{case} @L": [status]
        for port in ("input", "output")
        for case, status in (("", OK), (" unknown", ERROR), (" index", ERROR))
    },
    # It writes or reads past the end of a buffer.
    "short output": [OK] * 4 + [ERROR] + [OK] * 3 + [[0, 2, 4, 6, 0, 0, 0, 0]],
    "resize first, short output": [OK] * 5 + [ERROR],
    "await a failure": [OK] * 5 + [ERROR],
    "load_circle cut @I": [ERROR],
    # It refuses a valid model.
    "open size, run": [OK] * 5 + [[0, 2, 4, 6, 0, 0, 0, 0], OK, [0, -1, 4], OK, [0, 1, 4]],
    # It applies a package's settings only to later sessions.
    "package config": [OK, OK, "Dataflow", OK, "cpu"],
}


@pytest.fixture(scope="module")
def real(client, tmp_path_factory):
    return client("nnfw_calls.py", WHEEL_LIBRARY, tmp_path_factory.mktemp("real"))


def without_values(seen):
    return [item for item in seen if not isinstance(item, list) or len(item) < 24]


@pytest.mark.parametrize("library", ["libonert.so", "libnnfw-dev.so"])
def test_calls_give_what_the_real_runtime_gives(client, build, real, library, tmp_path):
    ours = client("nnfw_calls.py", build / "lib" / library, tmp_path)
    assert [name for name, seen in ours.items() if seen == "crash"] == []
    assert [name for name, seen in DIFFERENCES.items() if real[name] == seen] == []
    expected = {name: seen for name, seen in (real | DIFFERENCES).items() if seen != "crash"}
    # The wheel's layout conversion gives uninitialized memory. tests/nnfw checks our values.
    for results in (ours, expected):
        results["channels first"] = without_values(results["channels first"])
    assert {name: (ours[name], seen) for name, seen in expected.items() if ours[name] != seen} == {}


def test_the_wheels_module_runs_the_shared_models_on_our_library(client, build):
    if "CIRCLET_SHARED_DIR" not in os.environ:
        pytest.skip("CIRCLET_SHARED_DIR is not set")
    models = Path(os.environ["CIRCLET_SHARED_DIR"]) / "models"
    libraries, errors = client("onert_models.py", models, LD_LIBRARY_PATH=build / "lib")
    assert libraries == [str((build / "lib/libonert.so").resolve())]
    assert errors
    for name, (precision, error) in errors.items():
        assert error <= (1e-2 if precision.startswith("int4") else 1e-3), name
