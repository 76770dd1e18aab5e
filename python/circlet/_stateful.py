"""A model whose outputs go back into its inputs, in place."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from circlet._outputs import Outputs, outputs_named
from circlet._tensors import Array, TensorInfo, position_of

if TYPE_CHECKING:
    from circlet._model import Model


class Stateful:
    """What `Model.tie` returns: the model, without the tied inputs and outputs.

    `state` holds their arrays, by the input's name. Each call updates those in place.
    """

    def __init__(
        self, model: "Model", ties: Mapping[str | int, str | int], state: Mapping[str, Array]
    ) -> None:
        self._model = model
        self._ties = {
            position_of(output, model.outputs, "output"): position_of(input, model.inputs, "input")
            for output, input in ties.items()
        }
        tied = {position: model.inputs[position] for position in self._ties.values()}
        if len(tied) != len(ties):
            raise ValueError("an input or an output is tied twice")
        self.state: dict[str, Array] = {
            tensor.name: state[tensor.name]
            if tensor.name in state
            else np.zeros(tensor.shape, tensor.dtype)
            for tensor in tied.values()
        }
        self._tied = {position: tensor.name for position, tensor in tied.items()}
        self._free_inputs = [i for i in range(len(model.inputs)) if i not in tied]
        self._free_outputs = [i for i in range(len(model.outputs)) if i not in self._ties]
        self.inputs: tuple[TensorInfo, ...] = tuple(model.inputs[i] for i in self._free_inputs)
        self.outputs: tuple[TensorInfo, ...] = tuple(model.outputs[i] for i in self._free_outputs)
        self._make_outputs = outputs_named(tuple(tensor.name for tensor in self.outputs))

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Outputs:
        by_key: dict[str | int, ArrayLike] = dict(enumerate(inputs))
        by_key.update(named)
        return self.run(by_key)

    def run(
        self,
        inputs: Mapping[str | int, ArrayLike],
        outputs: Mapping[str | int, Array] | None = None,
    ) -> Outputs:
        """As `Model.run`."""
        given: dict[str | int, ArrayLike] = {
            self._free_inputs[position_of(key, self.inputs, "input")]: value
            for key, value in inputs.items()
        }
        if not len(inputs) == len(given) == len(self.inputs):
            names = [tensor.name for tensor in self.inputs]
            raise TypeError(f"the model takes {names}, but {list(inputs)} were given")
        targets: dict[str | int, Array] = {
            self._free_outputs[position_of(key, self.outputs, "output")]: array
            for key, array in (outputs or {}).items()
        }
        for output, input in self._ties.items():
            given[input] = targets[output] = self.state[self._tied[input]]
        results = tuple(self._model.run(given, targets))
        return self._make_outputs(results[i] for i in self._free_outputs)

    def reset(self) -> None:
        """Zeroes the arrays in `state`, and resets the model."""
        for array in self.state.values():
            array.fill(0)
        self._model.reset()
