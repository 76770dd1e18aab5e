"""Clients run in processes of their own, because ours and the real libraries share symbols."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build/release"
sys.path.insert(0, str(HERE.parent / "cli"))  # For model_file.


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def client():
    """Runs a script of this folder, and returns the JSON that it prints last."""

    def run(script, *arguments, on_circlet=False, **variables):
        paths = os.pathsep.join(filter(None, [str(HERE.parent / "cli"), os.getenv("PYTHONPATH")]))
        variables |= {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": 1}
        runner = ["-m", "circlet.litert"] if on_circlet else []
        done = subprocess.run(
            [sys.executable, *runner, HERE / script, *arguments],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
        return json.loads(done.stdout.splitlines()[-1])

    return run
