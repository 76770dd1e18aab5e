"""Decides whether a runtime's outputs are right, before its time is believed."""

import numpy as np

from bench.suite.catalog import Model
from bench.suite.models import Array

# Of the output's largest magnitude: what circlet promises for a whole float model.
FLOAT_TOLERANCE = 1e-3
# Runtimes round quantized models differently, and an ARG_MAX turns one step into a jump: on MoveNet
# LiteRT itself scores 0.97 against its reference kernels.
MIN_COSINE = 0.95
# For an output whose values are all alike, and so have no cosine.
MAX_STEPS = 2


def _cosine(a: Array, b: Array) -> float:
    """About the mean: a zero point, or an offset that all logits share, would hide any error."""
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), np.finfo(float).tiny))


def find_fault(model: Model, got: Array, expected: Array, *, bit_exact: bool) -> str | None:
    """Says how `got` differs from the reference kernels' output, if by more than is allowed."""
    if got.size != expected.size:
        return f"shape {got.shape} instead of {expected.shape}"
    actual, wanted = got.astype(np.float64).ravel(), expected.astype(np.float64).ravel()
    if bit_exact and np.issubdtype(expected.dtype, np.integer):
        wrong = np.count_nonzero(actual != wanted)
        return f"{wrong} of {expected.size} integers differ" if wrong else None
    # Written so that NaN fails.
    if model.is_float:
        error = np.abs(actual - wanted).max() / np.abs(wanted).max()
        return None if error <= FLOAT_TOLERANCE else f"relative error {error:.2g}"
    if model.is_integer and wanted.min() == wanted.max():  # Such as a wake word's one score.
        steps = np.abs(actual - wanted).max()
        return None if steps <= MAX_STEPS else f"{steps:.0f} steps from a constant output"
    cosine = _cosine(actual, wanted)
    return None if cosine >= MIN_COSINE else f"cosine similarity {cosine:.3f}"
