"""Keras networks of the kinds that people write themselves, with seeded weights."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from bench.suite.models import Array
from bench.suite.networks import SEED, settle_batch_norms
from bench.suite.traced import Traced

SAMPLE_COUNT = 4
VOCABULARY = 8000

Tensor = Any
Network = tuple[list[Tensor], Tensor]  # The inputs, and the output or outputs.


def _input(*shape: int, batch: int = 1, dtype: str = "float32") -> Tensor:
    return keras.Input(shape, batch_size=batch, dtype=dtype)


def _conv(x: Tensor, filters: int, size: int = 3, stride: int = 1, then: str = "relu") -> Tensor:
    x = layers.Conv2D(filters, size, stride, padding="same", use_bias=False)(x)
    return layers.Activation(then)(layers.BatchNormalization()(x))


def _lstm() -> Network:
    """Activity recognition from 128 readings of 9 sensors."""
    x = _input(128, 9)
    return [x], layers.Dense(6)(layers.LSTM(64)(layers.LSTM(64, return_sequences=True)(x)))


def _gru() -> Network:
    """A mask for each of 200 frames of a spectrum."""
    x = _input(200, 64)
    return [x], layers.Dense(64, "sigmoid")(layers.GRU(128, return_sequences=True)(x))


def _gru_cell() -> Network:
    """One step of a stream, whose caller carries the state."""
    x, state = _input(40), _input(96)
    y, (new_state,) = layers.GRUCell(96)(x, [state])
    return [x, state], [layers.Dense(22, "sigmoid")(y), new_state]


def _lstm_cell() -> Network:
    x, hidden, cell = _input(257), _input(128), _input(128)
    y, states = layers.LSTMCell(128)(x, [hidden, cell])
    return [x, hidden, cell], [layers.Dense(257, "sigmoid")(y), *states]


def _mlp() -> Network:
    x = _input(32)
    return [x], layers.Dense(4)(layers.Dense(32, "relu")(layers.Dense(64, "relu")(x)))


def _nucleus_sampler() -> Network:
    """The running probability of the best 256 of 32,000 tokens."""
    x = _input(32000)
    best, _ = keras.ops.top_k(keras.ops.softmax(8 * x), 256)
    return [x], keras.ops.cumsum(best, axis=-1)


def _text_bilstm() -> Network:
    """A tag for each of 64 words."""
    x = _input(64, dtype="int32")
    y = layers.Embedding(VOCABULARY, 96, keras.initializers.RandomNormal(stddev=1))(x)
    return [x], layers.Dense(17)(layers.Bidirectional(layers.LSTM(96, return_sequences=True))(y))


def _speech_crnn() -> Network:
    """Characters from two seconds of a mel spectrum."""
    x = _input(200, 40, 1)
    y = layers.Reshape((50, 10 * 32))(_conv(_conv(x, 16, stride=2), 32, stride=2))
    for _ in range(2):
        y = layers.GRU(96, return_sequences=True)(y)
    return [x], layers.Dense(29)(y)


def _temporal_convolutions() -> Network:
    """Dilated causal convolutions over 1,024 steps."""
    x = _input(1024, 8)
    y = layers.Conv1D(48, 1)(x)
    for dilation in (1, 2, 4, 8, 16):
        y += layers.Conv1D(48, 3, padding="causal", dilation_rate=dilation, activation="relu")(y)
    return [x], layers.Conv1D(4, 1)(y)


def _recommender_batch() -> Network:
    """Scores 256 candidates at once."""
    y = x = _input(208, batch=256)
    for width in (512, 256, 64):
        y = layers.Dense(width, "relu")(y)
    return [x], layers.Dense(1, "sigmoid")(y)


def _keyword_cnn_batch() -> Network:
    x = _input(49, 10, 1, batch=16)
    y = _conv(x, 76, 5, 2)
    for _ in range(4):
        y = layers.BatchNormalization()(layers.DepthwiseConv2D(3, padding="same")(y))
        y = _conv(layers.ReLU()(y), 76, 1)
    return [x], layers.Dense(12)(layers.GlobalAveragePooling2D()(y))


def _espcn() -> Network:
    """Triples a 180 x 320 frame."""
    x = _input(180, 320, 1)
    y = layers.Conv2D(32, 5, padding="same", activation="tanh")(x)
    y = layers.Conv2D(16, 3, padding="same", activation="tanh")(y)
    y = layers.Conv2D(9, 3, padding="same")(y)
    return [x], layers.Lambda(partial(tf.nn.depth_to_space, block_size=3))(y)


def _edsr() -> Network:
    """Doubles a 96 x 96 tile."""
    x = _input(96, 96, 3)
    y = first = layers.Conv2D(32, 3, padding="same")(x)
    for _ in range(4):
        branch = layers.Conv2D(32, 3, padding="same", activation="relu")(y)
        y += 0.5 * layers.Conv2D(32, 3, padding="same")(branch)
    return [x], layers.Conv2DTranspose(3, 4, 2, padding="same")(y + first)


def _unet_group_norm() -> Network:
    def block(y: Tensor, filters: int) -> Tensor:
        y = layers.GroupNormalization(8)(layers.Conv2D(filters, 3, padding="same")(y))
        return layers.ReLU()(y)

    y = x = _input(128, 128, 3)
    skips = []
    for filters in (16, 32, 64):
        skips.append(block(y, filters))
        y = layers.MaxPooling2D()(skips[-1])
    y = block(y, 128)
    for skip in reversed(skips):
        y = layers.Conv2DTranspose(skip.shape[-1], 2, 2)(y)
        y = block(layers.Concatenate()([y, skip]), skip.shape[-1])
    return [x], layers.Conv2D(4, 1)(y)


def _yolo() -> Network:
    """A detector in the manner of YOLOv8-nano, with two heads."""

    def conv(y: Tensor, filters: int, size: int = 3, stride: int = 1) -> Tensor:
        return _conv(y, filters, size, stride, "silu")

    def stage(y: Tensor, filters: int) -> Tensor:
        parts = list(keras.ops.split(conv(y, filters, 1), 2, axis=-1))
        parts.append(parts[-1] + conv(conv(parts[-1], filters // 2), filters // 2))
        return conv(layers.Concatenate()(parts), filters, 1)

    x = _input(256, 256, 3)
    y = conv(x, 16, stride=2)
    levels = []
    for filters in (32, 64, 128, 256):
        y = stage(conv(y, filters, stride=2), filters)
        levels.append(y)
    pools = [conv(y, 128, 1)]
    for _ in range(3):
        pools.append(layers.MaxPooling2D(5, 1, "same")(pools[-1]))
    coarse = conv(layers.Concatenate()(pools), 256, 1)
    doubled = layers.Resizing(16, 16, "nearest")(coarse)
    fine = stage(layers.Concatenate()([doubled, levels[2]]), 128)
    heads = [layers.Conv2D(84, 1)(conv(level, 64)) for level in (fine, coarse)]
    return [x], layers.Concatenate(axis=1)([layers.Reshape((-1, 84))(head) for head in heads])


BUILDERS: dict[str, Callable[[], Network]] = {
    builder.__name__.removeprefix("_"): builder
    for builder in (
        _edsr,
        _espcn,
        _gru,
        _gru_cell,
        _keyword_cnn_batch,
        _lstm,
        _lstm_cell,
        _mlp,
        _nucleus_sampler,
        _recommender_batch,
        _speech_crnn,
        _temporal_convolutions,
        _text_bilstm,
        _unet_group_norm,
        _yolo,
    )
}


def _sample(tensor: Tensor, rng: np.random.Generator) -> Array:
    if tensor.dtype == "int32":
        return np.asarray(rng.integers(0, VOCABULARY, tensor.shape, np.int32))
    return np.asarray(rng.uniform(-1, 1, tensor.shape), np.float32)


@cache
def trace(name: str) -> Traced:
    keras.utils.set_random_seed(SEED)
    inputs, outputs = BUILDERS[name]()
    model = keras.Model(inputs, outputs)
    rng = np.random.default_rng(SEED)
    samples = [
        {f"input_{i}": _sample(tensor, rng) for i, tensor in enumerate(inputs)}
        for _ in range(SAMPLE_COUNT)
    ]
    settle_batch_norms(model, list(samples[0].values()), SEED)
    return Traced(lambda *values: model(list(values)), samples)
