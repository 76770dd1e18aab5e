"""Training beside PyTorch on the CPU: time for a step, peak memory, and accuracy."""

import argparse
import gzip
import json
import math
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networks
import numpy as np

# The network, the shape of a sample, and the batch size.
CASES: dict[str, tuple[Any, list[int], int]] = {
    "resnet8": (networks.resnet8, [32, 32, 3], 32),
    "mobilenet_v2": (networks.mobilenet_v2, [224, 224, 3], 8),
    "transformer": (networks.transformer, [64, 32], 16),
}
RATE, MOMENTUM = 1e-3, 0.9


def file_of(network: Any, shape: list[int]) -> bytes:
    file = networks.File(shape)
    return file.encode(network(file, 0))


def batch_of(name: str) -> tuple[Any, Any]:
    _, shape, size = CASES[name]
    random = np.random.default_rng(0)
    return random.random((size, *shape), np.float32), random.integers(0, 10, size)


def our_step(name: str, threads: int) -> Callable[[], object]:
    import circlet

    x, y = batch_of(name)
    trainer = circlet.Trainer(
        file_of(*CASES[name][:2]), optimizer="sgd", learning_rate=RATE, momentum=MOMENTUM,
        batch_size=len(x), threads=threads,
    )  # fmt: skip
    return lambda: trainer.step(x, y)


class TorchModel:
    def __init__(self, network: Any, example: Any, channels_last: bool, adam: bool = False) -> None:
        self.n, self.network, self.channels_last = networks.Torch(), network, channels_last
        self.scores(example[:1])
        optim, parameters = self.n.torch.optim, self.n.parameters
        self.optimizer = optim.Adam(parameters) if adam else optim.SGD(parameters, RATE, MOMENTUM)

    def scores(self, array: Any) -> Any:
        x = self.n.torch.from_numpy(array)
        if x.dim() == 4:
            x = x.permute(0, 3, 1, 2) if self.channels_last else x.permute(0, 3, 1, 2).contiguous()
        self.n.taken = 0
        return self.network(self.n, x)

    def step(self, x: Any, y: Any) -> None:
        self.optimizer.zero_grad()
        self.n.f.cross_entropy(self.scores(x), self.n.torch.from_numpy(y)).backward()
        self.optimizer.step()


def torch_step(name: str, threads: int, channels_last: bool = False) -> Callable[[], object]:
    x, y = batch_of(name)
    model = TorchModel(CASES[name][0], x, channels_last)
    model.n.torch.set_num_threads(threads)
    return lambda: model.step(x, y)


def time_steps(names: list[str], rounds: int) -> None:
    """PyTorch gets the better of its two layouts. The engines take turns, and the best counts."""
    print("| Network | Threads | circlet, ms | PyTorch, ms | Ratio |\n|---|---|---|---|---|")
    ratios = []
    for name in names:
        for threads in (1, 2):
            steps = [
                our_step(name, threads),
                *(torch_step(name, threads, c) for c in (False, True)),
            ]
            best = [math.inf] * len(steps)
            for _ in range(rounds):
                for i, step in enumerate(steps):
                    time.sleep(0.02)  # Lets the other engine's threads stop spinning.
                    for _ in range(2):
                        start = time.perf_counter()
                        step()
                        best[i] = min(best[i], 1000 * (time.perf_counter() - start))
            ours, theirs = best[0], min(best[1:])
            ratios.append(theirs / ours)
            print(
                f"| {name} | {threads} | {ours:.1f} | {theirs:.1f} | {ratios[-1]:.2f} |", flush=True
            )
    print(f"\nGeometric mean: {math.prod(ratios) ** (1 / len(ratios)):.2f}")


def peak_mb(engine: str) -> int:
    """Of the whole process, over three steps of MobileNetV2."""
    if engine == "torch":
        step = torch_step("mobilenet_v2", 1)
        for _ in range(3):
            step()
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.tflite").write_bytes(file_of(*CASES["mobilenet_v2"][:2]))
        for name, array in zip("xy", batch_of("mobilenet_v2"), strict=True):
            np.save(Path(folder, name), array)
        arguments = "m.tflite --input x.npy --target y.npy --epochs 3 --validation-split 0"
        arguments += f" --batch-size 8 --optimizer sgd --momentum {MOMENTUM}"
        return measured(train_command(engine, arguments), folder)[1]


def measured(command: list[str], folder: str) -> tuple[str, int]:
    """What it prints, and its peak memory in MB."""
    timed = ["/usr/bin/time", "-f", "%M", *command]
    done = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout, int(done.stderr) // 1024


def train_command(program: str, arguments: str) -> list[str]:
    return [str(Path(program).resolve()), "train", *arguments.split(), "--output", "out.tflite"]


def compare_accuracy(program: str, data: Path, epochs: int) -> None:
    """From random weights, with Adam at 0.001 and batches of 32."""
    import circlet

    def read(split: str) -> tuple[Any, Any]:
        x, y = (
            np.frombuffer(
                gzip.decompress((data / f"{split}-{kind}-ubyte.gz").read_bytes()), np.uint8
            )
            for kind in ("images-idx3", "labels-idx1")
        )
        return x[16:].reshape(-1, 28, 28, 1) / np.float32(255), y[8:].astype(np.int64)

    (x, y), (test_x, test_y) = read("train"), read("t10k")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.tflite").write_bytes(file_of(networks.fashion, [28, 28, 1]))
        np.save(Path(folder, "x"), x)
        np.save(Path(folder, "y"), y)
        arguments = f"m.tflite --input x.npy --target y.npy --epochs {epochs} --validation-split 0"
        command = [*train_command(program, arguments), "--from-scratch", "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        seconds = sum(json.loads(line)["seconds"] for line in done.stdout.splitlines())
        ours = circlet.Trainer(Path(folder, "out.tflite")).evaluate(test_x, test_y).accuracy
    print(f"circlet: {ours:.2%} after {seconds:.0f} s", flush=True)
    model = TorchModel(networks.fashion, x, channels_last=True, adam=True)
    model.n.torch.set_num_threads(1)
    start, random = time.perf_counter(), np.random.default_rng(0)
    for _ in range(epochs):
        for batch in random.permutation(len(x)).reshape(-1, 32):
            model.step(x[batch], y[batch])
    seconds = time.perf_counter() - start
    labels = [model.scores(part).argmax(1).numpy() for part in np.split(test_x, 100)]
    print(f"PyTorch: {np.mean(np.concatenate(labels) == test_y):.2%} after {seconds:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["steps", "memory", "accuracy"])
    parser.add_argument("--program", default="build/release/bin/circlet")
    parser.add_argument("--networks", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    arguments = parser.parse_args()
    if arguments.measure == "steps":
        time_steps(arguments.networks, arguments.rounds)
    elif arguments.measure == "memory":
        print(f"circlet: {peak_mb(arguments.program)} MB; PyTorch: {peak_mb('torch')} MB")
    else:
        compare_accuracy(arguments.program, arguments.data, arguments.epochs)


if __name__ == "__main__":
    main()
