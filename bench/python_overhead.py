"""What calling from Python costs, and how Python threads scale: python_overhead.py MODEL...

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

import circlet
import numpy as np

RUNS = 2000
THREAD_SECONDS = 0.3


def native_microseconds(path: str) -> float:
    command = [sys.executable, "-m", "circlet", "bench", path, "--threads", "1", "--json"]
    report = json.loads(subprocess.check_output([*command, "--runs", str(RUNS)]))
    return float(report["median_ms"]) * 1e3


def inputs_for(model: circlet.Model) -> list[np.typing.NDArray[np.generic]]:
    return [np.ones(tensor.shape, tensor.dtype) for tensor in model.inputs]


def python_microseconds(model: circlet.Model) -> float:
    inputs, clock, times = inputs_for(model), time.perf_counter_ns, []
    for _ in range(RUNS):
        start = clock()
        model(*inputs)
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
    print("| Model | C++ run, µs | Python call, µs | Added, µs | Two threads / one |")
    print("|---|---:|---:|---:|---:|")
    for path in arguments.models:
        model = circlet.load(path)
        pair = [model, model.clone()]
        rounds = [
            (
                native_microseconds(path),
                python_microseconds(model),
                calls_per_second(pair[:1]),
                calls_per_second(pair),
            )
            for _ in range(arguments.rounds)
        ]
        native, python, one, two = zip(*rounds, strict=True)
        added, scaling = min(python) - min(native), max(two) / max(one)
        print(f"| {path} | {min(native):.2f} | {min(python):.2f} | {added:.2f} | {scaling:.2f} |")


if __name__ == "__main__":
    main()
