"""What calling from Python costs, and how Python threads scale: python_overhead.py MODEL...

The three calls are given as the microseconds that they add.
Each round times the installed wheel's `circlet bench`, which is C++ alone, then calls from Python,
then one thread and two. The best round of each counts, since noise only ever adds.
"""

import argparse
import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

import circlet
import numpy as np
from circlet.litert import Interpreter
from circlet.litert.compiled_model import CompiledModel

RUNS = 2000
THREAD_SECONDS = 0.3


def native_microseconds(path: str) -> float:
    command = [sys.executable, "-m", "circlet", "bench", path, "--threads", "1", "--json"]
    report = json.loads(subprocess.check_output([*command, "--runs", str(RUNS)]))
    return float(report["median_ms"]) * 1e3


def inputs_for(model: circlet.Model) -> list[np.typing.NDArray[np.generic]]:
    return [np.ones(tensor.shape, tensor.dtype) for tensor in model.inputs]


def python_calls(path: str) -> list[Callable[[], object]]:
    """One run through `circlet.load`, LiteRT's Interpreter and its CompiledModel."""
    model, interpreter, compiled = (
        circlet.load(path),
        Interpreter(path),
        CompiledModel.from_file(path),
    )
    interpreter.allocate_tensors()
    buffers = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    return [
        partial(model, *inputs_for(model)),
        interpreter.invoke,
        partial(compiled.run_by_index, 0, *buffers),
    ]


def python_microseconds(call: Callable[[], object]) -> float:
    clock, times = time.perf_counter_ns, []
    for _ in range(RUNS):
        start = clock()
        call()
        times.append(clock() - start)
    return statistics.median(times) / 1e3


def calls_per_second(models: list[circlet.Model]) -> float:
    """With a thread for each model."""
    rates = []
    barrier = threading.Barrier(len(models))

    def work(model: circlet.Model) -> None:
        inputs, calls = inputs_for(model), 0
        barrier.wait()
        start = time.perf_counter()
        while (elapsed := time.perf_counter() - start) < THREAD_SECONDS:
            model(*inputs)
            calls += 1
        rates.append(calls / elapsed)

    threads = [threading.Thread(target=work, args=(model,)) for model in models]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sum(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    print("| Model | C++ run, µs | `load` | `invoke` | `run_by_index` | Two threads / one |")
    print("|---|---:|---:|---:|---:|---:|")
    for path in arguments.models:
        model = circlet.load(path)
        pair = [model, model.clone()]
        calls = python_calls(path)
        rounds = [
            (
                native_microseconds(path),
                calls_per_second(pair[:1]),
                calls_per_second(pair),
                *map(python_microseconds, calls),
            )
            for _ in range(arguments.rounds)
        ]
        native, one, two, *python = zip(*rounds, strict=True)
        added = " | ".join(f"{min(times) - min(native):.2f}" for times in python)
        print(f"| {path} | {min(native):.2f} | {added} | {max(two) / max(one):.2f} |")


if __name__ == "__main__":
    main()
