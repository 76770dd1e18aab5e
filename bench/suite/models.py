"""Choosing models, and the folders that hold them.

A model's folder has model.tflite, input_<i>.npy, and in output_<i>.npy the right results for them.
"""

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from bench.suite.catalog import SUITE, Model

Array = npt.NDArray[Any]

MODEL_FILE = "model.tflite"
ONNX_FILE = "model.onnx"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="names, shell patterns, or the groups first, wide, tuned and held_out",
    )
    parser.add_argument("--models-dir", type=Path, default=Path("build/bench-models"))


def _matches(model: Model, pattern: str) -> bool:
    return pattern in model.groups or fnmatch(model.name, pattern)


def _obstacle(model: Model, root: Path) -> str | None:
    """Why a model cannot be had here."""
    if model.source == "published" and not os.environ.get("CIRCLET_SHARED_DIR"):
        return "CIRCLET_SHARED_DIR is not set"
    if (
        model.source == "torch"
        and platform.machine() != "x86_64"
        and not (root / model.name).exists()
    ):
        return f"litert-torch converts only on x86-64, from where you can copy {root}"
    return None


def select(patterns: Iterable[str], root: Path) -> list[Model]:
    """The models of some groups or shell patterns, less those that cannot be had here."""
    patterns = list(patterns)
    for pattern in patterns:
        if not any(_matches(model, pattern) for model in SUITE):
            sys.exit(f"no model matches '{pattern}'; choose from {[m.name for m in SUITE]}")
    chosen = [model for model in SUITE if any(_matches(model, p) for p in patterns)]
    obstacles = {model.name: _obstacle(model, root) for model in chosen}
    for obstacle in sorted(set(filter(None, obstacles.values()))):
        names = [name for name, found in obstacles.items() if found == obstacle]
        print(f"{obstacle}; left out: {', '.join(names)}", file=sys.stderr)
    return [model for model in chosen if not obstacles[model.name]]


def array_files(folder: Path, stem: str) -> list[Path]:
    """<stem>_0.npy, <stem>_1.npy and so on, in numeric order."""
    count = len(list(folder.glob(f"{stem}_*.npy")))
    return [folder / f"{stem}_{index}.npy" for index in range(count)]


def load_arrays(folder: Path, stem: str) -> list[Array]:
    return [np.load(path) for path in array_files(folder, stem)]


def save_arrays(folder: Path, stem: str, arrays: Iterable[Array]) -> None:
    for index, array in enumerate(arrays):
        np.save(folder / f"{stem}_{index}.npy", array)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or folder, and moves it to `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)


def make_missing(chosen: Iterable[Model], root: Path, make: Callable[[Model, Path], None]) -> None:
    for model in chosen:
        if (root / model.name).exists():
            continue
        print(f"making {model.name}", flush=True)
        with staged(root / model.name) as folder:
            folder.mkdir()
            make(model, folder)


def as_input(value: Array, detail: dict[str, Any]) -> Array:
    """`value`, quantized if the input that an Interpreter describes so is."""
    scale, zero_point = detail["quantization"]
    if not scale:
        return value
    limits = np.iinfo(detail["dtype"])
    steps = np.clip(np.round(value / scale) + zero_point, limits.min, limits.max)
    return np.asarray(steps, detail["dtype"])


def run(interpreter: Any, inputs: list[Array]) -> list[Array]:
    interpreter.allocate_tensors()
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def copy_published(model: Model, folder: Path) -> None:
    """Fills `folder` from CIRCLET_SHARED_DIR, expanding the inputs that are stored as bytes."""
    root = Path(os.environ["CIRCLET_SHARED_DIR"]) / "models"
    index = json.loads((root / "index.json").read_text())
    entry = next(entry for entry in index["models"] if entry["name"] == model.name)
    source = root / model.name
    inputs = [
        stored * np.float32(info["input_scale"]) + np.float32(info["input_offset"])
        if "input_scale" in info
        else stored
        for stored, info in zip(load_arrays(source, "input"), entry["inputs"], strict=True)
    ]
    shutil.copyfile(source / MODEL_FILE, folder / MODEL_FILE)
    save_arrays(folder, "input", inputs)
    save_arrays(folder, "output", load_arrays(source, "output"))


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Lists the sources of the models still to be made."
    )
    add_arguments(parser)
    args = parser.parse_args()
    print(
        *{
            m.source
            for m in select(args.models, args.models_dir)
            if not (args.models_dir / m.name).exists()
        }
    )


if __name__ == "__main__":
    main()
