import json
from pathlib import Path

import model_file as m
import numpy as np
import pytest
from model_file import Node, Subgraph, Tensor


def product(code, x, weights, y, options=(0, []), bias=(-1,)):
    tensors = [Tensor("x", x), Tensor("w", weights, data=np.ones(weights)), Tensor("y", y)]
    return Subgraph(tensors, [0], [2], [Node(code, [0, 1, *bias], [2], options)])


@pytest.mark.parametrize(
    ("subgraph", "expected"),
    [
        (product(m.FULLY_CONNECTED, [3, 5], [7, 5], [3, 7]), 3 * 5 * 7),
        (product(m.BATCH_MATMUL, [2, 3, 5], [5, 7], [2, 3, 7], bias=()), 2 * 3 * 5 * 7),
        (
            product(
                m.CONV_2D, [1, 8, 8, 5], [7, 3, 3, 5], [1, 4, 4, 7], (m.CONV_2D_OPTIONS, [0, 2, 2])
            ),
            4 * 4 * 7 * 3 * 3 * 5,
        ),
        (
            product(
                m.DEPTHWISE_CONV_2D,
                [1, 8, 8, 5],
                [1, 3, 3, 5],
                [1, 8, 8, 5],
                (m.DEPTHWISE_CONV_2D_OPTIONS, [0, 1, 1, 1]),
            ),
            8 * 8 * 5 * 3 * 3,
        ),
    ],
)
def test_the_share_of_peak_follows_from_the_shapes(cli, subgraph, expected):
    report = cli.json("profile", cli.model(subgraph), "--runs", 3)
    (step,), (peak,) = report["steps"], report["peaks"]
    assert step["multiply_adds"] == expected
    assert (peak["backend"], peak["operands"]) == (step["backend"], "float32")
    rate = expected / step["median_ms"] * 1000
    assert step["share_of_peak"] == pytest.approx(rate / peak["multiply_adds_per_second"])


def test_steps_have_the_models_names_and_their_back_ends(cli):
    report = cli.json("profile", cli.model(m.difference()), "--place", "RELU=ref", "--runs", 3)
    steps = report["steps"]
    assert [(step["name"], step["backend"]) for step in steps] == [("a-b", "cpu"), ("y", "ref")]
    assert steps[1]["nodes"] == [{"node": 1, "operator": "RELU", "name": "y"}]
    assert sum(step["share_of_time"] for step in steps) == pytest.approx(1)
    assert (steps[0]["share_of_peak"], report["peaks"], report["runs"]) == (None, [], 3)


def test_a_loops_step_is_one_row_and_an_event_for_each_call(cli):
    main = m.unary(m.WHILE, [1])
    main.nodes[0].options = (m.WHILE_OPTIONS, [1, 2])

    def with_constant(code, value, result):
        tensors = [Tensor("x", [1]), Tensor("k", [1], data=[value]), result]
        return Subgraph(tensors, [0], [2], [Node(code, [0, 1], [2])])

    condition = with_constant(m.LESS, 5, Tensor("more", [1], "bool"))
    model = cli.model(main, condition, with_constant(m.ADD, 1, Tensor("next", [1])))
    report = cli.json("profile", model, *cli.inputs([0]), "--runs", 2, "--trace", "trace.json")
    assert {step["name"]: step["calls"] for step in report["steps"]} == {"more": 6, "next": 5}
    events = [
        e for e in json.loads(Path("trace.json").read_text())["traceEvents"] if e["ph"] == "X"
    ]
    assert [event["name"] for event in events] == ["more", "next"] * 5 + ["more"]
    for before, after in zip(events, events[1:], strict=False):
        assert 0 <= before["ts"] <= before["ts"] + before["dur"] <= after["ts"] + 1e-6


def test_names_stay_text(cli):
    model = cli.model(m.dense_layers(m.HOSTILE_NAMES))
    files = ["--trace", "trace.json", "--html", "page.html"]
    text = cli.output("profile", model, "--backends", "ref", "--runs", 1, *files)
    assert "\x1b" not in text and "\\x1b[31m" in text and "Peak of ref" in text
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == m.HOSTILE_NAMES
    page = Path("page.html").read_text()
    data = page.split('type="application/json">')[1].split("</script>")[0]
    assert "<" not in data
    assert [step["name"] for step in json.loads(data)["steps"]] == m.HOSTILE_NAMES


def test_a_file_that_cannot_be_written_leaves_none(cli):
    Path("page.html").mkdir()
    files = ["--trace", "trace.json", "--html", "page.html"]
    assert "page.html" in cli.error("profile", cli.model(m.identity([1])), "--runs", 1, *files)
    assert not Path("trace.json").exists()


def test_it_opens_with_totals_and_keeps_what_tells_names_apart(cli):
    names = [f"{'model/' * 20}layer_{i}/{'MatMul;' * 12}" for i in (1, 2)]
    command = ["profile", cli.model(m.dense_layers(names)), "--runs", 3, "--backends", "ref"]
    text = cli.output(*command)
    assert text.index("FULLY_CONNECTED") < text.index("outside any step") < text.index("KERNEL")
    assert "layer_1/" in text and "layer_2/" in text and "model/" * 8 not in text
    report = cli.json(*command)
    (total,) = report["operators"]
    assert (total["operator"], total["backend"], total["steps"]) == ("FULLY_CONNECTED", "ref", 2)
    assert total["ms"] == pytest.approx(sum(step["median_ms"] for step in report["steps"]))
    assert report["outside_steps_ms"] == pytest.approx(max(0, report["median_ms"] - total["ms"]))
