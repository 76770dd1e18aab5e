"""What a model declares about a tensor, and the conversion of values to fit one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class TensorInfo:
    """A tensor as the model declares it. real = scale * (value - zero_point)."""

    name: str
    index: int
    dtype: np.dtype[Any]
    shape: Shape
    shape_signature: Shape  # With -1 where the model expects the size to vary.
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    quantized_dimension: int
    _is_string: bool = field(repr=False)
    _is_variable: bool = field(repr=False)


def encode_strings(value: object) -> Array:
    """An array of bytes objects. Text becomes UTF-8."""
    given = np.asarray(value, dtype=object)
    items = [item.encode() if isinstance(item, str) else item for item in given.flat]
    for item in items:
        if not isinstance(item, bytes):
            raise TypeError(f"expected str or bytes, but got {type(item).__name__}")
    return np.array(items, dtype=object).reshape(given.shape)


def _is_convertible(given: Array, was_typed: bool, tensor: TensorInfo) -> bool:
    """Precision may change, but not meaning: pixels are never taken for quantized values."""
    source, target = given.dtype, tensor.dtype
    if source.newbyteorder("=") == target or (given.size == 0 and not was_typed):
        return True
    if target.kind in "fc":
        return source.kind in ("f" + target.kind if was_typed else "iuf" + target.kind)
    if target.kind not in "iu" or source.kind not in "iu" or (was_typed and tensor.scales):
        return False
    limits = np.iinfo(target)
    return given.size == 0 or limits.min <= int(given.min()) <= int(given.max()) <= limits.max


def position_of(key: str | int, tensors: Sequence[TensorInfo], role: str) -> int:
    """Where the tensor with that name, or at that position, stands."""
    if isinstance(key, int) and 0 <= key < len(tensors):
        return key
    names = [tensor.name for tensor in tensors]
    if key not in names:
        raise ValueError(f"there is no {role} {key!r}: the model has {names}")
    return names.index(str(key))


def fit(value: object, tensor: TensorInfo) -> Array:
    """`value` as a row-major array of the tensor's type; a copy only where it has to be."""
    try:
        if tensor._is_string:
            return encode_strings(value)
        given = np.asarray(value)
        if _is_convertible(given, hasattr(value, "dtype"), tensor):
            return np.asarray(given, dtype=tensor.dtype, order="C")
        raise TypeError(f"expected {tensor.dtype}, but got {given.dtype} values")
    except TypeError as error:
        raise TypeError(f"input '{tensor.name}': {error}") from None
