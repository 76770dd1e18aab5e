import json
from pathlib import Path

import model_file as m
import numpy as np
import pytest
from model_file import Node, Subgraph, Tensor


def compare(cli, *arguments):
    done = cli.start("compare", *arguments, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["first_departure"] is None else 1)
    return report


def doublings(path, names, scales=None):
    """2x, 4x and 8x; in int8 if it is given the four tensors' scales."""
    tensors = [Tensor(name, [1, 4]) for name in names]
    for tensor, scale in zip(tensors, scales or [], strict=False):
        tensor.dtype, tensor.quantization = "int8", (scale, 0)
    nodes = [Node(m.ADD, [i, i], [i + 1]) for i in range(3)]
    Path(path).write_bytes(m.encode(Subgraph(tensors, [0], [3], nodes)))
    return path


def test_back_ends_agree_to_within_rounding(cli):
    model = cli.model(m.dense_layers(rows=1))
    report = compare(cli, model)
    assert (report["baseline"]["backends"], report["candidate"]["backends"]) == (["ref"], ["cpu"])
    rows = [(row["kind"], row["name"], row["departs"]) for row in report["tensors"]]
    assert rows == [("tensor", "hidden", False), ("tensor", "y", False), ("output", "y", False)]
    # Only a node that runs on cpu sums in another order.
    report = compare(cli, model, "--tolerance", 0, "--place", "0=ref")
    assert report["first_departure"]["node"] == 1
    assert compare(cli, model, "--tolerance", 0, "--against", "cpu")["first_departure"] is None


@pytest.mark.parametrize(("names", "matched_by"), [("xabc", "name"), ("xpqr", "position")])
def test_it_points_at_the_layer_of_a_twin_that_saturates(cli, names, matched_by):
    models = doublings("f.tflite", "xabc"), doublings("q.tflite", names, [1, 2, 1, 8])
    inputs = cli.inputs([[1, 2, 100, 3]])
    report = compare(cli, *models, *inputs)
    first = report["first_departure"]
    assert report["tensors"][0]["relative_error"] == 0
    assert (first["name"], first["candidate_name"]) == ("b", names[2])
    assert (first["node"], first["matched_by"], first["differing"]) == (1, matched_by, 1)
    assert first["worst"] == {"position": [0, 2], "baseline": 400, "candidate": 127}
    assert first["relative_error"] == pytest.approx(273 / np.linalg.norm([4, 8, 400, 12]))
    text = cli.start("compare", *models, *inputs).stdout
    assert "First to depart: tensor 2 'b', from node 1 (ADD)" in text


def test_a_good_twin_gets_the_same_seeded_input_and_does_not_depart(cli):
    models = doublings("f.tflite", "xabc"), doublings("q.tflite", "xabc", [1, 2, 4, 8])
    assert [row["max_error"] for row in compare(cli, *models)["tensors"]] == [0] * 4
    assert "No tensor departs" in cli.output("compare", *models)


def test_nan_departs_only_from_a_number(cli):
    inputs = cli.inputs([[np.nan, 1, 2, np.inf]])
    model = doublings("f.tflite", "xabc")
    assert compare(cli, model, *inputs)["first_departure"] is None
    first = compare(cli, model, doublings("q.tflite", "xabc", [1, 2, 4, 8]), *inputs)
    assert first["first_departure"]["relative_error"] is None


def test_a_layer_without_a_partner_is_left_out(cli):
    model = doublings("f.tflite", "xabc")
    report = compare(cli, model, cli.model(m.unary(m.NEG, [1, 4])))
    assert report["unmatched"] == ["a", "b", "c"]
    assert report["first_departure"]["kind"] == "output"
    assert "2 inputs" in cli.error("compare", model, cli.model(m.difference()))
    assert "--tolerance" in cli.error("compare", model, "--tolerance", "nan", status=2)


def test_names_stay_text(cli):
    text = cli.output("compare", cli.model(m.dense_layers(m.HOSTILE_NAMES)))
    assert "\x1b" not in text and "\\x1b[31m" in text


def test_a_healthy_dynamic_range_model_passes(cli):
    model = m.dense_layers()
    for weights in model.tensors[3:]:
        weights.data, weights.dtype, weights.quantization = weights.data * 30, "int8", (0.01, 0)
    report = compare(cli, cli.model(model))
    assert report["first_departure"] is None
    assert report["tensors"][-1]["relative_error"] > 1e-4


def test_saved_outputs_are_a_baseline(cli):
    x = np.float32([[1, 2, 3, 4]])
    command = [doublings("f.tflite", "abcd"), *cli.inputs(x)]
    cli.run(*command)
    np.savez("right.npz", d=8 * x)
    np.save("wrong.npy", 8.01 * x)
    for saved in ("out", "right.npz"):
        assert compare(cli, *command, "--expected", saved)["first_departure"] is None
    assert compare(cli, *command, "--expected", "wrong.npy")["first_departure"]["name"] == "d"
