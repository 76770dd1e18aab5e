"""How far a runtime's next-token distributions are from PyTorch's, in float32."""

from pathlib import Path
from pydoc_data.topics import topics

import circlet.llm
import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from bench.llm.llama_cpp import LlamaCpp

# Pages of Python's own manual, which every installation has.
_PAGES = ("execmodel", "objects", "import", "try")
_TOKENS = 512


def _divergence(truth: torch.Tensor, logits: NDArray[np.float32]) -> float:
    expected, found = truth.log_softmax(-1), torch.tensor(logits).log_softmax(-1)
    return float((expected.exp() * (expected - found)).sum(-1).mean())


def divergences(checkpoint: Path, file: Path, llama: LlamaCpp) -> tuple[float, float]:
    """The mean KL divergence of circlet, and of llama.cpp."""
    original = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    model = circlet.llm.load(file)
    pairs = []
    for page in _PAGES:
        ids = model.tokenize(topics[page])[:_TOKENS]
        with torch.no_grad():
            truth = original(torch.tensor([ids])).logits[0]
        pairs.append([_divergence(truth, x) for x in (model.logits(ids), llama.logits(file, ids))])
    ours, theirs = np.mean(pairs, axis=0)
    return float(ours), float(theirs)
