"""Compares circlet with llama.cpp and LiteRT-LM, and prints Markdown tables.

The runtimes take turns, and a figure is the median of its rounds.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from typing import TypeVar

from bench.llm import measure
from bench.llm.llama_cpp import LlamaCpp
from bench.llm.prepare import EXPORTS, checkpoint

MODELS = ["360M-Q4_0", "360M-Q8_0", "360M-Q4_K_M", "135M-Q4_0"]
DEPTH = 4096
T = TypeVar("T")
Rows = Iterator[Sequence[object]]


class Comparison:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._circlet: Path = arguments.circlet
        self._llama = LlamaCpp(arguments.folder)
        self._files: list[Path] = [arguments.folder / f"{name}.gguf" for name in arguments.models]

    def _in_turns(self, *measurements: Callable[[], T]) -> list[tuple[T, ...]]:
        rounds = [[take() for take in measurements] for _ in range(self._arguments.rounds)]
        return list(zip(*rounds, strict=True))

    def _rates(
        self, files: Sequence[Path], peer: Callable[[Path, int], measure.Rates], depth: int = 0
    ) -> Rows:
        yield (
            "Model",
            "Threads",
            "Prefill, tokens/s",
            "Decode, tokens/s",
            "Of the read rate",
            "Peak MB",
        )
        ratios: tuple[list[float], list[float]] = [], []
        for file, threads in product(files, self._arguments.threads):
            ours, theirs = self._in_turns(
                partial(measure.circlet_rates, self._circlet, file, threads, depth),
                partial(peer, file, threads),
            )
            cells = []
            for phase, ratio in zip(("prefill", "decode"), ratios, strict=True):
                a, b = (median(getattr(rates, phase) for rates in side) for side in (ours, theirs))
                ratio.append(a / b)
                cells.append(f"{a:.0f} / {b:.0f} = {a / b:.2f}")
            share = a * file.stat().st_size / measure.read_rate(threads)
            peaks = " / ".join(f"{side[0].peak_bytes / 1e6:.0f}" for side in (ours, theirs))
            name = file.stem if file.suffix == ".gguf" else f"135M-{file.parent.name}"
            yield (
                f"{name} ({file.stat().st_size / 1e6:.0f} MB)",
                threads,
                *cells,
                f"{share:.0%}",
                peaks,
            )
        yield "Geometric mean", "", *(f"{geometric_mean(ratio):.2f}" for ratio in ratios), "", ""

    def speed(self) -> Rows:
        """circlet / llama.cpp"""
        return self._rates(self._files, partial(measure.llama_rates, self._llama))

    def depth(self) -> Rows:
        """circlet / llama.cpp, after 4,096 tokens"""
        return self._rates(
            self._files, partial(measure.llama_rates, self._llama, depth=DEPTH), DEPTH
        )

    def exported(self) -> Rows:
        """circlet / LiteRT-LM"""
        files = [self._arguments.folder / name / "model.litertlm" for name in EXPORTS]
        return self._rates(files, measure.litert_lm_rates)

    def start(self) -> Rows:
        """Milliseconds from starting the program to the first token"""
        yield "Model", "Threads", "circlet", "With --map-file", "llama.cpp"
        timed, prompt = measure.seconds_to_first_output, measure.SHORT_PROMPT
        for file, threads in product(self._files, self._arguments.threads):
            options = "--prompt", prompt, "--max-tokens", 1, "--threads", threads
            ours = partial(timed, self._circlet, "generate", file, *options)
            theirs = partial(timed, self._llama.driver, file, threads, "first", prompt)
            times = self._in_turns(ours, partial(ours, "--map-file"), theirs)
            yield file.stem, threads, *(f"{median(each) * 1000:.0f}" for each in times)

    def accuracy(self) -> Rows:
        """Mean KL divergence from PyTorch's float32"""
        from bench.llm.accuracy import divergences

        yield "Model", "circlet", "llama.cpp", "Ratio"
        for file in self._files:
            source = checkpoint(self._arguments.folder, file.stem.split("-")[0])
            ours, theirs = divergences(source, file, self._llama)
            yield file.stem, f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.2f}"


def main() -> None:
    # Accuracy is last, since PyTorch's memory would count in the peaks of later children.
    parts = ["speed", "depth", "exported", "start", "accuracy"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as bench.llm.prepare leaves it")
    parser.add_argument("--circlet", type=Path, default=Path("build/release/bin/circlet"))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    comparison = Comparison(arguments)
    for part in (getattr(comparison, name) for name in parts if name in arguments.parts):
        print(f"\n{part.__doc__}\n")
        for number, row in enumerate(part()):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
