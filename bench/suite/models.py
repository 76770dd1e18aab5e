"""The models of the suite, and the folders that hold them.

A model's folder has model.tflite, input_<i>.npy, and in output_<i>.npy what the reference kernels
of TensorFlow Lite make of those inputs.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Precision = Literal["f32", "int8", "dynrange"]

MODEL_FILE = "model.tflite"
ONNX_FILE = "model.onnx"


@dataclass(frozen=True)
class Model:
    network: str
    # "f16" describes the weights only: such a model computes in float32.
    precision: Precision | Literal["f16", "uint8"]
    # Whether the model is a published file from CIRCLET_SHARED_DIR, which we do not convert.
    published: bool = False

    @property
    def name(self) -> str:
        return f"{self.network}_{self.precision}"

    @property
    def is_float(self) -> bool:
        return self.precision in ("f32", "f16")


SUITE = (
    Model("mobilenet_v1", "f32"),
    Model("mobilenet_v2", "f32"),
    Model("mobilenet_v2", "int8"),
    Model("mobilenet_v3_small", "f32"),
    Model("resnet50", "f32"),
    Model("resnet50", "int8"),
    Model("inception_v3", "f32"),
    Model("efficientnet_b0", "f32"),
    Model("minilm", "f32"),
    Model("minilm", "dynrange"),
    Model("distilgpt2", "dynrange"),
    Model("basic_pitch", "f32", published=True),
    Model("coral_mobilenet_v2", "uint8", published=True),
    Model("coral_movenet_lightning", "int8", published=True),
    Model("mediapipe_blazeface", "f16", published=True),
    Model("mediapipe_selfie_segmentation", "f16", published=True),
    Model("mlperf_kws", "int8", published=True),
    Model("mlperf_resnet8", "int8", published=True),
    Model("mlperf_vww", "int8", published=True),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models", nargs="+", default=["*"], metavar="PATTERN", help="names or shell patterns"
    )
    parser.add_argument("--models-dir", type=Path, default=Path("build/bench-models"))


def select(patterns: Iterable[str]) -> list[Model]:
    """The models whose names match a shell pattern, less those that cannot be had here."""
    patterns = list(patterns)
    for pattern in patterns:
        if not any(fnmatch(model.name, pattern) for model in SUITE):
            sys.exit(f"no model matches '{pattern}'; choose from {[m.name for m in SUITE]}")
    chosen = [model for model in SUITE if any(fnmatch(model.name, p) for p in patterns)]
    published = [model.name for model in chosen if model.published]
    if published and not os.environ.get("CIRCLET_SHARED_DIR"):
        print(f"CIRCLET_SHARED_DIR is not set; left out: {', '.join(published)}", file=sys.stderr)
        return [model for model in chosen if not model.published]
    return chosen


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
