"""Quantizing and training. LiteRT runs what they write."""

import sys
from pathlib import Path

import circlet
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench/training"))
import networks  # noqa: E402

RANDOM = np.random.default_rng(0)


def build(network, shape):
    file = networks.File(shape)
    return file.encode(network(file, 0)), RANDOM.random((24, *shape), np.float32)


MODELS = {
    "resnet": build(networks.resnet8, [8, 8, 3]),
    "pooled": build(networks.fashion, [8, 8, 1]),
    "transformer": build(networks.transformer, [4, 32]),
}


def on_litert(content, x):
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def error_of(values, exact):
    return np.linalg.norm(np.subtract(values, exact)) / np.linalg.norm(exact)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("recipe", "bound", "share"),
    [("int8", 0.1, 0.4), ("int16x8", 0.03, 0.4), ("dynamic8", 0.04, 0.4), ("dynamic4", 0.4, 0.3),
     ("float16", 0.002, 0.6)],
)  # fmt: skip
def test_a_recipe_reports_its_error_and_litert_runs_it(name, recipe, bound, share):
    content, x = MODELS[name]
    result = circlet.quantize(content, recipe, x)
    exact, ours = ([circlet.load(m)(one[None])[0] for one in x] for m in (content, result.content))
    assert list(result.errors.values()) == [pytest.approx(error_of(ours, exact), rel=1e-3)]
    assert error_of(ours, exact) < bound
    assert len(result.content) < share * len(content)
    assert error_of([on_litert(result.content, one[None]) for one in x], exact) < bound


def test_max_error_widens_layers_until_the_model_fits():
    content, x = MODELS["transformer"]
    [plain] = circlet.quantize(content, "int8", x).errors.values()
    result = circlet.quantize(content, "int8", list(x), max_error=plain / 2)
    assert max(result.errors.values()) <= plain / 2
    assert result.layers[0].widened
    assert len(result.content) < len(content) / 2


def test_quantizing_says_what_is_wrong_with_its_samples():
    content, x = MODELS["resnet"]
    with pytest.raises(ValueError, match="needs samples"):
        circlet.quantize(content, "int8")
    with pytest.raises(ValueError, match="sample 0: .* NaN"):
        circlet.quantize(content, "int8", x * np.nan)
    with pytest.raises(ValueError, match="expected samples of"):
        circlet.quantize(content, "int8", x[:, 0])


@pytest.mark.parametrize("name", MODELS)
def test_a_trained_model_gives_its_loss_on_litert(name):
    content, x = MODELS[name]
    y = np.arange(len(x)) % 3
    trainer = circlet.Trainer(content, classes=3, batch_size=8)
    history = trainer.fit(x, y, epochs=12)
    assert [epoch.number for epoch in history] == list(range(1, 13))
    assert history[-1].loss < history[0].loss
    logits = np.concatenate([on_litert(trainer.content, one[None]) for one in x])
    losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(len(x)), y]
    assert trainer.evaluate(x, y).loss == pytest.approx(losses.mean(), abs=1e-4)


def test_threads_do_not_change_the_gradients():
    content, x = MODELS["transformer"]
    trainers = [circlet.Trainer(content, threads=threads) for threads in (1, 2)]
    for trainer in trainers:
        trainer.step(x, np.arange(len(x)) % 10)
    for one, two in zip(*(trainer.gradients().values() for trainer in trainers), strict=True):
        np.testing.assert_allclose(one, two, atol=1e-6)
