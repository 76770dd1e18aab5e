"""Makes the folder of each model that lacks one. Runs in the `oracle` environment."""

import argparse
from pathlib import Path
from typing import Any, cast

import numpy as np
import tensorflow as tf

from bench.suite import models, networks, transformers
from bench.suite.models import Array, Model, Precision


def _as_input(value: Array, detail: dict[str, Any]) -> Array:
    scale, zero_point = detail["quantization"]
    if not scale:
        return value
    limits = np.iinfo(detail["dtype"])
    steps = np.clip(np.round(value / scale) + zero_point, limits.min, limits.max)
    return np.asarray(steps, detail["dtype"])


def _save_reference_run(model: Model, sample: dict[str, Array], folder: Path) -> None:
    # The reference resolver lacks the version of FULLY_CONNECTED with per-channel dynamic-range
    # weights. Such a model's outputs are floats, so the built-in kernels serve as well.
    resolvers = tf.lite.experimental.OpResolverType
    resolver = resolvers.BUILTIN_REF
    if model.precision == "dynrange":
        resolver = resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(
        str(folder / models.MODEL_FILE), experimental_op_resolver_type=resolver
    )
    interpreter.allocate_tensors()
    inputs = []
    for detail in interpreter.get_input_details():
        inputs.append(_as_input(sample[detail["name"]], detail))
        interpreter.set_tensor(detail["index"], inputs[-1])
    interpreter.invoke()
    outputs = [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]
    models.save_arrays(folder, "input", inputs)
    models.save_arrays(folder, "output", outputs)


def _convert(model: Model, folder: Path) -> None:
    source = networks if model.network in networks.BUILDERS else transformers
    traced = source.trace(model.network)
    flatbuffer = traced.convert(cast(Precision, model.precision))
    (folder / models.MODEL_FILE).write_bytes(flatbuffer)
    _save_reference_run(model, traced.samples[0], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models.add_arguments(parser)
    args = parser.parse_args()
    for model in models.select(args.models):
        if (args.models_dir / model.name).exists():
            continue
        print(f"making {model.name}", flush=True)
        with models.staged(args.models_dir / model.name) as folder:
            folder.mkdir()
            (models.copy_published if model.published else _convert)(model, folder)


if __name__ == "__main__":
    main()
