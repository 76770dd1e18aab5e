"""Builds one seeded model together with its inputs.

A kind is a NumPy type's name, "string", or for a quantized type "qint8", "quint8" or "qint16".
"""

import zlib
from contextlib import contextmanager
from dataclasses import dataclass, replace

import flatbuffer
import numpy as np
from flatbuffer import record

WORDS = [b"", b"a", b"ab", b"ba", b"cat", "café".encode(), b"two words"]


@dataclass(frozen=True)
class Type:
    dtype: str
    scale: float | list[float] | None = None
    zero_point: int = 0
    axis: int = 0

    def quantization(self):
        if self.scale is None:
            return None
        scales = np.atleast_1d(self.scale).tolist()
        return record(
            "QuantizationParameters",
            scale=scales,
            zero_point=[self.zero_point] * len(scales),
            quantized_dimension=self.axis,
        )


FLOAT = Type("float32")
BOOL = Type("bool")
INT32 = Type("int32")


@dataclass(frozen=True)
class Tensor:
    index: int
    type: Type


class Model:
    def __init__(self, name):
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.inputs = []  # Arrays, for the subgraph that is run.
        self.signature = None  # The one to run, if not the first subgraph.
        self.runs = 1  # With more, the inputs are stepped along their first axis.
        self.standard_kernels = False  # Where the reference set lacks an operator or is wrong.
        self.input_rounding = (
            0  # What quantizing a float input in another way can add to an output.
        )
        self._file = record("Model", version=3, operator_codes=[], subgraphs=[], signature_defs=[])
        self._file.buffers = [record("Buffer")]
        self._graph = self._new_subgraph()

    # Random choices

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def int(self, lowest, highest):
        return int(self.rng.integers(lowest, highest + 1))

    def ints(self, count, lowest, highest):
        return [self.int(lowest, highest) for _ in range(count)]

    def flag(self):
        return self.pick(False, True)

    def activation(self):
        """NONE, RELU, RELU_N1_TO_1 or RELU6."""
        return self.pick(0, 0, 1, 2, 3)

    def shape(self, least_rank=1, most_rank=4):
        """Small, but for a last axis that may span several vectors."""
        dims = self.ints(self.int(least_rank, most_rank), 1, 4)
        return dims[:-1] + [self.pick(1, 3, 8, 17, 70)] if dims else []

    def broadcastable(self, shape):
        dims = [self.pick(dim, dim, 1) for dim in shape]
        return dims[self.pick(0, 0, self.int(0, len(dims))) :]

    def type(self, kind, reach=4.0):
        """If quantized, its values span about [-reach, reach]."""
        if not kind.startswith("q"):
            return Type(kind)
        limits = np.iinfo(kind[1:])
        scale = float(np.float32(reach * self.rng.uniform(0.7, 1.4) * 2.0 ** (1 - limits.bits)))
        middle = (limits.min + limits.max + 1) // 2
        return Type(kind[1:], scale, 0 if limits.bits == 16 else middle + self.int(-40, 40))

    def values(self, type_, shape, lowest=None, highest=None):
        """Stored values: by default floats in [-4, 4], and all of a narrow integer type."""
        if type_.dtype == "string":
            return self.rng.choice(WORDS, shape)
        dtype = np.dtype(type_.dtype)
        if dtype.kind == "b":
            return self.rng.random(shape) < 0.5
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            if lowest is None:
                lowest, highest = (limits.min, limits.max) if limits.bits <= 16 else (-999, 999)
            return self.rng.integers(max(lowest, limits.min), highest, shape, dtype, endpoint=True)
        lowest, highest = (-4, 4) if lowest is None else (lowest, highest)
        real, imaginary = self.rng.uniform(lowest, highest, [2, *shape])
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real, dtype)

    # Tensors

    def tensor(self, type_, shape=None, **fields):
        """Without a shape, the runtime has to infer it."""
        index = len(self._graph.tensors)
        self._graph.tensors.append(
            record(
                "Tensor",
                name=f"t{index}",
                type=flatbuffer.tensor_type(type_.dtype),
                shape=list(shape or []),
                has_rank=shape is not None,
                quantization=type_.quantization(),
                **fields,
            )
        )
        return Tensor(index, type_)

    def parameter(self, type_, shape):
        """An input of the current subgraph, for which no value is supplied."""
        tensor = self.tensor(type_, shape)
        self._graph.inputs.append(tensor.index)
        return tensor

    def given(self, type_, values):
        """An input with these values."""
        array = _array(type_, values)
        self.inputs.append(array)
        return self.parameter(type_, array.shape[1:] if self.runs > 1 else array.shape)

    def input(self, type_, shape, *bounds):
        steps = [self.runs] if self.runs > 1 else []
        return self.given(type_, self.values(type_, steps + list(shape), *bounds))

    def constant(self, values, type_=INT32):
        array = _array(type_, values)
        return self.packed(type_, array.shape, flatbuffer.tensor_bytes(array))

    def packed(self, type_, shape, data):
        self._file.buffers.append(record("Buffer", data=np.frombuffer(data, np.uint8)))
        return self.tensor(type_, shape, buffer=len(self._file.buffers) - 1)

    def weights(self, type_, shape, *bounds):
        return self.constant(self.values(type_, shape, *bounds), type_)

    def operand(self, values, type_=INT32):
        """A constant or an input, at random."""
        return self.constant(values, type_) if self.flag() else self.given(type_, values)

    def variable(self, type_, shape):
        return self.tensor(type_, shape, is_variable=True)

    # Nodes

    def node(self, op, inputs, outputs, **options):
        """None stands for an absent input."""
        self._file.operatorCodes.append(flatbuffer.operator_code(op))
        self._graph.operators.append(
            record(
                "Operator",
                opcode_index=len(self._file.operatorCodes) - 1,
                inputs=[-1 if tensor is None else tensor.index for tensor in inputs],
                outputs=[tensor.index for tensor in outputs],
                **flatbuffer.option_fields(op, options),
            )
        )
        return outputs

    def add(self, op, inputs, type_=None, shape=None, **options):
        """A node with one output, by default of its first input's type."""
        return self.node(op, inputs, [self.tensor(type_ or inputs[0].type, shape)], **options)[0]

    def output(self, *tensors):
        self._graph.outputs += [tensor.index for tensor in tensors]

    def result(self, *arguments, **options):
        """Adds a node whose output is the subgraph's."""
        self.output(self.add(*arguments, **options))

    def results(self, op, inputs, types, **options):
        self.output(*self.node(op, inputs, [self.tensor(type_) for type_ in types], **options))

    # Subgraphs

    def _new_subgraph(self):
        graph = record("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self._file.subgraphs.append(graph)
        return graph

    @contextmanager
    def subgraph(self):
        """Within it, calls build a further subgraph, whose index it gives."""
        outer, self._graph = self._graph, self._new_subgraph()
        yield len(self._file.subgraphs) - 1
        self._graph = outer

    def sign(self, key):
        """Gives the current subgraph a signature, whose aliases sort in the subgraph's order."""

        def aliases(prefix, indices):
            return [
                record("TensorMap", name=f"{prefix}{i}", tensor_index=index)
                for i, index in enumerate(indices)
            ]

        self._file.signatureDefs.append(
            record(
                "SignatureDef",
                signature_key=key,
                subgraph_index=self._file.subgraphs.index(self._graph),
                inputs=aliases("in", self._graph.inputs),
                outputs=aliases("out", self._graph.outputs),
            )
        )

    def serialize(self):
        return flatbuffer.serialize(self._file)


def _array(type_, values):
    return np.asarray(values, "S" if type_.dtype == "string" else type_.dtype)


def with_grid(type_, scale, above_lowest):
    """`type_` with the quantization that an operator prescribes. Other types stay as they are."""
    if type_.scale is None:
        return type_
    return replace(type_, scale=scale, zero_point=np.iinfo(type_.dtype).min + above_lowest)
