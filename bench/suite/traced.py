"""A TensorFlow function with sample inputs, and its conversion to a .tflite file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from bench.suite.catalog import Precision
from bench.suite.models import Array


@dataclass(frozen=True)
class Traced:
    function: Callable[..., Any]
    # Each sample names the function's arguments, in order. All calibrate; the first is timed.
    samples: list[dict[str, Array]]

    def convert(self, precision: Precision) -> bytes:
        """A flatbuffer whose shapes are fixed to those of the samples."""
        specs = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in self.samples[0].items()]
        graph = tf.function(lambda *inputs: self.function(*inputs), autograph=False)
        converter = tf.lite.TFLiteConverter.from_concrete_functions(
            [graph.get_concrete_function(*specs)]
        )
        if precision != "f32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if precision == "int8":
            converter.representative_dataset = lambda: (list(s.values()) for s in self.samples)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        return bytes(converter.convert())
