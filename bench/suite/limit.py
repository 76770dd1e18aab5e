"""The time below which one core cannot run a model: by its arithmetic, or by its reads."""

import time
from typing import Any

import numpy as np

READ_PASSES = 5
# Below this, NumPy's own call would be most of the time.
LEAST_BYTES = 1 << 18


def _read_ms(size: int) -> float:
    """One pass over so many bytes, from whichever cache they fit."""
    values = np.ones(max(size, LEAST_BYTES) // 4, np.int32)
    times = []
    for _ in range(READ_PASSES):
        start = time.perf_counter()
        values.max()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3 * size / values.nbytes


def least_ms(profile: dict[str, Any]) -> float:
    """From what `circlet profile --json` prints."""
    steps = profile["steps"]
    at_peak: float = sum((step["share_of_peak"] or 0) * step["median_ms"] for step in steps)
    return max(at_peak, _read_ms(sum(step["weight_bytes"] for step in steps)))
