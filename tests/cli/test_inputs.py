"""An input that is not what the model takes is refused, and what is printed is exact."""

from pathlib import Path

import model_file as m
import numpy as np
import pytest


@pytest.mark.parametrize("shape", [(1, 6), (4, 1), (4,), (1, 1, 4), (1, 0)])
def test_fixed_sizes_do_not_follow_the_array(cli, shape):
    command = ["run", cli.model(m.unary(m.NEG, (1, 4))), *cli.inputs(np.ones(shape, "f"))]
    given = str(list(shape)).replace(" ", "")
    assert f"input 0 'x' has shape {given}, but the model expects [1,4]" in cli.error(*command)
    assert cli.run(*command[1:], "--shape", given).shape == shape


def test_a_batch_passes_only_if_the_outputs_follow_it(cli):
    batch = cli.inputs(np.ones((3, 4), "f"))
    assert cli.run(cli.model(m.unary(m.NEG, (1, 4))), *batch).shape == (3, 4)
    assert "output 0 would go from [1,4] to [1,12]" in cli.error(
        "run", cli.model(m.flattener()), *batch
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.txt", b"1.0 2.0 3.0 4.0\n"),
        ("x.bin", b"1.5,2.5,3.5,4.5\n"),
        ("x.csv", b"\xef\xbb\xbfa,b\r\n1,2\r\n3,4"),
        ("x", "1 2 3 4".encode("utf-16")),
        ("x", b"not numbers here"),
        ("x", b"RIFF\x08\0\0\0WAVEfmt "),
    ],
)
def test_text_of_the_right_size_is_not_raw_floats(cli, name, content):
    Path(name).write_bytes(content)
    assert len(content) == 16
    assert "it is " in cli.error("run", cli.model(m.identity([4])), "--input", name)


def test_raw_floats_may_be_printable(cli):
    Path("x").write_bytes(b"333?" * 4)
    assert (cli.run(cli.model(m.identity([4])), "--input", "x") == np.float32(0.7)).all()


def test_64_bit_integers_are_printed_in_full(cli):
    values = [2**63 - 1, -(2**63), 2**53 + 1]
    command = ["run", cli.model(m.identity([3], "int64")), *cli.inputs(np.int64(values))]
    assert " ".join(map(str, values)) in cli.output(*command)
    assert cli.json(*command)["outputs"][0]["values"] == values
    np.save("near.npy", np.int64([2**63 - 1, -(2**63), 2**53]))
    assert cli.start("compare", *command[1:], "--expected", "near.npy").returncode == 1


def test_a_npz_serves_inputs_by_name_or_in_order(cli):
    a, b = np.float32([[5, 6, 7]]), np.float32([[1, 1, 9]])
    np.savez_compressed("named.npz", unused=b, b=b, a=a)
    np.savez("ordered.npz", a, b)
    np.savez("other.npz", a=a, c=b)
    model = cli.model(m.difference())
    for name in ("named.npz", "ordered.npz"):
        assert cli.run(model, "--input", name).tolist() == [[4, 5, 0]]
    assert "no array named 'b', only 'a', 'c'" in cli.error("run", model, "--input", "other.npz")


def test_a_classifier_without_labels_prints_its_top_indices(cli):
    scores = np.float32([[0, 7, 1, 9, 2, 3, 8]])
    text = cli.output("run", cli.model(m.identity([1, 7])), *cli.inputs(scores))
    assert "top indices: 3 (9), 6 (8), 1 (7), 5 (3), 4 (2)" in text


def test_the_timeout_covers_compiling(cli):
    model = cli.model(m.fan_out(3000))
    assert "compiling timed out" in cli.error("inspect", model, "--timeout", "1e-6")
