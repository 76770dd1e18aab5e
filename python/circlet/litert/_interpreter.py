"""The classes whose names, parameters and exception types are TFLite's."""

import enum
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circlet._options import Options
from circlet._source import ModelFile
from circlet._tensors import Array
from circlet.litert._engine import Engine
from circlet.litert._subgraph import Subgraph, raising

Details = dict[str, Any]
_STRINGS = np.dtype(object)


class OpResolverType(enum.Enum):
    """BUILTIN_REF runs on the `ref` back end, and the others on `cpu`."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate:
    """Cannot be made. Programs take the ValueError as the sign to go on without one."""

    def __init__(self, library: str, options: dict[str, Any] | None = None) -> None:
        raise ValueError(
            f"Failed to load delegate from {library}\n"
            "circlet does not load TFLite delegates; its accelerators are back ends"
        )


def load_delegate(library: str, options: dict[str, Any] | None = None) -> Delegate:
    return Delegate(library, options)


class Interpreter:
    """Runs a model. One thread at a time may use it."""

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        # The rest tune TFLite's delegates and its own memory, and change no result.
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        if not isinstance(experimental_op_resolver_type, OpResolverType):
            raise ValueError(f"Unrecognized op resolver type: {experimental_op_resolver_type!r}")
        if num_threads is not None and not (isinstance(num_threads, int) and num_threads >= 1):
            raise ValueError(f"num_threads is {num_threads!r}; expected an int of at least 1")
        if experimental_delegates:
            raise ValueError("circlet does not run TFLite delegates")
        source = os.fsdecode(model_path) if model_path else model_content
        if not source or (model_path and model_content):
            raise ValueError("Give either `model_path` or `model_content`")
        with raising(ValueError):
            self._model = ModelFile(source).native
        reference = experimental_op_resolver_type is OpResolverType.BUILTIN_REF
        options = Options(backends=("ref",) if reference else (), threads=num_threads or 1)
        self.experimental_compress_quantization_zero_points = (
            experimental_compress_quantization_zero_points
        )
        self._engine = Engine(self._model, options)
        # Without delegates, TFLite lets a program read intermediate tensors.
        no_delegates = experimental_op_resolver_type.value >= OpResolverType.BUILTIN_REF.value
        self._keeps_on_demand = no_delegates and not self._model.stateful()
        if experimental_preserve_all_tensors:
            self._engine.keep_all()
        elif no_delegates and not self._keeps_on_demand:
            self._engine.keep_last()
        self._main = Subgraph(self._engine, 0)
        self._subgraphs = {0: self._main}

    def _subgraph(self, index: int) -> Subgraph:
        if index not in self._subgraphs:
            if not 0 <= index < self.num_subgraphs():
                raise ValueError(f"Invalid subgraph {index}: the model has {self.num_subgraphs()}")
            self._subgraphs[index] = Subgraph(self._engine, index)
        return self._subgraphs[index]

    def _reveal(self, index: int) -> None:
        """Where an intermediate tensor was not kept, keeps it from now on and repeats the run."""
        main = self._main
        if not self._keeps_on_demand or index in main.outputs or not self._engine.hides(index):
            return
        if not main.has_run:
            raise ValueError(
                f"Tensor {index} can first be read only right after invoke(), unless the"
                " interpreter has experimental_preserve_all_tensors"
            )
        self._engine.keep(index)
        for subgraph in self._subgraphs.values():
            subgraph.follow_new_session()
        main.invoke()

    def allocate_tensors(self) -> None:
        """Plans for the inputs' shapes. It is needed at first, and after a resize."""
        self._main.require_no_views()
        self._main.allocate()

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        """With `strict`, only sizes that are -1 in the shape signature may change."""
        self._main.require_no_views()
        shape = np.array(tensor_size, np.int32)
        if shape.ndim != 1:
            raise ValueError(f"A shape has 1 dimension, but this one has {shape.ndim}")
        self._main.resize(input_index, tuple(shape.tolist()), strict)

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        """Copies `value`, whose type and shape must be the tensor's."""
        main = self._main
        storage = main.values.get(tensor_index)
        if (
            storage is not None
            and type(value) is np.ndarray
            and value.dtype is storage.dtype is not _STRINGS
            and value.shape == storage.shape
        ):
            storage[...] = value
            main.has_run = False
        else:
            main.set(tensor_index, value)

    def invoke(self) -> None:
        main = self._main
        if main.shortcut is None:
            main.require_no_views()
            return main.invoke()
        try:
            main.shortcut()
        except (ValueError, MemoryError) as error:
            raise RuntimeError(str(error)) from None
        main.has_run = True

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy. Intermediate tensors need a resolver without delegates, or to be preserved."""
        if subgraph_index == 0:
            storage = self._main.values.get(tensor_index)
            if storage is not None:
                return storage.copy()
            self._reveal(tensor_index)
        return self._subgraph(subgraph_index).get(tensor_index)

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives a view of the tensor. No view may be alive at the next run."""

        def view() -> Array:
            self._reveal(tensor_index)
            return self._main.view(tensor_index)

        return view

    def reset_all_variables(self) -> None:
        """Resets variable tensors, such as an LSTM's state. As in TFLite, resources are kept."""
        self._main.reset_variables()

    def num_subgraphs(self) -> int:
        return len(self._model.subgraphs())

    def get_input_details(self) -> list[Details]:
        return [self._main.details(index) for index in self._main.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._main.details(index) for index in self._main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        subgraph = self._subgraph(subgraph_index)
        return [subgraph.details(tensor.index) for tensor in subgraph.tensors]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {role: list(names) for role, names in signature.items()}
            for key, signature in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        """The key may be left out if the model has just one signature."""
        keys = list(self._model.signatures())
        if signature_key is None and len(keys) == 1:
            signature_key = keys[0]
        return SignatureRunner(self, signature_key)

    # These are private in TFLite as well, but many tools call them.
    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(sorted(inputs.items())), "outputs": dict(sorted(outputs.items()))}
            for key, (_, inputs, outputs) in self._model.signatures().items()
        }

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> Details:
        return self._subgraph(int(subgraph_index)).details(int(tensor_index))

    def _get_op_details(self, op_index: int) -> Details:
        nodes = self._engine.nodes
        if not 0 <= op_index < len(nodes):
            raise ValueError(f"Invalid node index {op_index}: the model has {len(nodes)}")

        def types(tensors: list[int]) -> list[type]:
            return [self._main.details(index)["dtype"] for index in tensors if index >= 0]

        name, inputs, outputs = nodes[op_index]
        return {
            "index": int(op_index),
            "op_name": name,
            "inputs": np.array(inputs, np.int32),
            "outputs": np.array(outputs, np.int32),
            "operand_types": types(inputs),
            "result_types": types(outputs),
        }

    def _get_ops_details(self) -> list[Details]:
        return [self._get_op_details(index) for index in range(len(self._engine.nodes))]


class InterpreterWithCustomOps(Interpreter):
    """Registerers add kernels to TFLite's own C++ resolver, so they are not called. The custom
    operators that circlet has run, and allocate_tensors names any other."""

    def __init__(
        self, custom_op_registerers: Sequence[object] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)


class SignatureRunner:
    """Runs one signature, resized to the arrays that it is given by name."""

    def __init__(self, interpreter: Interpreter, signature_key: str | None) -> None:
        signatures = interpreter._model.signatures()
        if signature_key is None or signature_key not in signatures:
            raise ValueError(
                f"Invalid signature_key {signature_key!r}: the model has {list(signatures)}"
            )
        self._signature_key = signature_key
        self._subgraph_index = signatures[signature_key][0]
        self._subgraph = interpreter._subgraph(self._subgraph_index)
        names = interpreter._get_full_signature_list()[signature_key]
        self._inputs, self._outputs = names["inputs"], names["outputs"]

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, Array]:
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"The signature takes {list(self._inputs)}, but got {list(inputs)}")
        subgraph = self._subgraph
        for name, value in inputs.items():
            subgraph.resize(self._inputs[name], np.shape(value), strict=False)
        subgraph.allocate()
        for name, value in inputs.items():
            subgraph.set(self._inputs[name], value)
        subgraph.invoke()
        return {name: subgraph.get(index) for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return {name: self._subgraph.details(index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, Details]:
        return {name: self._subgraph.details(index) for name, index in self._outputs.items()}
