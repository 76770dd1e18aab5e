"""Writing a result destroys nothing but an older result, and leaves nothing else behind."""

import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import model_file as m
import numpy as np
import pytest
from conftest import COMMAND


@pytest.fixture
def run(cli):
    """The command that writes out/output_0.npy."""
    Path("out").mkdir()
    return ["run", cli.model(m.unary(m.NEG)), *cli.inputs([1, 2]), "--output-dir", "out"]


@pytest.mark.parametrize("writer", ["tune --timings", "profile --html", "profile --trace"])
@pytest.mark.parametrize("path", ["model.tflite", "link", "hard", "new/../model.tflite", "in0.npy"])
def test_no_input_is_overwritten(cli, run, writer, path):
    os.symlink("model.tflite", "link")
    os.link("model.tflite", "hard")
    before = {name: Path(name).read_bytes() for name in ("model.tflite", "in0.npy")}
    command, option = writer.split()
    assert "would overwrite the input file" in cli.error(command, *run[1:4], option, path)
    assert before == {name: Path(name).read_bytes() for name in before}


def test_a_link_and_a_mode_are_kept(cli, run):
    Path("private.npy").touch(0o600)
    os.symlink("../private.npy", "out/output_0.npy")
    cli.output(*run)
    assert Path("out/output_0.npy").is_symlink()
    assert np.load("private.npy").tolist() == [-1, -2]
    assert stat.S_IMODE(os.stat("private.npy").st_mode) == 0o600


def test_a_pipe_and_standard_output_are_written_to(cli, run):
    os.mkfifo("out/output_0.npy")
    reader = os.open("out/output_0.npy", os.O_RDONLY | os.O_NONBLOCK)
    cli.output(*run)
    assert os.read(reader, 1000).endswith(np.float32([-1, -2]).tobytes())
    os.close(reader)
    assert Path("out/output_0.npy").is_fifo()
    os.symlink("/proc/self/fd/1", "stdout")
    assert "traceEvents" in cli.output("profile", run[1], "--runs", 1, "--trace", "stdout")


def test_older_results_go_and_other_files_stay(cli, run):
    for name in ("output_1.npy", "tensor_7.npy", "output_best.npy", "notes.txt"):
        Path("out", name).touch()
    cli.output(*run)
    assert sorted(os.listdir("out")) == ["notes.txt", "output_0.npy", "output_best.npy"]


def is_writing(descriptors):
    try:
        return any("/out/" in os.readlink(path) for path in descriptors.iterdir())
    except FileNotFoundError:  # One was closed after it was listed.
        return False


def test_an_interrupt_while_writing_leaves_no_file(cli):
    Path("out").mkdir()
    model = m.identity([1 << 22])
    model.outputs *= 16
    with open("x.bin", "wb") as zeros:
        zeros.truncate(4 << 22)
    command = [*COMMAND, "run", cli.model(model), "--input", "x.bin", "--output-dir", "out"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        descriptors = Path(f"/proc/{process.pid}/fd")
        while process.poll() is None:
            if is_writing(descriptors):
                process.send_signal(signal.SIGINT)
            time.sleep(0.001)
    assert sorted(os.listdir("out")) in ([], sorted(f"output_{i}.npy" for i in range(16)))
