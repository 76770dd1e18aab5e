"""The standard Keras image networks, with seeded weights that behave like trained ones."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf

from bench.suite.traced import Traced

SEED = 2019
# Four pictures give a 7x7 layer about 200 samples per channel: enough for its statistics.
PICTURE_COUNT = 4
# Spreads the softmax over a few likely classes, so that an int8 output still says something.
LOGIT_DEVIATION = 2.5

BUILDERS: dict[str, Callable[..., Any]] = {
    "mobilenet_v1": keras.applications.MobileNet,
    "mobilenet_v2": keras.applications.MobileNetV2,
    "mobilenet_v3_small": partial(
        keras.applications.MobileNetV3Small, input_shape=(224, 224, 3), include_preprocessing=False
    ),
    "resnet50": keras.applications.ResNet50,
    "inception_v3": keras.applications.InceptionV3,
    "efficientnet_b0": keras.applications.EfficientNetB0,
}


def _pictures(size: int, rng: np.random.Generator) -> npt.NDArray[np.float32]:
    """Noise in [-1, 1] with detail at every scale, as photographs have."""
    octaves = [
        tf.image.resize(rng.normal(size=(PICTURE_COUNT, side, side, 3)), (size, size)).numpy()
        for side in (4, 16, 64, size)
    ]
    return np.asarray(np.tanh(np.sum(octaves, axis=0) / 2), np.float32)


def settle_batch_norms(model: Any, inputs: Any, seed: int) -> None:
    """Gives each batch norm seeded parameters and the statistics of its input on `inputs`."""
    rng = np.random.default_rng(seed)
    for layer in model.layers:
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            # With shifts around zero a deep random network is chaotic: it amplifies rounding
            # until two correct runtimes disagree. A positive shift keeps most units active.
            layer.beta.assign(rng.uniform(0.25, 1.0, layer.beta.shape))
            if layer.gamma is not None:
                layer.gamma.assign(rng.uniform(0.5, 1.0, layer.gamma.shape))
    model(inputs, training=True)


def _scale_classifier(model: Any, pictures: npt.NDArray[np.float32]) -> None:
    deviation = np.log(model(pictures[:1]).numpy()).std()
    kernel = [layer.kernel for layer in model.layers if hasattr(layer, "kernel")][-1]
    kernel.assign(kernel * (LOGIT_DEVIATION / deviation))


@cache
def trace(name: str) -> Traced:
    """The network `name` of BUILDERS, for one picture at a time."""
    keras.utils.set_random_seed(SEED)
    model = BUILDERS[name](weights=None)
    pictures = _pictures(model.input_shape[1], np.random.default_rng(SEED))
    if any(isinstance(layer, keras.layers.Rescaling) for layer in model.layers):
        pictures = (pictures + 1) * np.float32(127.5)
    settle_batch_norms(model, pictures, SEED)
    _scale_classifier(model, pictures)
    return Traced(model, [{"image": picture[np.newaxis]} for picture in pictures])
