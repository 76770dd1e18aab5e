"""Custom operators written in Python. native/custom_op.cc calls `_infer` and `_run`."""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from circlet._tensors import Array, Shape


def _takes_options(function: Callable[..., object]) -> bool:
    try:
        return "options" in inspect.signature(function).parameters
    except ValueError:  # Functions written in C need not tell.
        return False


class CustomOp:
    """A function from input arrays to an output array, or to a tuple of them.

    If it has a parameter named `options`, that gets the node's `custom_options` as bytes.
    `output_shapes` takes the inputs' shapes and returns a list of the outputs'. Without it, they
    are the ones that the model declares. An absent input, and its shape, are None.
    """

    def __init__(
        self,
        function: Callable[..., object],
        output_shapes: Callable[..., Sequence[Sequence[int]]] | None = None,
    ) -> None:
        self._function = function
        self._output_shapes = output_shapes
        self._takes_options = _takes_options(function)

    def _infer(self, inputs: list[Shape | None], declared: list[Shape]) -> list[Shape]:
        if self._output_shapes is None:
            return declared
        shapes = self._output_shapes(*inputs)
        if len(shapes) != len(declared) or any(np.ndim(shape) != 1 for shape in shapes):
            raise ValueError(f"output_shapes must list {len(declared)} shapes, but gave {shapes}")
        return [tuple(map(operator.index, shape)) for shape in shapes]

    def _run(
        self,
        inputs: list[Array | None],
        options: bytes,
        expected: list[tuple[np.dtype[Any], Shape]],
    ) -> list[Array]:
        keywords = {"options": options} if self._takes_options else {}
        returned = self._function(*inputs, **keywords)
        if returned is None:
            returned = ()
        results = returned if isinstance(returned, tuple) else (returned,)
        if len(results) != len(expected):
            raise ValueError(f"the node has {len(expected)} outputs, but got {len(results)}")
        arrays = []
        for i, (result, (dtype, shape)) in enumerate(zip(results, expected, strict=True)):
            array = np.asarray(result).astype(dtype, order="C", casting="same_kind", copy=False)
            if array.shape != shape:
                raise ValueError(
                    f"output {i} has the shape {array.shape}, but {shape} was expected;"
                    " CustomOp's output_shapes says what to expect"
                )
            arrays.append(array)
        return arrays
