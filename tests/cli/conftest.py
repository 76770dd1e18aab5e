"""Runs the program in a scratch folder. CIRCLET_CLI names another build of it, and
CIRCLET_EMULATOR what runs that."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from model_file import encode

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CIRCLET_CLI", ROOT / "build/release/bin/circlet")).resolve()
COMMAND = [*os.environ.get("CIRCLET_EMULATOR", "").split(), PROGRAM]


class Cli:
    root = ROOT

    def start(self, *arguments, **options):
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)

    def output(self, *arguments):
        done = self.start(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    def error(self, *arguments, status=1, **options):
        """The one line that a failure prints."""
        done = self.start(*arguments, **options)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done
        return done.stderr

    def model(self, *subgraphs, **options):
        Path("model.tflite").write_bytes(encode(*subgraphs, **options))
        return "model.tflite"

    def inputs(self, *values):
        """--input arguments for these arrays; plain lists are float32."""
        arguments = []
        for i, value in enumerate(values):
            np.save(f"in{i}.npy", np.float32(value) if isinstance(value, list) else value)
            arguments += ["--input", f"in{i}.npy"]
        return arguments

    def run(self, *arguments):
        """The first output of `circlet run`."""
        self.output("run", *arguments, "--output-dir", "out")
        return np.load("out/output_0.npy")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli()
