"""These tests need PyTorch and a build of llama.cpp: `make test-llm`."""

import os
import sys
from pathlib import Path

import pytest

from bench.llm.llama_cpp import LlamaCpp

sys.path.append(str(Path(__file__).parents[1] / "cli"))  # For small_llm.


@pytest.fixture(scope="session")
def llama():
    return LlamaCpp(Path(os.environ.get("CIRCLET_LLM_DIR", "build/llm")))
