"""Quantizing beside ai-edge-quantizer: the error of each result on LiteRT, and the time it takes.

The first half of the samples calibrates, and the second measures.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import circlet
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import quantizer, recipe

PEER_RECIPES = {
    "int8": recipe.static_wi8_ai8,
    "dynamic8": recipe.dynamic_wi8_afp32,
    "dynamic4": recipe.dynamic_wi4_afp32,
}


def run(content: bytes, arrays: list[Any]) -> Any:
    """The first output for each sample, as real numbers."""
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    output, results = interpreter.get_output_details()[0], []
    for sample in zip(*arrays, strict=True):
        for value, tensor in zip(sample, interpreter.get_input_details(), strict=True):
            scale, zero_point = tensor["quantization"]
            stored = np.clip(np.round(value / scale + zero_point), -128, 127) if scale else value
            interpreter.set_tensor(tensor["index"], stored[None].astype(tensor["dtype"]))
        interpreter.invoke()
        scale, zero_point = output["quantization"]
        results.append(
            (np.float64(interpreter.get_tensor(output["index"])) - zero_point) * (scale or 1)
        )
    return np.array(results)


def by_peer(model: Path, name: str, arrays: list[Any]) -> bytes:
    peer = quantizer.Quantizer(str(model), PEER_RECIPES[name]())
    if not peer.need_calibration:
        return bytes(peer.quantize().quantized_model)
    interpreter = Interpreter(str(model))
    key = next(iter(interpreter.get_signature_list()))
    details = interpreter.get_signature_runner(key).get_input_details()
    names = {tensor["index"]: alias for alias, tensor in details.items()}
    order = [names[tensor["index"]] for tensor in interpreter.get_input_details()]
    samples = [
        {alias: value[None] for alias, value in zip(order, sample, strict=True)}
        for sample in zip(*arrays, strict=True)
    ]
    return bytes(peer.quantize(peer.calibrate({key: samples})).quantized_model)


def by_circlet(model: Path, name: Any, arrays: list[Any]) -> bytes:
    return circlet.quantize(model, name, tuple(arrays) if name == "int8" else None).content


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", nargs="+", help="for each input, a .npy of samples")
    arguments = parser.parse_args()
    arrays = [np.load(path) for path in arguments.inputs]
    half = len(arrays[0]) // 2
    seen, unseen = [array[:half] for array in arrays], [array[half:] for array in arrays]
    exact = run(arguments.model.read_bytes(), unseen)
    print("| Recipe | circlet's error | The peer's error | circlet, s | The peer, s |")
    print("|---|---|---|---|---|")
    for name in PEER_RECIPES:
        errors, times = [], []
        for make in (by_circlet, by_peer):
            start = time.process_time()
            content = make(arguments.model, name, seen)
            times.append(f"{time.process_time() - start:.2f}")
            errors.append(
                f"{np.linalg.norm(run(content, unseen) - exact) / np.linalg.norm(exact):.2%}"
            )
        print(f"| {' | '.join([name, *errors, *times])} |", flush=True)


if __name__ == "__main__":
    main()
