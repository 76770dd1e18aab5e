"""A subgraph's tensors as TFLite shows them: memory that the caller fills, runs and reads."""

import operator
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from circlet import _native
from circlet._tensors import Array, Shape, TensorInfo, encode_strings


@contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    """TFLite's exception types follow from the call, where circlet's follow from the cause."""
    try:
        yield
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        raise kind(str(error)) from None


class _Loan:
    """The base of a view from `tensor()` and of all its slices, so it lives as long as they do."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self.__array_interface__ = array.__array_interface__


class Subgraph:
    """Inputs and outputs are arrays kept here, so a view of one can never dangle. Variables are
    the session's; one that the caller may have changed is written back before the next run."""

    def __init__(
        self, model: _native.Model, index: int, session: Callable[[], _native.Session]
    ) -> None:
        count, self.inputs, self.outputs = model.subgraphs()[index]
        self.tensors = [TensorInfo(*model.tensor(index, i)) for i in range(count)]
        self.loans: weakref.WeakSet[_Loan] = weakref.WeakSet()
        self._index = index
        self._session = session
        self._shapes = {i: self.tensors[i].shape for i in self.inputs}
        self._values: dict[int, Array] = {}
        self._variables: dict[int, Array] = {}
        self._initial_variables: dict[int, Array] = {}
        self._allocated = False

    def info(self, index: int) -> TensorInfo:
        if not 0 <= operator.index(index) < len(self.tensors):
            raise ValueError(f"Invalid tensor index {index}: the model has {len(self.tensors)}")
        return self.tensors[index]

    def shape(self, index: int) -> Shape:
        if index in self._shapes:
            return self._shapes[index]
        if index in self._values:
            return tuple(self._values[index].shape)
        if self._allocated:
            with suppress(ValueError):  # A tensor that is not kept has only its declared shape.
                return self._session().shape(self._index, index)
        return self.tensors[index].shape

    def details(self, index: int) -> dict[str, Any]:
        tensor = self.info(index)
        shape = self.shape(index)
        signature = tensor.shape_signature if -1 in tensor.shape_signature else shape
        per_tensor = len(tensor.scales) == 1
        return {
            "name": tensor.name,
            "index": tensor.index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(signature, np.int32),
            "dtype": np.bytes_ if tensor._is_string else tensor.dtype.type,
            "quantization": (tensor.scales[0], tensor.zero_points[0]) if per_tensor else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(tensor.scales, np.float32),
                "zero_points": np.array(tensor.zero_points, np.int32),
                "quantized_dimension": tensor.quantized_dimension,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def resize(self, index: int, shape: Shape, strict: bool) -> None:
        with raising(RuntimeError):
            tensor = self.info(index)
        if shape == self.shape(index):
            return
        refusal = f"Cannot resize tensor {index} '{tensor.name}' to {list(shape)}"
        if index not in self._shapes:
            raise RuntimeError(f"{refusal}: it is not an input")
        if min(shape, default=0) < 0:
            raise RuntimeError(f"{refusal}: a size is negative")
        allowed = tensor.shape_signature
        if strict and not (
            len(shape) == len(allowed)
            and all(limit in (-1, size) for size, limit in zip(shape, allowed, strict=True))
        ):
            raise RuntimeError(f"{refusal}: strict allows only the -1 in {list(allowed)} to change")
        self._shapes[index] = shape
        self._values.pop(index, None)
        self._allocated = False

    def allocate(self) -> None:
        if self._allocated:
            return
        with raising(RuntimeError):
            session = self._session()
            session.resize(self._index, [self._shapes[i] for i in self.inputs])
            self._values = {
                i: self._values[i] if i in self._values else self._read(i) for i in self.inputs
            }
        if not self._initial_variables:
            self._initial_variables = {
                tensor.index: self._read(tensor.index)
                for tensor in self.tensors
                if tensor._is_variable and tensor.index not in self._shapes
            }
        self.reset_variables()
        self._allocated = True

    def reset_variables(self) -> None:
        self._variables = {i: value.copy() for i, value in self._initial_variables.items()}
        for index in self.inputs:
            tensor = self.tensors[index]
            if tensor._is_variable and index in self._values:
                self._values[index].fill(tensor.zero_points[0] if tensor.zero_points else 0)

    def invoke(self) -> None:
        if not self._allocated:
            raise RuntimeError("Invoke called on model that is not ready: call allocate_tensors()")
        session, values = self._session(), self._values
        while self._variables:
            session.write_variable(self._index, *self._variables.popitem())
        try:
            outputs = session.run(self._index, tuple([values[i] for i in self.inputs]))
        except (ValueError, MemoryError) as error:
            raise RuntimeError(str(error)) from None
        assert outputs is not None
        values.update(zip(self.outputs, outputs, strict=True))
        for index in self.inputs:
            if self.tensors[index]._is_variable:
                values[index] = self._read(index)

    def _read(self, index: int) -> Array:
        with raising(ValueError):
            return self._session().read(self._index, index)

    def _storage(self, index: int) -> Array | None:
        """The array that stands for an input, output or variable."""
        tensor = self.info(index)
        if index in self._values:
            return self._values[index]
        if not (tensor._is_variable or index in self._shapes or index in self.outputs):
            return None
        if not self._allocated:
            raise ValueError(f"Tensor {index} is unallocated. Run allocate_tensors() first")
        arrays = self._variables if tensor._is_variable else self._values
        if index not in arrays:
            arrays[index] = self._read(index)
        return arrays[index]

    def get(self, index: int) -> Array:
        storage = self._storage(index)
        return self._read(index) if storage is None else storage.copy()

    def view(self, index: int) -> Array:
        storage = self._storage(index)
        if storage is None or self.tensors[index]._is_string:
            copy = self.get(index)
            copy.flags.writeable = False  # Writing to it would change nothing.
            return copy
        loan = _Loan(storage)
        self.loans.add(loan)
        return np.asarray(loan)

    def set(self, index: int, value: object) -> None:
        tensor, storage = self.info(index), self._storage(index)
        array = np.asarray(value)
        if tensor._is_string and array.dtype.kind in "OSU":
            array = encode_strings(array)
        if storage is None:
            cause = "It is not an input, output or variable"
        elif array.dtype.type is not storage.dtype.type and array.dtype != storage.dtype:
            expected = "STRING" if tensor._is_string else storage.dtype.name.upper()
            cause = f"Got value of type {array.dtype.name.upper()} but expected type {expected}"
        elif array.shape != storage.shape:
            cause = f"Dimension mismatch. Got {array.shape} but expected {storage.shape}"
        else:
            storage[...] = array
            return
        raise ValueError(f"Cannot set tensor: {cause} for input {index}, name: {tensor.name}")
