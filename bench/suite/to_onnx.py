"""Writes model.onnx beside each model that lacks one. Runs in the `oracle` environment."""

import argparse
import sys
from pathlib import Path

import tensorflow as tf
from tf2onnx import optimizer, tfonnx

from bench.suite import models, onnx_rewrites
from bench.suite.catalog import Model

# Has per-channel quantization, and is one that MNN's converter reads too.
OPSET = 17


def _convert(model: Model, folder: Path) -> bytes:
    # ONNX has no operator for dynamic-range weights. They become floats here, and ONNX Runtime's
    # own tool quantizes them again.
    with tf.device("/cpu:0"):
        graph = tfonnx.process_tf_graph(
            None,
            opset=OPSET,
            tflite_path=str(folder / models.MODEL_FILE),
            dequantize=model.precision == "dynrange",
        )
    converted = optimizer.optimize_graph(graph).make_model(model.name)
    onnx_rewrites.apply(converted)
    return bytes(converted.SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models.add_arguments(parser)
    args = parser.parse_args()
    for model in models.select(args.models, args.models_dir):
        folder = args.models_dir / model.name
        if (folder / models.ONNX_FILE).exists():
            continue
        print(f"converting {model.name} to ONNX", flush=True)
        try:
            serialized = _convert(model, folder)
        except Exception as error:  # tf2onnx has no error type of its own.
            print(f"tf2onnx cannot convert {model.name}: {error}", file=sys.stderr)
            continue
        with models.staged(folder / models.ONNX_FILE) as draft:
            draft.write_bytes(serialized)


if __name__ == "__main__":
    main()
