"""Makes the folder of each PyTorch model that lacks one. Runs in the `torch` environment.

An integer model's outputs are left for bench.suite.convert, which has the reference kernels.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import litert_torch
import torch
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import Quantizer, recipe

from bench.suite import models, torch_networks
from bench.suite.catalog import Model
from bench.suite.models import Array

RECIPES = {
    "dynrange": recipe.dynamic_wi8_afp32,
    "int16": recipe.static_wi8_ai16,
    "int2": recipe.dynamic_wi2c_afp32,
    "int4": recipe.dynamic_wi4_afp32,
    "int4_blocks": recipe.dynamic_wi4b32_afp32,
    "int8": recipe.static_wi8_ai8,
    "weight_only4": recipe.weight_only_wi4_afp32,
    "weight_only8": recipe.weight_only_wi8_afp32,
}


@cache
def _export(network: str) -> tuple[bytes, list[Array], Array]:
    """The float model, samples of its input, and PyTorch's output for the first."""
    module, samples = torch_networks.build(network)
    with torch.no_grad():
        output = module(samples[0]).numpy()
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        litert_torch.convert(module, (samples[0],)).export(file.name)
        return Path(file.name).read_bytes(), [sample.numpy() for sample in samples], output


def _quantize(content: bytes, model: Model, samples: list[Array]) -> bytes:
    quantizer = Quantizer(bytearray(content), RECIPES[model.precision]())
    ranges = None
    if quantizer.need_calibration:
        data = {"serving_default": [{"args_0": sample} for sample in samples]}
        ranges = quantizer.calibrate(data, num_threads=1)
    return bytes(quantizer.quantize(ranges).quantized_model)


def _convert(model: Model, folder: Path) -> None:
    content, samples, output = _export(model.network)
    if not model.is_float:
        content = _quantize(content, model, samples)
    (folder / models.MODEL_FILE).write_bytes(content)
    interpreter = Interpreter(model_content=content)
    inputs = [models.as_input(samples[0], interpreter.get_input_details()[0])]
    models.save_arrays(folder, "input", inputs)
    if model.is_float:
        models.save_arrays(folder, "output", [output])
    elif not model.is_integer:
        # TensorFlow Lite 2.19 lacks the kernels for some of these weights.
        models.save_arrays(folder, "output", models.run(interpreter, inputs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models.add_arguments(parser)
    args = parser.parse_args()
    chosen = [
        model for model in models.select(args.models, args.models_dir) if model.source == "torch"
    ]
    models.make_missing(chosen, args.models_dir, _convert)


if __name__ == "__main__":
    main()
