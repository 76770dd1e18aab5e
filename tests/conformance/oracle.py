"""Runs models on TensorFlow Lite, never with XNNPACK. It is a child process, since a kernel that
meets an operand it dislikes may abort.

Reads one JSON request a line, writes expected_<i>.npy into the request's folder, and answers with
a line of JSON: null, or why it failed.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from tensorflow.lite.python.interpreter import Interpreter, OpResolverType


def load(path):
    array = np.load(path)
    # The interpreter would take the padding of fixed-width strings for text.
    return array.astype(object) if array.dtype.kind == "S" else array


def invoke(interpreter, inputs, signature):
    if signature:
        named = {f"in{i}": array for i, array in enumerate(inputs)}
        outputs = interpreter.get_signature_runner(signature)(**named)
        return [outputs[name] for name in sorted(outputs)]
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def answer(folder, inputs, signature, runs, standard_kernels):
    resolver = OpResolverType.BUILTIN_REF
    if standard_kernels:
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(f"{folder}/model.tflite", experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    arrays = [load(path) for path in inputs]
    if runs == 1:
        outputs = invoke(interpreter, arrays, signature)
    else:
        steps = [invoke(interpreter, [a[run] for a in arrays], signature) for run in range(runs)]
        outputs = [np.stack(series) for series in zip(*steps, strict=True)]
    for i, output in enumerate(outputs):
        array = np.asarray(output)
        np.save(
            Path(folder, f"expected_{i}.npy"), array.astype("S") if array.dtype == "O" else array
        )


def main():
    warnings.filterwarnings("ignore", message=".*Interpreter is deprecated")
    for line in sys.stdin:
        try:
            answer(**json.loads(line))
            failure = None
        except (RuntimeError, ValueError) as error:
            failure = str(error)
        print(json.dumps(failure), flush=True)


if __name__ == "__main__":
    main()
