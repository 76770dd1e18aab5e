"""Programs for TFLite and LiteRT, each run unedited on the real library and on ours."""

import importlib.util
import json
import os
import re
import subprocess
import wave
from pathlib import Path

import model_file as files
import numpy as np
import pytest
from model_file import Node, Subgraph, Tensor, encode

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def folder_of(package):
    return Path(importlib.util.find_spec(package).origin).parent


REAL = {
    "tensorflowlite_c": folder_of("pymicro_wakeword") / "lib",
    "LiteRt": folder_of("ai_edge_litert"),
}


def assert_same(ours, real):
    assert ours.keys() == real.keys()
    for key, expected in real.items():
        if isinstance(expected, list):
            np.testing.assert_allclose(ours[key], expected, rtol=1e-5, atol=1e-4, err_msg=key)
        else:
            assert ours[key] == expected, key


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture
def dense(save):
    graph = files.dense_layers()
    for tensor in graph.tensors[:3]:
        tensor.shape_signature = [-1, 64]
    return save("dense.tflite", encode(graph, signatures=["main"]))


@pytest.fixture
def on_both(build, tmp_path):
    """Links a C program to the real library once, and gives what it prints with each."""

    def run(source, library, *arguments):
        program = tmp_path / "program"
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
        link = [f"-L{REAL[library]}", f"-l{library}"]
        subprocess.run(["cc", *flags, HERE / source, "-o", program, *link], check=True)
        environments = [
            os.environ | {"LD_LIBRARY_PATH": str(path)} for path in (build / "lib", REAL[library])
        ]
        return [
            json.loads(subprocess.check_output([program, *arguments], env=each))
            for each in environments
        ]

    return run


def test_go_tflites_calls(on_both, dense, save):
    tensors = [
        Tensor("x", [2], "string"),
        Tensor("order", [2], "int32", [1, 0]),
        Tensor("y", [2], "string"),
    ]
    strings = save(
        "strings.tflite", encode(Subgraph(tensors, [0], [2], [Node(files.GATHER, [0, 1], [2])]))
    )
    ours, real = on_both("go_tflite.c", "tensorflowlite_c", dense, strings)
    assert_same(ours, real)
    assert (ours["written strings"], ours["lent strings"]) == ("robin,wren,", "cde,ab,")


def test_custom_operators_in_c(on_both, save):
    tensors = [Tensor(name, [1]) for name in ("x", "repeated", "above", "y")]
    nodes = [
        Node("Repeat", [0], [1], custom_options=b"\2"),
        Node("Above", [1], [2]),
        Node(files.NEG, [2], [3]),
    ]
    model = save("custom.tflite", encode(Subgraph(tensors, [0], [3], nodes)))
    ours, real = on_both("custom_operator.c", "tensorflowlite_c", model)
    assert_same(ours, real)
    assert (ours["first"], ours["as at first"]) == ([1, 1], [1, 0, -1, 1, 0, -1])


def test_litert_c_api(on_both, dense):
    assert_same(*on_both("litert_calls.c", "LiteRt", dense))


def test_a_compiled_model_script(client, dense):
    ours = client("compiled_model_script.py", dense, on_circlet=True)
    real = client("compiled_model_script.py", dense)
    assert (ours.pop("circlet"), real.pop("circlet")) == (True, False)
    assert_same(ours, real)


def bird_model(last_operator):
    """BirdNET 2.4's inputs, outputs and names, around seeded weights."""
    random = np.random.default_rng(0)
    tensors = [
        Tensor("INPUT", [1, 144000], shape_signature=[-1, 144000]),
        Tensor("narrow", [4, 144000], data=random.normal(0, 0.01, (4, 144000))),
        Tensor("features", [1, 4], shape_signature=[-1, 4]),
        Tensor("widen", [1024, 4], data=random.normal(0, 0.3, (1024, 4))),
        Tensor("model/GLOBAL_AVG_POOL/Mean", [1, 1024], shape_signature=[-1, 1024]),
        Tensor("classes", [5, 1024], data=random.normal(0, 0.03, (5, 1024))),
        Tensor("logits", [1, 5], shape_signature=[-1, 5]),
        Tensor("scores", [1, 5], shape_signature=[-1, 5]),
    ]
    nodes = [Node(files.FULLY_CONNECTED, [i, i + 1, -1], [i + 2]) for i in (0, 2, 4)]
    graph = Subgraph(tensors, [0], [7], [*nodes, Node(last_operator, [6, 6], [7])])
    return encode(graph, signatures=["serving_default"])


def test_birdnet_runs_on_circlet_in_its_workers(client, save, tmp_path):
    species = save("species.txt", "".join(f"Avis {i}_Bird {i}\n" for i in range(5)).encode())
    with wave.open(str(tmp_path / "song.wav"), "wb") as recording:
        recording.setparams((1, 2, 48000, 0, "NONE", ""))
        recording.writeframes(np.random.default_rng(1).integers(-9999, 9999, 48000 * 15, np.int16))
    files_for = (species, tmp_path / "song.wav")
    real = client("birds.py", save("birds.tflite", bird_model(files.ADD)), *files_for)
    # LiteRT lacks ONE's name for the operator, so a worker on LiteRT would fail.
    ours = client("birds.py", save("one.tflite", bird_model("AddV2")), *files_for, on_circlet=True)
    assert len(real["confidence"]) == 25 and np.std(real["confidence"]) > 0.01
    assert_same(ours, real)


def functions_of(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" T ((?:TfLite|LiteRt)\w+)", listing))


def functions_in(headers):
    text = "".join(path.read_text() for path in (ROOT / "include" / headers).rglob("*.h"))
    return set(re.findall(r"^(?!typedef)\w[\w *]*?\b((?:TfLite|LiteRt)\w+)\(", text, re.MULTILINE))


@pytest.mark.parametrize(
    ("library", "headers"), [("tensorflowlite_c", "tensorflow"), ("LiteRt", "litert")]
)
def test_the_headers_declare_what_the_library_has(build, library, headers):
    assert functions_in(headers) == functions_of(build / f"lib/lib{library}.so")


def test_each_function_of_tflite_is_here_or_in_the_docs(build):
    name = "libtensorflowlite_c.so"
    missing = functions_of(REAL["tensorflowlite_c"] / name) - functions_of(build / "lib" / name)
    section = (ROOT / "docs/migrating.md").read_text().split("### Missing functions")[1]
    prefixes = re.findall(r"`(TfLite\w+)\*?`", section.split("\n## ")[0])
    assert {name for name in missing if not name.startswith(tuple(prefixes))} == set()
    assert all(any(name.startswith(prefix) for name in missing) for prefix in prefixes)
