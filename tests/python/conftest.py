"""These tests run on the installed wheel: `make test-python`."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/cli"))  # For model_file.


@pytest.fixture(scope="session")
def demo():
    return ROOT / "examples/demo/model.tflite"


@pytest.fixture
def shared_models():
    if "CIRCLET_SHARED_DIR" not in os.environ:
        pytest.skip("CIRCLET_SHARED_DIR is not set")
    return Path(os.environ["CIRCLET_SHARED_DIR"], "models").resolve(strict=True)
