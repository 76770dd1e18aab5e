"""Writes small model files. Slots are those of src/formats/tflite/model.fbs."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np

TYPE_CODES = {
    "float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "string": 5, "bool": 6,
    "int16": 7, "complex64": 8, "int8": 9, "float64": 10, "resource": 13, "int4": 17,
}  # fmt: skip
ADD, RELU, CUSTOM, GATHER, SUB, NEG, WHILE = 0, 19, 32, 36, 41, 59, 119
VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE, CALL_ONCE = 142, 143, 144, 129
CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, LESS, BATCH_MATMUL = 3, 4, 9, 58, 126
MUL, RESHAPE = 18, 22
CONV_2D_OPTIONS, DEPTHWISE_CONV_2D_OPTIONS, WHILE_OPTIONS, CALL_ONCE_OPTIONS = 1, 2, 93, 103

HOSTILE_NAMES = [
    '</script><img src=x onerror="document.title=1"><!--<script>',
    '"\\\n\x1b[31m{} &amp; PROFILE_JSON \u2028',
]


@dataclass
class Tensor:
    name: str
    shape: list
    dtype: str = "float32"
    data: object = None
    quantization: tuple = None  # Scale and zero point.
    shape_signature: list = None
    is_variable: bool = False
    blocks: tuple = None  # For int4: the index of the tensor of scales, and the size of a block.


@dataclass
class Node:
    code: object  # A built-in's number, or a custom operator's name.
    inputs: list
    outputs: list
    options: tuple = (0, [])  # The table's kind, and its int32 fields.
    custom_options: bytes = b""


@dataclass
class Subgraph:
    tensors: list
    inputs: list
    outputs: list
    nodes: list = field(default_factory=list)


class _Writer:
    """A table is a dict by slot. Its values: NumPy scalars and arrays, text, tables, lists."""

    def __init__(self):
        self.builder = flatbuffers.Builder()

    def write(self, value):
        builder = self.builder
        if isinstance(value, str | bytes):
            return builder.CreateString(value)
        if isinstance(value, np.ndarray):
            return builder.CreateNumpyVector(value)
        if isinstance(value, dict):
            return self._table({slot: item for slot, item in value.items() if item is not None})
        offsets = [self.write(item) for item in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def _table(self, fields):
        builder = self.builder
        scalars = {slot: item for slot, item in fields.items() if isinstance(item, np.generic)}
        offsets = {slot: self.write(item) for slot, item in fields.items() if slot not in scalars}
        builder.StartObject(max(fields, default=-1) + 1)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, item in scalars.items():
            getattr(builder, f"Prepend{item.dtype.name.capitalize()}Slot")(slot, item.item(), 0)
        return builder.EndObject()


def _ints(values):
    return None if values is None else np.array(values, np.int32)


def _tensor(tensor, buffers):
    table = {0: _ints(tensor.shape), 1: np.int8(TYPE_CODES[tensor.dtype]), 3: tensor.name}
    table[5] = np.uint8(tensor.is_variable)
    table[7] = _ints(tensor.shape_signature)
    if tensor.data is not None:
        table[2] = np.uint32(len(buffers))
        dtype = "uint8" if tensor.dtype == "int4" else tensor.dtype
        buffers.append({0: np.array(tensor.data, dtype).ravel().view(np.uint8)})
    if tensor.quantization:
        scale, zero_point = tensor.quantization
        table[4] = {2: np.array([scale], np.float32), 3: np.array([zero_point], np.int64)}
    if tensor.blocks:
        scales, size = map(np.int32, tensor.blocks)
        table[4] = {4: np.uint8(2), 5: {0: scales, 1: np.int32(-1), 2: size}}
    return table


def _node(node, codes):
    custom = isinstance(node.code, str)
    number = CUSTOM if custom else node.code
    codes.append(
        {0: np.int8(min(number, 127)), 1: node.code if custom else None, 3: np.int32(number)}
    )
    kind, fields = node.options
    options = {slot: np.int32(value) for slot, value in enumerate(fields)}
    code = np.uint32(len(codes) - 1)
    table = {0: code, 1: _ints(node.inputs), 2: _ints(node.outputs), 3: np.uint8(kind), 4: options}
    return table | {
        5: np.frombuffer(node.custom_options, np.uint8) if node.custom_options else None
    }


def _signature(key, index, subgraph, by_name):
    def aliases(prefix, tensors):
        return [
            {0: subgraph.tensors[tensor].name if by_name else f"{prefix}{i}", 1: np.uint32(tensor)}
            for i, tensor in enumerate(tensors)
        ]

    inputs, outputs = aliases("in", subgraph.inputs), aliases("out", subgraph.outputs)
    return {0: inputs, 1: outputs, 2: key, 4: np.uint32(index)}


def flatbuffer(root, identifier):
    writer = _Writer()
    writer.builder.Finish(writer.write(root), identifier)
    return bytes(writer.builder.Output())


def encode(*subgraphs, signatures=(), identifier=b"TFL3", metadata=None, by_name=False):
    """`signatures` name the subgraphs in order; their aliases are in0, in1... and out0...,
    or `by_name` their tensors' names."""
    buffers, codes = [{}], []
    tables = [
        {
            0: [_tensor(tensor, buffers) for tensor in subgraph.tensors],
            1: _ints(subgraph.inputs),
            2: _ints(subgraph.outputs),
            3: [_node(node, codes) for node in subgraph.nodes],
        }
        for subgraph in subgraphs
    ]
    entries = [_signature(key, i, subgraphs[i], by_name) for i, key in enumerate(signatures)]
    root = {0: np.uint32(3), 1: codes, 2: tables, 4: buffers, 7: entries}
    if metadata is not None:
        root[6] = [{0: "TFLITE_METADATA", 1: np.uint32(len(buffers))}]
        buffers.append({0: np.frombuffer(metadata, np.uint8)})
    return flatbuffer(root, identifier)


def identity(shape, dtype="float32", **fields):
    """No operator: the output shows what the input was given."""
    return Subgraph([Tensor("x", shape, dtype, **fields)], [0], [0])


def unary(code, shape=(2,)):
    return Subgraph([Tensor("x", shape), Tensor("y", shape)], [0], [1], [Node(code, [0], [1])])


def flattener():
    """Puts a whole batch in one row."""
    tensors = [Tensor("x", [1, 4]), Tensor("y", [1, 4]), Tensor("shape", [2], "int32", [1, -1])]
    return Subgraph(tensors, [0], [1], [Node(RESHAPE, [0, 2], [1])])


def fan_out(count):
    """One tensor that `count` nodes read."""
    tensors = [Tensor(str(i), [4]) for i in range(count + 1)]
    outputs = list(range(1, count + 1))
    return Subgraph(tensors, [0], outputs, [Node(MUL, [0, 0], [i]) for i in outputs])


def difference():
    """relu(a - b), with the difference in tensor 2."""
    tensors = [Tensor(name, [1, 3]) for name in ("a", "b", "a-b", "y")]
    return Subgraph(tensors, [0, 1], [3], [Node(SUB, [0, 1], [2]), Node(RELU, [2], [3])])


def dense_layers(names=("hidden", "y"), size=64, rows=8):
    """Two products in a row. Tensors 1 and 2 are their results."""
    random = np.random.default_rng(0)
    tensors = [Tensor(name, [rows, size]) for name in ("x", *names)]
    tensors += [Tensor(w, [size, size], data=random.normal(size=(size, size))) for w in "vw"]
    nodes = [Node(FULLY_CONNECTED, [i, 3 + i, -1], [i + 1]) for i in range(2)]
    return Subgraph(tensors, [0], [2], nodes)


def accumulator(start):
    """The subgraphs of a model that adds each input to a variable, and outputs the sum."""
    handle = Tensor("handle", [], "resource")
    main = Subgraph(
        [Tensor("x", [2]), handle, Tensor("before", [2]), Tensor("sum", [2])],
        [0],
        [3],
        [
            Node(CALL_ONCE, [], [], (CALL_ONCE_OPTIONS, [1])),
            Node(VAR_HANDLE, [], [1]),
            Node(READ_VARIABLE, [1], [2]),
            Node(ADD, [0, 2], [3]),
            Node(ASSIGN_VARIABLE, [1, 3], []),
        ],
    )
    nodes = [Node(VAR_HANDLE, [], [0]), Node(ASSIGN_VARIABLE, [0, 1], [])]
    return main, Subgraph([handle, Tensor("start", [2], data=[start, start])], [], [], nodes)
