"""basic-pitch, as it comes from PyPI, transcribes a melody on LiteRT and on circlet."""

import json
import subprocess
import sys
import wave

import numpy as np
import pytest

RATE = 22050
MELODY = [60, 62, 64, 65, 67, 69, 71, 72, 67, 64, 60]  # MIDI pitches, half a second each.

ON_CIRCLET = "import circlet.litert; circlet.litert.install()"
# basic-pitch knows LiteRT only by its former name.
ON_LITERT = """
import sys, ai_edge_litert.interpreter
sys.modules["tflite_runtime"] = ai_edge_litert
sys.modules["tflite_runtime.interpreter"] = ai_edge_litert.interpreter
"""
TRANSCRIBE = """
import json, sys
from basic_pitch import ICASSP_2022_MODEL_PATH, inference
model = inference.Model(ICASSP_2022_MODEL_PATH)
notes = inference.predict(sys.argv[1], model)[2]
notes = sorted([*map(float, note[:4]), list(map(int, note[4]))] for note in notes)
print(json.dumps([type(model.interpreter).__module__, notes]))
"""


def write_melody(path):
    time = np.arange(RATE // 2) / RATE
    envelope = np.minimum(time * 100, 1) * np.exp(-4 * time)
    tones = [
        envelope * sum(np.sin(2 * np.pi * hertz * k * time) / k**2 for k in (1, 2, 3))
        for hertz in 440 * 2 ** ((np.array(MELODY) - 69) / 12)
    ]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.concatenate(tones) * 16000).astype("<i2").tobytes())


def transcribe(setup, path):
    printed = subprocess.check_output([sys.executable, "-c", setup + TRANSCRIBE, path])
    return json.loads(printed.splitlines()[-1])


def test_finds_the_same_notes(tmp_path):
    path = tmp_path / "melody.wav"
    write_melody(path)
    (our_module, ours), (their_module, theirs) = (
        transcribe(setup, path) for setup in (ON_CIRCLET, ON_LITERT)
    )
    assert our_module.startswith("circlet") and their_module.startswith("ai_edge_litert")
    assert [pitch for _, _, pitch, _, _ in ours] == MELODY
    for (*note, loudness, bends), (*expected, its_loudness, its_bends) in zip(
        ours, theirs, strict=True
    ):
        assert (note, bends) == (expected, its_bends)
        assert loudness == pytest.approx(its_loudness, abs=1e-3)  # An eighth of a MIDI step.
