"""onert_run, and through it the configuration that ONE takes from the environment."""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from model_file import NEG, RELU, difference, encode, identity, unary


@pytest.fixture
def run(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(*arguments, model=None, status=0, **variables):
        Path("m.tflite").write_bytes(model or encode(unary(NEG)))
        command = [build / "bin/onert_run", *arguments, "m.tflite"]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return start


def test_the_report_has_ones_form(run):
    lines = re.sub(r"\d+\.\d{3}", "T", run("-r", "2", "-w", "1", "-v", "1").stdout).splitlines()
    assert lines == [
        "Model Filename m.tflite",
        *(f"... {name} takes T ms" for name in ("warmup 1", "run 1", "run 2")),
        "=" * 35,
        *(f"{phase:12} takes T ms" for phase in ("MODEL_LOAD", "PREPARE", "EXECUTE")),
        *(f"- {figure:9}:  T ms" for figure in ("MEAN", "MAX", "MIN", "GEOMEAN")),
        "=" * 35,
    ]
    assert run("--version").stdout == "onert_run (nnfw runtime: v1.30.0)\n"


def test_the_csv_has_times_and_memory(run):
    assert "- PEAK         takes" in run("-m", "-p").stdout
    header, row = (
        line.split(",") for line in Path("onert_run-m.tflite-cpu.csv").read_text().split()
    )
    assert len(header) == len(row) == 19
    assert min(map(int, row[7:])) > 0


@pytest.mark.parametrize("sizes", [[], ["--output_sizes", "[0, 40]"]])
def test_raw_files(run, sizes):
    np.float32([1, -2, 3]).tofile("in.0")
    run("--load:raw", "in", "--dump:raw", "out", "--shape_run", "[0, [3]]", *sizes)
    assert np.fromfile("out.0", np.float32).tolist() == [-1, 2, -3]
    assert "takes 8 bytes, but there are 12" in run("--load:raw", "in", status=255).stderr


@pytest.mark.parametrize(("stored", "written"), [("<f4", ">f4"), (">i4", "<i4"), ("i1", "i1")])
def test_hdf5_files_give_the_shape(run, stored, written):
    with h5py.File("in.h5", "w") as file:
        file["value/0"] = np.array([[1, -2, 3]], stored)
    run("-l", "in.h5", "-d", "out.h5", model=encode(identity([2], np.dtype(stored).name)))
    with h5py.File("out.h5") as file:
        assert (file["value/0"].dtype, file["value/0"][:].tolist()) == (written, [[1, -2, 3]])
    assert "type" in run("-l", "in.h5", model=encode(identity([2], "uint8")), status=255).stderr


def test_forced_floats_are_quantized_and_back(run):
    np.float32([0.6, 1000]).tofile("in.0")
    model = encode(identity([2], "int8", quantization=(0.5, 7)))
    run("--force_float", "--load:raw", "in", "--dump:raw", "out", model=model)
    assert np.fromfile("out.0", np.float32).tolist() == [0.5, 60]


def test_a_signature_runs_on_random_input(run):
    model = encode(unary(RELU), unary(NEG, [5]), signatures=["relu", "neg"])
    run("--signature", "neg", "--dump:raw", "out", "--dump_input:raw", "in", model=model)
    given = np.fromfile("in.0", np.float32)
    assert given.all() and np.fromfile("out.0", np.float32).tolist() == (-given).tolist()


@pytest.mark.parametrize(
    "arguments",
    ["-r 0", "--none", "-q uint8", "--shape_run [0]", "--shape_run [0,[-1]]", "-r 2 -d x", "other"],
)
def test_bad_arguments(run, arguments):
    assert run(*arguments.split(), status=1).stderr


@pytest.mark.parametrize(
    ("variables", "backends"),
    [
        ({"BACKENDS": "trix;ref;cpu"}, ["ref", "ref"]),
        ({"OP_BACKEND_BinaryArithmetic": "ref"}, ["ref", "cpu"]),
        ({"OP_BACKEND_ALLOPS": "ref", "OP_BACKEND_MAP": "0=cpu;1=trix"}, ["cpu", "ref"]),
    ],
)
def test_the_environment_places_operations(run, variables, backends):
    log = run(model=encode(difference()), ENABLE_LOG="1", **variables).stderr
    assert re.findall(r" on (\w+)", log) == backends


def test_a_trace_and_a_drawing_go_to_the_workspace(run):
    variables = {
        "TRACING_MODE": "1",
        "GRAPH_DOT_DUMP": "1",
        "WORKSPACE_DIR": "w",
        "BACKENDS": "ref",
    }
    run("-r", "2", model=encode(difference()), **variables)
    events = json.loads(Path("w/trace.chrome.json").read_text())["traceEvents"]
    assert [event["ph"] for event in events].count("X") == 4
    assert "p0s0 -> p0s1" in Path("w/graph.dot").read_text()


def test_the_scheduler_uses_what_profiling_recorded(run):
    variables = {"USE_SCHEDULER": "1", "BACKENDS": "cpu;ref", "ENABLE_LOG": "1"}
    assert "no timings" in run(**variables).stderr
    run(PROFILING_MODE="1", EXECUTOR="Dataflow", **variables)
    timings = json.loads(Path("exec_time.json").read_text())
    for slow, fast in (("cpu", "ref"), ("ref", "cpu")):
        timings["backends"][slow]["whole_us"], timings["backends"][fast]["whole_us"] = 100, 1
        Path("exec_time.json").write_text(json.dumps(timings))
        assert re.findall(r" on (\w+)", run(**variables).stderr) == [fast]


def test_a_packages_settings_that_have_no_effect_are_named(build, tmp_path):
    (tmp_path / "metadata").mkdir()
    (tmp_path / "m.tflite").write_bytes(encode(unary(NEG)))
    (tmp_path / "metadata/MANIFEST").write_text('{"models": ["m.tflite"], "configs": ["a.cfg"]}')
    (tmp_path / "metadata/a.cfg").write_text("backends=ref\nBACKENDS=cpu\nWORKSPACE_DIR=out\n")
    done = subprocess.run([build / "bin/onert_run", tmp_path], capture_output=True, check=True)
    named = re.findall(rb"setting (\S+) has no effect", done.stderr)
    assert named == [b"WORKSPACE_DIR=out", b"backends=ref"]
