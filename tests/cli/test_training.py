"""`circlet quantize` and `circlet train`."""

import json
from pathlib import Path

import numpy as np
import pytest
from model_file import FULLY_CONNECTED, Node, Subgraph, Tensor

RANDOM = np.random.default_rng(0)
CENTERS = RANDOM.normal(size=(3, 64))
LABELS = np.arange(60) % 3
SAMPLES = np.float32(CENTERS[LABELS] + RANDOM.normal(size=(60, 64)))


@pytest.fixture
def model(cli):
    """From 64 values to 16 classes. x.npy, y.npy and the folder data hold samples of three."""
    np.save("x.npy", SAMPLES)
    np.save("y.npy", LABELS)
    for i, (sample, label) in enumerate(zip(SAMPLES, LABELS, strict=True)):
        folder = Path("data", ("ant", "bee", "cat")[label])
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{i}.npy", sample[None])
    weights = Tensor("w", [16, 64], data=np.random.default_rng(1).normal(size=(16, 64)) / 8)
    tensors = [Tensor("x", [1, 64]), weights, Tensor("y", [1, 16])]
    return cli.model(Subgraph(tensors, [0], [2], [Node(FULLY_CONNECTED, [0, 1, -1], [2])]))


@pytest.mark.parametrize("data", ["x.npy", "data"])
def test_quantize_reports_the_error_of_what_it_wrote(cli, model, data):
    command = ["quantize", model, "--recipe", "int8", "--input", data, "--output", "q.tflite"]
    assert 0 < cli.json(*command)["outputs"][0]["error"] < 0.02
    assert "FULLY_CONNECTED" in cli.output(*command)
    exact, close = (cli.run(m, "--input", "data/ant/0.npy") for m in (model, "q.tflite"))
    np.testing.assert_allclose(close, exact, atol=0.08)


def test_quantize_needs_samples_and_spares_its_model(cli, model):
    command = ["quantize", model, "--recipe"]
    assert "needs --input" in cli.error(*command, "int8", "--output", "q.tflite", status=2)
    assert model in cli.error(*command, "dynamic8", "--output", model)


def test_a_folder_of_other_classes_gets_a_new_last_layer(cli, model):
    options = ["--learning-rate", "0.03", "--epochs", "4", "--json"]
    lines = cli.output("train", model, "--input", "data", "--output", "t.tflite", *options)
    assert json.loads(lines.splitlines()[-1])["validation_accuracy"] == 1
    assert Path("t.labels.txt").read_text() == "ant\nbee\ncat\n"
    scores = cli.run("t.tflite", "--input", "data/bee/1.npy")
    assert (scores.shape, scores.argmax()) == ((1, 3), 1)


def test_resuming_writes_the_same_model_as_not_stopping(cli, model):
    def train(epochs, *more):
        arguments = ["--input", "x.npy", "--target", "y.npy", "--output", "t.tflite"]
        cli.output("train", model, *arguments, "--epochs", epochs, *more)
        return Path("t.tflite").read_bytes()

    whole = train(3)
    assert train(1, "--checkpoint", "state") != whole
    assert train(3, "--checkpoint", "state") == whole
