"""Host memory for an input or output of a CompiledModel."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from circlet._tensors import Array, Shape

# LiteRT copies these as bytes into a buffer of any type, and refuses the rest, such as float64.
_COPIED_TYPES = {"bool", "uint8", "int8", "int32", "int64", "float16", "float32"}
_COPIED_TYPES |= {"bfloat16", "float8_e4m3fn", "float8_e5m2"}


class TensorBuffer:
    """Made by a CompiledModel, or by `create_from_host_memory`."""

    def __init__(self, array: Array) -> None:
        self._dtype, self._shape = array.dtype, array.shape
        self._values: Array | None = array.reshape(-1)

    @classmethod
    def create_from_host_memory(cls, data_array: Array) -> "TensorBuffer":
        """A flat buffer in the array's own memory."""
        if not isinstance(data_array, np.ndarray) or not data_array.flags.c_contiguous:
            raise ValueError("data_array must be a C-contiguous NumPy array")
        if data_array.dtype.name not in _COPIED_TYPES:
            raise ValueError(f"Unsupported dtype: {data_array.dtype}")
        return cls(np.asarray(data_array).reshape(-1))

    def write(self, data_array: Array) -> None:
        """Copies the array's bytes to the start of the buffer."""
        if not isinstance(data_array, np.ndarray):
            raise ValueError("data_array must be a NumPy array")
        self._start(data_array.size, data_array.dtype)[:] = data_array.ravel()

    def read(self, num_elements: int, output_dtype: DTypeLike) -> Array:
        """A flat copy of the start of the buffer."""
        return self._start(num_elements, np.dtype(output_dtype)).copy()

    def get_tensor_details(self) -> dict[str, Any]:
        return {"dtype": self._dtype.name, "shape": list(self._shape)}

    def destroy(self) -> None:
        self._values = None

    def _live(self) -> Array:
        if self._values is None:
            raise ValueError("TensorBuffer has been destroyed")
        return self._values

    def _start(self, count: int, dtype: np.dtype[Any]) -> Array:
        if dtype != self._dtype and dtype.name not in _COPIED_TYPES:
            raise ValueError(f"Unsupported dtype: {dtype}")
        return self._view(count, dtype)

    def _view(self, count: int, dtype: np.dtype[Any]) -> Array:
        values = self._live()
        if not 0 <= count * dtype.itemsize <= values.nbytes:
            raise RuntimeError(f"{count} of {dtype} do not fit a buffer of {values.nbytes} bytes")
        if dtype == values.dtype:
            return values[:count]
        return values.view(np.uint8)[: count * dtype.itemsize].view(dtype)

    def _as_tensor(self, shape: Shape | None, dtype: np.dtype[Any]) -> Array:
        """The start of the buffer, or with no shape as much of it as there is."""
        shape = (self._live().nbytes // dtype.itemsize,) if shape is None else shape
        return self._view(math.prod(shape), dtype).reshape(shape)
