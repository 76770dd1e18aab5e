"""`quantize`, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from circlet import _native
from circlet._model import _find_signature, _renamed
from circlet._samples import Arrays, Path, arrays_for, save
from circlet._source import ModelFile, Source
from circlet._tensors import TensorInfo


@dataclass(frozen=True)
class LayerLoss:
    """The rounding error that the recipe gives a layer, as a share of its values' size."""

    subgraph: int
    node: int
    name: str
    operator: str
    loss: float
    precision: str  # What it ended in: a recipe's name, or "float32".
    widened: bool  # For `max_error`.


@dataclass(frozen=True)
class Quantized:
    """A quantized model, and what that cost."""

    errors: dict[str, float]  # For each output: RMS difference from float, over float's RMS.
    layers: tuple[LayerLoss, ...] = field(repr=False)  # The largest loss first.
    samples_measured: int  # 0 if the errors are for a seeded input.
    _model: _native.Model = field(repr=False)
    _file: ModelFile = field(repr=False)  # The new model shares its bytes.
    _source: Source = field(repr=False)

    @property
    def content(self) -> bytes:
        """The bytes of a .tflite file, which `circlet.load` takes."""
        return _native.encode(self._model, False)

    def save(self, path: Path) -> None:
        """Writes a Circle file if `path` ends in ".circle", and otherwise a TFLite file."""
        save(self._model, path, self._source)


def quantize(
    source: Source,
    recipe: Literal["int8", "int16x8", "dynamic8", "dynamic4", "float16"],
    inputs: Arrays | Iterable[Arrays] | None = None,
    *,
    output: Path | None = None,
    max_error: float | None = None,
    integer_io: bool = False,
    threads: int = 1,
) -> Quantized:
    """Quantizes a float model, from its path or its bytes.

    inputs: samples to calibrate and measure with; "int8" and "int16x8" need them. An array with
        the samples along its first axis; for several inputs a tuple or a dict of those; or a list
        or an iterator of any of these, whose shapes may differ.
    output: a file to write the result to.
    max_error: the layers that lose most are kept wider until no output's error is above this.
    integer_io: makes the float inputs and outputs of "int8" and "int16x8" integers too.
    """
    file = ModelFile(source)
    tensors = _renamed(
        [TensorInfo(*file.native.tensor(0, index)) for index in file.native.subgraphs()[0][1]],
        _find_signature(file.native, None)[1],
    )
    groups: Any = [] if inputs is None else inputs
    if isinstance(inputs, tuple | Mapping) or hasattr(inputs, "shape"):
        groups = [inputs]
    arrays = [arrays_for(group, tensors) for group in groups]
    model, errors, layers, measured = _native.quantize(
        file.native, recipe, arrays, max_error, integer_io, threads
    )
    result = Quantized(errors, tuple(LayerLoss(*x) for x in layers), measured, model, file, source)
    if output is not None:
        result.save(output)
    return result
