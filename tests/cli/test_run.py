import os
import resource
import subprocess
from pathlib import Path

import model_file as m
import numpy as np
import pytest
from model_file import Node, Subgraph, Tensor

A, B = [[5, 1, 7]], [[2, 4, 3]]


@pytest.mark.parametrize("identifier", [b"TFL3", b"CIR0"])
def test_writes_outputs_and_inner_tensors(cli, identifier):
    model = cli.model(m.difference(), identifier=identifier)
    text = cli.output("run", *cli.inputs(A, B), model, "--tensor", 2, "--output-dir", "a/b")
    assert text == "output 0 'y' float32[1,3]: 3 0 4\ntensor 2 'a-b' float32[1,3]: 3 -3 4\n"
    assert sorted(os.listdir("a/b")) == ["output_0.npy", "tensor_2.npy"]
    assert np.load("a/b/tensor_2.npy").tolist() == [[3, -3, 4]]


@pytest.mark.parametrize("name", ["b", "in1"])
def test_an_input_can_be_named_as_its_tensor_or_in_a_signature(cli, name):
    model = cli.model(m.difference(), signatures=["main"])
    np.float32(A).tofile("take=1.bin")
    np.save("b.npy", np.float32(B))
    assert cli.run(model, "--input", f"{name}=b.npy", "--input", "take=1.bin").tolist() == [
        [3, 0, 4]
    ]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i2", "i4", "i8", "c8", "?"])
def test_reads_any_layout_that_numpy_writes(cli, dtype):
    value = np.arange(24).reshape(2, 3, 4).astype(dtype)
    model = cli.model(m.identity([2, 3, 4], value.dtype.name))
    swapped = np.asfortranarray(value.astype(value.dtype.newbyteorder(">")))
    for stored, version in [(value, (1, 0)), (swapped, (2, 0)), (swapped, (3, 0))]:
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, stored, version)
        np.testing.assert_array_equal(cli.run(model, "--input", "x.npy"), value, strict=True)


def test_strings_are_utf8(cli):
    words = ["", "naïve", "語", "🙂"]
    output = cli.run(cli.model(m.identity([4], "string")), *cli.inputs(np.array(words)))
    assert [word.decode() for word in output] == words


def test_takes_the_shape_of_the_npy_or_of_the_option(cli):
    model = cli.model(m.unary(m.NEG, [1, 2]))
    assert cli.run(model, *cli.inputs([[1, 2], [3, 4]])).tolist() == [[-1, -2], [-3, -4]]
    np.float32([1, 2, 3]).tofile("x.bin")
    assert cli.run(model, "--input", "x.bin", "--shape", "x=1x3").tolist() == [[-1, -2, -3]]


def test_declared_shapes_need_not_fit_where_the_model_leaves_them_open(cli):
    subgraph = m.difference()
    subgraph.tensors[1] = Tensor("b", [1, 2], shape_signature=[1, -1])
    assert cli.run(cli.model(subgraph), *cli.inputs(A, B)).tolist() == [[3, 0, 4]]


def test_a_sequence_keeps_state_between_steps(cli):
    model = cli.model(*m.accumulator(10))
    output = cli.run(model, "--sequence", *cli.inputs([[1, 2], [3, 4], [5, 6]]), "--tensor", 2)
    assert output.tolist() == [[11, 12], [14, 16], [19, 22]]
    assert np.load("out/tensor_2.npy").tolist() == [[10, 10], [11, 12], [14, 16]]
    assert "axis of steps" in cli.error("run", model, "--sequence", *cli.inputs([1, 2]))


def test_a_signature_picks_the_subgraph(cli):
    model = cli.model(m.unary(m.RELU), m.unary(m.NEG), signatures=["relu", "neg"])
    assert cli.run(model, "--signature", "neg", *cli.inputs([1, -2])).tolist() == [-1, 2]
    assert "the model has 'relu', 'neg'" in cli.error("run", model, "--signature", "other")


def test_custom_operators_come_from_a_library(cli):
    model = cli.model(m.unary("Twice"))
    inputs = cli.inputs([1, 2])
    assert "Unsupported operator: Twice in y" in cli.error("run", model, *inputs)
    source = Path(__file__).with_name("twice.cc")
    compiler = ["c++", "-std=c++20", "-shared", "-fPIC", "-I", cli.root / "include"]
    subprocess.run([*compiler, source, "-o", "twice.so"], check=True)
    assert cli.run(model, *inputs, "--custom-ops", "twice.so").tolist() == [2, 4]
    assert cli.json("inspect", model, "--custom-ops", "twice.so")["unsupported"] == []
    assert "missing.so" in cli.error("run", model, *inputs, "--custom-ops", "missing.so")


def test_a_timeout_ends_an_endless_loop(cli):
    main = m.unary(m.WHILE)
    main.nodes[0].options = (m.WHILE_OPTIONS, [1, 2])
    always = Subgraph([Tensor("x", [2]), Tensor("true", [], "bool", data=True)], [0], [1])
    model = cli.model(main, always, m.unary(m.NEG))
    assert "time" in cli.error("run", model, *cli.inputs([1, 2]), "--timeout", 0.05)


def test_the_memory_limit_holds(cli):
    model = cli.model(m.unary(m.NEG))
    assert "limit" in cli.error("bench", model, "--shape", 1_000_000, "--memory-limit", "1M")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: b"", "empty"),
        (lambda whole: whole[: len(whole) // 2], "truncated or damaged"),
        (lambda whole: b"just some text", "expected 'TFL3' or 'CIR0'"),
    ],
)
@pytest.mark.parametrize("command", ["run", "bench", "inspect"])
def test_a_bad_model_is_named(cli, command, damage, message):
    assert "bad.tflite: No such file" in cli.error(command, "bad.tflite")
    Path("bad.tflite").write_bytes(damage(m.encode(m.difference())))
    error = cli.error(command, "bad.tflite")
    assert "bad.tflite" in error and message in error


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([A], "given 1 time, but the model has 2 inputs: 'a' float32[1,3], 'b' float32[1,3]"),
        ([A, B, B], "given 3 times, but the model has 2 inputs"),
        ([A, np.float64(B)], "in1.npy, for input 1 'b': it holds float64[1,3]; expected float32"),
        ([A, [[1, 2]]], "input 1 'b' has shape [1,2], but the model expects [1,3]"),
    ],
)
def test_a_wrong_input_says_what_was_expected(cli, inputs, message):
    model = cli.model(m.difference())
    assert message in cli.error("run", model, *cli.inputs(*inputs), "--output-dir", "out")
    assert not Path("out").exists()


def test_a_wrong_input_file_or_name_is_named(cli):
    model = cli.model(m.unary(m.NEG))
    Path("x.bin").write_bytes(b"123")
    assert "the 8 raw bytes of float32[2]" in cli.error("run", model, "--input", "x.bin")
    assert "nothing.npy: No such file" in cli.error("run", model, "--input", "nothing.npy")
    assert "no input is named 'z'" in cli.error("run", model, "--input", "z=x.bin")


def test_a_failed_run_writes_nothing(cli):
    tensors = [Tensor("table", [2], data=[1, 2]), Tensor("i", [1], "int32"), Tensor("y", [1])]
    model = cli.model(Subgraph(tensors, [1], [2], [Node(m.GATHER, [0, 1], [2])]))
    assert "GATHER" in cli.error("run", model, *cli.inputs(np.int32([2])), "--output-dir", "out")
    assert not Path("out").exists()


def test_a_failed_write_leaves_no_file(cli):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    model = cli.model(Subgraph([Tensor("small", [1]), Tensor("large", [1000])], [0, 1], [0, 1]))
    command = ["run", model, *cli.inputs([1], [2] * 1000), "--output-dir"]
    assert "cannot write out/output_1.npy" in cli.error(*command, "out", preexec_fn=limit_file_size)
    assert os.listdir("out") == []
    assert "cannot create the folder in0.npy/out" in cli.error(*command, "in0.npy/out")


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "fly",
        "run",
        "run model.tflite --fast",
        "run model.tflite --threads many",
        "run model.tflite --threads -1",
        "run model.tflite --executor serial",
        "run model.tflite --place CONV_2D",
        "run model.tflite --std 0",
        "run model.tflite --timeout 0",
        "bench model.tflite --runs 0",
        "bench model.tflite --shape 1,two",
        "bench model.tflite --memory-limit -1",
        "inspect model.tflite model.tflite",
    ],
)
def test_bad_usage_exits_with_2(cli, arguments):
    cli.model(m.unary(m.NEG))
    assert "--help" in cli.error(*arguments.split(), status=2)


@pytest.mark.parametrize("command", ["run", "bench", "inspect", "backends"])
def test_every_command_has_help(cli, command):
    assert command in cli.output("--help")
    assert "--backends" in cli.output(command, "--help")
