"""`ai_edge_litert.compiled_model`, with its buffers and options, running on circlet."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from circlet import _native
from circlet._source import ModelFile, Source
from circlet._tensors import Shape, TensorInfo
from circlet.litert._compile_options import (
    CpuKernelMode,
    CpuOptions,
    Environment,
    EnvironmentOptions,
    GpuOptions,
    HardwareAccelerator,
    IntelOpenVinoOptions,
    Options,
    QualcommOptions,
)
from circlet.litert._subgraph import allows, check_resize, raising
from circlet.litert._tensor_buffer import TensorBuffer

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "IntelOpenVinoOptions",
    "Options",
    "QualcommOptions",
    "TensorBuffer",
]

_DEFAULT_KEY = "<placeholder signature>"
_HOST_MEMORY = 1  # Among LiteRT's types of buffer.
_INPUTS, _OUTPUTS = "inputs", "outputs"


class _Entry:
    """A subgraph's present shapes, and the buffers that the session is pinned to."""

    def __init__(self, model: _native.Model, session: _native.Session, subgraph: int) -> None:
        _, inputs, outputs = model.subgraphs()[subgraph]
        self.session, self.subgraph = session, subgraph
        self.tensors = {
            role: [TensorInfo(*model.tensor(subgraph, index)) for index in indices]
            for role, indices in ((_INPUTS, inputs), (_OUTPUTS, outputs))
        }
        self.inputs: Sequence[TensorBuffer] | None = None
        self.outputs: Sequence[TensorBuffer] | None = None
        self._input_shapes = [tensor.shape for tensor in self.tensors[_INPUTS]]
        self._output_shapes: list[Shape | None] | None = None  # None where only a run tells.

    def resize(self, index: int, shape: Shape) -> None:
        if shape != self._input_shapes[index]:
            self._input_shapes[index] = shape
            self.inputs = self._output_shapes = None

    def _plan(self) -> list[Shape | None]:
        if self._output_shapes is None:
            with raising(RuntimeError):
                self._output_shapes = self.session.resize(self.subgraph, self._input_shapes)
        return self._output_shapes

    def shape(self, role: str, index: int) -> Shape:
        if role == _INPUTS:
            return self._input_shapes[index]
        planned = self._plan()[index]
        if planned is None:
            return self.session.shape(self.subgraph, self.tensors[role][index].index)
        return planned

    def pin(self, inputs: Sequence[TensorBuffer], outputs: Sequence[TensorBuffer]) -> None:
        self.inputs = None
        for role, buffers in ((_INPUTS, inputs), (_OUTPUTS, outputs)):
            if len(buffers) != len(self.tensors[role]):
                raise RuntimeError(
                    f"There are {len(self.tensors[role])} {role}, not {len(buffers)}"
                )
        for index, tensor in enumerate(self.tensors[_INPUTS]):
            if -1 in tensor.shape_signature and allows(tensor, inputs[index]._shape):
                self.resize(index, inputs[index]._shape)
        arrays = [
            tuple(
                buffer._as_tensor(shape, tensor.dtype)
                for buffer, shape, tensor in zip(buffers, shapes, self.tensors[role], strict=True)
            )
            for role, buffers, shapes in (
                (_INPUTS, inputs, self._input_shapes),
                (_OUTPUTS, outputs, self._plan()),
            )
        ]
        if not all(array.flags.writeable for array in arrays[1]):
            raise RuntimeError("An output's buffer is read-only")
        self.session.pin(self.subgraph, *arrays)
        self.inputs, self.outputs = list(inputs), list(outputs)


@dataclass
class _Signature:
    key: str
    entry: _Entry
    names: dict[str, list[str]]  # By role, in the subgraph's order.

    def position(self, role: str, name: str) -> int:
        if name not in self.names[role]:
            raise RuntimeError(f"{name!r} is not among the {role}: {self.names[role]}")
        return self.names[role].index(name)

    def details(self, role: str) -> dict[str, Any]:
        return {
            name: {
                "name": tensor.name,
                "index": tensor.index,
                "dtype": tensor.dtype.name,
                "shape": list(self.entry.shape(role, position)),
            }
            for position, (name, tensor) in enumerate(
                zip(self.names[role], self.entry.tensors[role], strict=True)
            )
        }

    def tensor(self, role: str, index: int) -> TensorInfo:
        tensors = self.entry.tensors[role]
        if not 0 <= index < len(tensors):
            raise RuntimeError(f"Invalid index {index}: there are {len(tensors)} {role}")
        return tensors[index]

    def requirements(self, role: str, index: int) -> dict[str, Any]:
        size = self.tensor(role, index).dtype.itemsize * math.prod(self.entry.shape(role, index))
        return {"buffer_size": size, "supported_types": [_HOST_MEMORY]}

    def buffer(self, role: str, index: int) -> TensorBuffer:
        tensor = self.tensor(role, index)
        if tensor.dtype.hasobject:
            raise RuntimeError(f"A buffer cannot hold '{tensor.name}': use an Interpreter")
        return TensorBuffer(np.zeros(self.entry.shape(role, index), tensor.dtype))

    def buffers(self, role: str) -> list[TensorBuffer]:
        return [self.buffer(role, index) for index in range(len(self.names[role]))]


class CompiledModel:
    """Runs a model's signatures on buffers. One thread at a time may use it."""

    def __init__(
        self,
        source: Source,
        hardware_accel: HardwareAccelerator | None,
        environment: Environment | None,
        options: Options | None,
    ) -> None:
        if options is not None and hardware_accel is not None:
            raise ValueError("Give either `options` or `hardware_accel`")
        options = options or Options(hardware_accel or HardwareAccelerator.CPU)
        self.environment = environment or Environment()
        self._may_use_cpu = bool(options.hardware_accelerators & HardwareAccelerator.CPU)
        settings = options._translate()
        with raising(RuntimeError):
            model = ModelFile(source).native
            session = settings.new_session(settings.compile(model))
            signatures = model.signatures() or {_DEFAULT_KEY: (0, {}, {})}
            entries = {index: _Entry(model, session, index) for index, _, _ in signatures.values()}
        self._signatures: dict[int, _Signature] = {}
        for key, (subgraph, inputs, outputs) in signatures.items():
            names = {}
            for role, aliases in ((_INPUTS, inputs), (_OUTPUTS, outputs)):
                by_tensor = {index: name for name, index in aliases.items()}
                tensors = entries[subgraph].tensors[role]
                names[role] = [by_tensor.get(tensor.index, tensor.name) for tensor in tensors]
            self._signatures[len(self._signatures)] = _Signature(key, entries[subgraph], names)
        self._indices = {key: index for index, key in enumerate(signatures)}

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> "CompiledModel":
        return cls(os.fsdecode(model_path), hardware_accel, environment, options)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> "CompiledModel":
        return cls(bytes(model_data), hardware_accel, environment, options)

    def close(self) -> None:
        self._signatures, self._indices = {}, {}

    def __enter__(self) -> "CompiledModel":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _at(self, index: int) -> _Signature:
        if index not in self._signatures:
            raise RuntimeError(f"Invalid signature {index}: the model has {len(self._signatures)}")
        return self._signatures[index]

    def _named(self, key: str) -> _Signature:
        if key not in self._indices:
            raise RuntimeError(f"Signature not found: {key!r}; the model has {list(self._indices)}")
        return self._signatures[self._indices[key]]

    def get_num_signatures(self) -> int:
        return len(self._signatures)

    def get_signature_index(self, key: str) -> int:
        """-1 if there is none."""
        return self._indices.get(key, -1)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            signature.key: {role: list(names) for role, names in signature.names.items()}
            for signature in self._signatures.values()
        }

    def get_signature_by_index(self, index: int) -> dict[str, Any]:
        key = self._at(index).key
        return {"key": key, **self.get_signature_list()[key]}

    def get_input_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return self._named(signature_key).details(_INPUTS)

    def get_output_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return self._named(signature_key).details(_OUTPUTS)

    def get_input_buffer_requirements(
        self, input_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return self._at(signature_index).requirements(_INPUTS, input_index)

    def get_output_buffer_requirements(
        self, output_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return self._at(signature_index).requirements(_OUTPUTS, output_index)

    def is_fully_accelerated(self) -> bool:
        """Whether every operator runs on one of the accelerators that were asked for."""
        entries = [signature.entry for signature in self._signatures.values()]
        return self._may_use_cpu or all(
            set(entry.session.backends(entry.subgraph)) <= {"opencl"} for entry in entries
        )

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return self._at(signature_index).buffers(_INPUTS)

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return self._at(signature_index).buffers(_OUTPUTS)

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        signature = self._named(signature_key)
        return signature.buffer(_INPUTS, signature.position(_INPUTS, input_name))

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        signature = self._named(signature_key)
        return signature.buffer(_OUTPUTS, signature.position(_OUTPUTS, output_name))

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        """With `strict`, only sizes that the model leaves open may change."""
        signature, shape = self._at(signature_index), tuple(int(size) for size in dims)
        check_resize(signature.tensor(_INPUTS, input_index), shape, strict)
        signature.entry.resize(input_index, shape)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        with raising(ValueError):
            position = self._named(signature_key).position(_INPUTS, input_name)
        self.resize_input_tensor(position, dims, self._indices[signature_key], strict)

    def run_by_index(
        self,
        signature_index: int,
        input_buffers: Sequence[TensorBuffer],
        output_buffers: Sequence[TensorBuffer],
    ) -> None:
        """A buffer that is both an input and an output is updated in place."""
        entry = (self._signatures.get(signature_index) or self._at(signature_index)).entry
        if input_buffers != entry.inputs or output_buffers != entry.outputs:
            entry.pin(input_buffers, output_buffers)
        try:
            entry.session.run_pinned(entry.subgraph)
        except (ValueError, MemoryError) as error:
            raise RuntimeError(str(error)) from None

    def run_by_name(
        self,
        signature_key: str,
        input_map: Mapping[str, TensorBuffer],
        output_map: Mapping[str, TensorBuffer],
    ) -> None:
        names = self._named(signature_key).names
        try:
            inputs = [input_map[name] for name in names[_INPUTS]]
            outputs = [output_map[name] for name in names[_OUTPUTS]]
        except KeyError as missing:
            raise RuntimeError(f"There is no buffer for {missing}") from None
        self.run_by_index(self._indices[signature_key], inputs, outputs)
