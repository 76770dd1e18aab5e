"""A subgraph's tensors as TFLite shows them: memory that the caller fills, runs and reads."""

import functools
import operator
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from circlet._tensors import Array, Shape, TensorInfo, encode_strings
from circlet.litert._engine import Engine


@contextmanager
def raising(kind: type[Exception]) -> Iterator[None]:
    """TFLite's exception types follow from the call, where circlet's follow from the cause."""
    try:
        yield
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        raise kind(str(error)) from None


def check_resize(tensor: TensorInfo, shape: Shape, strict: bool) -> None:
    refusal = f"Cannot resize tensor {tensor.index} '{tensor.name}' to {list(shape)}"
    if min(shape, default=0) < 0:
        raise RuntimeError(f"{refusal}: a size is negative")
    if strict and not allows(tensor, shape):
        allowed = list(tensor.shape_signature)
        raise RuntimeError(f"{refusal}: strict allows only the -1 in {allowed} to change")


def allows(tensor: TensorInfo, shape: Shape) -> bool:
    """Whether `shape` differs from the model's only in the sizes that it leaves open."""
    allowed = tensor.shape_signature
    return len(shape) == len(allowed) and all(
        limit in (-1, size) for size, limit in zip(shape, allowed, strict=True)
    )


class Subgraph:
    """Inputs and outputs are arrays kept here, which the session is pinned to, so a view of one can
    never dangle. Variables are the session's; one that the caller may have changed is written back
    before the next run."""

    def __init__(self, engine: Engine, index: int) -> None:
        count, self.inputs, self.outputs = engine.model.subgraphs()[index]
        self.tensors = [TensorInfo(*engine.model.tensor(index, i)) for i in range(count)]
        self.values: dict[int, Array] = {}
        # The whole of the next run, if it needs none of `invoke`'s checks and copies.
        self.shortcut: Callable[[], None] | None = None
        self.has_run = False  # On the values that the inputs now have.
        self._index = index
        self._engine = engine
        self._shapes = {i: self.tensors[i].shape for i in self.inputs}
        self._asked_shapes: dict[int, Shape] = {}  # Of other tensors, until they are planned.
        self._sized_by_run: list[int] = []
        self._needs_copies = False
        self._views: list[weakref.ref[Array]] = []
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
        if index in self._asked_shapes:
            return self._asked_shapes[index]
        if index in self.values:
            return tuple(self.values[index].shape)
        if self._allocated:
            with suppress(ValueError):  # A tensor that is not kept has only its declared shape.
                return self._engine.session.shape(self._index, index)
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
        if self._shapes.get(index) == shape:
            return
        with raising(RuntimeError):
            tensor = self.info(index)
        if shape == self.shape(index):
            return
        check_resize(tensor, shape, strict)
        # Scripts resize outputs too. As in TFLite, planning then gives them their real shapes.
        (self._shapes if index in self._shapes else self._asked_shapes)[index] = shape
        self.values.pop(index, None)
        self._allocated = False
        self.shortcut = None

    def allocate(self) -> None:
        if self._allocated:
            return
        self._plan()
        self.has_run = False
        if not self._initial_variables:
            self._initial_variables = {
                tensor.index: self._read(tensor.index)
                for tensor in self.tensors
                if tensor._is_variable and tensor.index not in self._shapes
            }
        self.reset_variables()
        self._allocated = True

    def follow_new_session(self) -> None:
        if self._allocated:
            self._plan()

    def _plan(self) -> None:
        self.shortcut = None
        self._asked_shapes.clear()
        with raising(RuntimeError):
            session = self._engine.session
            shapes = session.resize(self._index, [self._shapes[i] for i in self.inputs])
            old = self.values
            self.values = {i: old[i] if i in old else self._new_input(i) for i in self.inputs}
            self._sized_by_run = []
            for index, shape in zip(self.outputs, shapes, strict=True):
                tensor = self.tensors[index]
                if index in self.values or tensor._is_variable:
                    continue
                if shape is None:
                    self._sized_by_run.append(index)
                elif index in old and old[index].shape == shape:
                    self.values[index] = old[index]
                else:
                    self.values[index] = np.zeros(shape, tensor.dtype)
            self._pin()
        inputs = [self.tensors[index] for index in self.inputs]
        self._needs_copies = any(tensor._is_string or tensor._is_variable for tensor in inputs)

    def _new_input(self, index: int) -> Array:
        tensor = self.tensors[index]
        if tensor._is_string or tensor._is_variable:
            return self._read(index)
        return np.zeros(self._shapes[index], tensor.dtype)

    def _pin(self) -> None:
        inputs = tuple(self.values[index] for index in self.inputs)
        unpinned = {*self.inputs, *self._sized_by_run}
        outputs = tuple(None if i in unpinned else self.values.get(i) for i in self.outputs)
        self._engine.session.pin(self._index, inputs, outputs)

    def reset_variables(self) -> None:
        self.shortcut = None
        self._variables = {i: value.copy() for i, value in self._initial_variables.items()}
        for index in self.inputs:
            tensor = self.tensors[index]
            if tensor._is_variable and index in self.values:
                self.values[index].fill(tensor.zero_points[0] if tensor.zero_points else 0)

    def require_no_views(self) -> None:
        for view in self._views:
            if view() is not None:
                raise RuntimeError(
                    "There is at least 1 reference to internal data: an array from tensor(), or a"
                    " slice of one, is still alive. Keep the function that tensor() returns instead"
                )
        self._views.clear()

    def invoke(self) -> None:
        if not self._allocated:
            raise RuntimeError("Invoke called on model that is not ready: call allocate_tensors()")
        session = self._engine.session
        while self._variables:
            session.write_variable(self._index, *self._variables.popitem())
        for index in self._sized_by_run:
            self.values.pop(index, None)
        try:
            if self._needs_copies:
                self._pin()
            session.run_pinned(self._index)
        except (ValueError, MemoryError) as error:
            raise RuntimeError(str(error)) from None
        self.has_run = True
        if self._needs_copies:
            for index in self.inputs:
                if self.tensors[index]._is_variable:
                    self.values[index] = self._read(index)
        elif not self._views:
            self.shortcut = functools.partial(session.run_pinned, self._index)

    def _read(self, index: int) -> Array:
        with raising(ValueError):
            return self._engine.session.read(self._index, index)

    def _storage(self, index: int) -> Array | None:
        """The array that stands for an input, output or variable."""
        tensor = self.info(index)
        if index in self.values:
            return self.values[index]
        if not (tensor._is_variable or index in self._shapes or index in self.outputs):
            return None
        if not self._allocated:
            raise ValueError(f"Tensor {index} is unallocated. Run allocate_tensors() first")
        self.shortcut = None  # The next run must write this array back, or drop it.
        arrays = self._variables if tensor._is_variable else self.values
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
        # Coming through the buffer protocol makes this array, not `storage`, its slices' base.
        view = np.asarray(storage.data)
        while self._views and self._views[-1]() is None:
            self._views.pop()
        self._views.append(weakref.ref(view))
        self.shortcut = None
        self.has_run &= index not in self._shapes
        return view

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
            self.has_run = False
            return
        raise ValueError(f"Cannot set tensor: {cause} for input {index}, name: {tensor.name}")
