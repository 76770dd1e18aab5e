"""Usage: wake_words.py [LIBRARY]

Prints what pymicro-wakeword's models make of a seeded stream of features, before and after a reset.
"""

import json
import sys

import numpy as np
from pymicro_wakeword import MicroWakeWord, Model


def probabilities(word):
    """Each sound lasts 80 ms, like a phoneme: white noise would give nothing but zeros."""
    random = np.random.default_rng(0)
    sounds = np.repeat(random.uniform(0, 25, (400, 1, 1, 8)), 5, axis=3)
    return [word.process_streaming_prob(frame) for frame in np.repeat(sounds, 8, axis=0)]


results = {}
for model in Model:
    word = MicroWakeWord.from_builtin(model, libtensorflowlite_c_path=(sys.argv[1:] or [None])[0])
    first = probabilities(word)
    word.reset()
    assert probabilities(word) == first
    results[model.value] = first
print(json.dumps(results))
