"""The forms in which samples may be given, and writing the models that come of them."""

import os
from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from circlet import _native
from circlet._source import Source
from circlet._tensors import Array, TensorInfo, fit

Path = str | os.PathLike[str]
# One array, or one for each tensor: in a tuple, or by name. Samples lie along the first axis.
Arrays = ArrayLike | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]


def arrays_for(given: Arrays, tensors: Sequence[TensorInfo]) -> list[Array]:
    names = [tensor.name for tensor in tensors]
    values: Sequence[object]
    if isinstance(given, Mapping):
        if set(given) != set(names):
            raise ValueError(f"arrays are given for {list(given)}; expected {names}")
        values = [given[name] for name in names]
    elif isinstance(given, tuple) or (isinstance(given, list) and len(tensors) > 1):
        values = given
    else:
        values = [given]
    if len(values) != len(tensors):
        raise ValueError(f"{len(values)} arrays are given; expected one for each of {names}")
    return list(map(fit, values, tensors))


def save(model: _native.Model, path: Path, source: Source) -> None:
    read = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if os.path.exists(read) and os.path.exists(path) and os.path.samefile(path, read):
        raise ValueError(f"{os.fspath(path)} is the model that was read; write to another file")
    _native.save(model, os.fsencode(path))
