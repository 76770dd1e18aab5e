"""Data movement and indexing."""

import math

import numpy as np
from model import BOOL, FLOAT, INT32, Type
from table import cases

# One kind for each size of element.
NUMBERS = "float32 qint8 qint16 int64"


def any_input(m, kind, least_rank=1, most_rank=4):
    shape = m.shape(least_rank, most_rank)
    return m.input(m.type(kind), shape), shape


def any_axis(m, shape):
    return m.int(-len(shape), len(shape) - 1)


def index_type(m):
    return Type(m.pick("int32", "int64"))


@cases("RESHAPE", "float32 bool string")
def reshape(m, op, kind):
    x, shape = any_input(m, kind, 2)
    m.result(op, [x, m.operand([shape[-1], -1])])


@cases("SQUEEZE", "float32 string")
def unit_axes(m, op, kind):
    x, shape = any_input(m, kind)
    expanded = m.add("EXPAND_DIMS", [x, m.operand(m.int(-len(shape) - 1, len(shape)))])
    m.output(expanded, m.add(op, [expanded], squeeze_dims=[]))


@cases("SHAPE", "float32 string", seeds=1)
def shape_and_rank(m, op, kind):
    x, _ = any_input(m, kind)
    m.output(m.add(op, [x], INT32, out_type=2), m.add("RANK", [x], INT32))


@cases("TRANSPOSE", f"{NUMBERS} bool")
def permutation(m, op, kind):
    x, shape = any_input(m, kind, 1, 6)
    m.result(op, [x, m.operand(m.rng.permutation(len(shape)))])


@cases("CONCATENATION", f"{NUMBERS} quint8 bool")
def concatenation(m, op, kind):
    type_, shape = m.type(kind), m.shape()
    axis = any_axis(m, shape)
    parts = []
    for _ in range(m.int(1, 4)):
        shape[axis] = m.int(1, 5)
        parts.append(m.input(m.type(kind) if kind == "quint8" else type_, shape))
    m.result(op, parts, type_, axis=axis)


@cases("PACK", "float32 qint8 qint16 int32")
def pack_and_unpack(m, op, kind):
    type_, shape, count = m.type(kind), m.shape(1, 3), m.int(1, 4)
    parts = [m.input(type_, shape) for _ in range(count)]
    axis = m.int(-len(shape) - 1, len(shape))
    packed = m.add(op, parts, values_count=count, axis=axis)
    m.output(packed)
    m.results("UNPACK", [packed], [type_] * count, num=count, axis=axis)


@cases("SPLIT SPLIT_V", "float32 qint8 qint16 int32")
def split(m, op, kind):
    shape = m.shape()
    axis = any_axis(m, shape)
    shape[axis] = 6
    x = m.input(m.type(kind), shape)
    inputs = (
        [m.constant(axis), x] if op == "SPLIT" else [x, m.operand([1, -1, 2]), m.constant(axis)]
    )
    m.results(op, inputs, [x.type] * 3, num_splits=3)


@cases("SLICE", f"{NUMBERS} string")
def block(m, op, kind):
    x, shape = any_input(m, kind, 1, 5)
    begin = [m.int(0, dim - 1) for dim in shape]
    size = [m.pick(-1, m.int(1, dim - start)) for dim, start in zip(shape, begin, strict=True)]
    index = index_type(m)
    m.result(op, [x, m.operand(begin, index), m.operand(size, index)])


@cases("STRIDED_SLICE", f"{NUMBERS} string", seeds=5)
def strided(m, op, kind):
    rank = m.int(1, 4)
    x = m.input(m.type(kind), m.ints(rank, 4, 7))
    strides = [m.pick(1, 1, 2, -1, -2) for _ in range(rank)]
    bounds = [(m.int(0, 1), m.pick(-1, 3, 9))[:: 1 if step > 0 else -1] for step in strides]
    begin, end = zip(*bounds, strict=True)
    masks = {name: m.int(0, 2**rank - 1) for name in ("begin_mask", "end_mask")}
    m.result(op, [x, m.operand(begin), m.operand(end), m.constant(strides)], **masks)


@cases("STRIDED_SLICE", "float32", seeds=6)
def axis_masks(m, op, kind):
    masks = dict(
        zip(
            ("ellipsis_mask", "new_axis_mask", "shrink_axis_mask"),
            m.rng.permutation([1, 2, 4]).tolist(),
            strict=True,
        )
    )
    bounds = [m.constant([value] * 3) for value in (1, 2, 1)]
    m.result(op, [m.input(FLOAT, m.ints(m.int(2, 4), 2, 4)), *bounds], **masks)


@cases("PAD PADV2 MIRROR_PAD", NUMBERS)
def padding(m, op, kind):
    rank = m.int(1, 4)
    x = m.input(m.type(kind), m.ints(rank, 3, 6))
    inputs = [x, m.operand(m.values(INT32, [rank, 2], 0, 2), index_type(m))]
    inputs += [m.input(x.type, [1])] if op == "PADV2" else []
    m.result(op, inputs, **({"mode": m.int(0, 1)} if op == "MIRROR_PAD" else {}))


@cases("TILE", "float32 qint8 int64 bool string")
def tiling(m, op, kind):
    x, shape = any_input(m, kind, 1, 3)
    m.result(op, [x, m.operand(m.ints(len(shape), 1, 3), index_type(m))])


@cases("BROADCAST_TO", NUMBERS)
def broadcasting(m, op, kind):
    shape = m.shape(1, 6)
    m.result(op, [m.input(m.type(kind), m.broadcastable(shape)), m.operand(shape, index_type(m))])


@cases("FILL", "float32 int8 int64 bool string")
def filling(m, op, kind):
    shape = m.operand(m.shape(), index_type(m))
    m.result(op, [shape, m.constant(m.values(Type(kind), []), Type(kind))], Type(kind))


@cases("REVERSE_V2", NUMBERS)
def reversal(m, op, kind):
    x, shape = any_input(m, kind)
    m.result(op, [x, m.operand([any_axis(m, shape)])])


@cases("REVERSE_SEQUENCE", "float32 int64")
def reversed_prefixes(m, op, kind):
    batch, sequence, _ = m.rng.permutation(3).tolist()
    shape = m.ints(3, 2, 5)
    lengths = m.input(index_type(m), [shape[batch]], 0, shape[sequence])
    m.result(op, [m.input(Type(kind), shape), lengths], batch_dim=batch, seq_dim=sequence)


@cases("SPACE_TO_DEPTH", "float32 qint8 int64")
def depth_blocks(m, op, kind):
    size = m.int(1, 3)
    x = m.input(m.type(kind), [2, size * m.int(1, 3), size * m.int(1, 3), m.int(1, 5)])
    folded = m.add(op, [x], block_size=size)
    m.output(folded, m.add("DEPTH_TO_SPACE", [folded], block_size=size))


@cases("SPACE_TO_BATCH_ND", NUMBERS)
def batch_blocks(m, op, kind):
    blocks = m.ints(m.int(1, 2), 1, 3)
    amounts = m.values(INT32, [len(blocks), 2], 0, 1)
    extents = [3 * size - sum(pair) for size, pair in zip(blocks, amounts.tolist(), strict=True)]
    operands = [m.operand(blocks), m.operand(amounts)]
    folded = m.add(op, [m.input(m.type(kind), [2, *extents, 3]), *operands])
    m.output(folded, m.add("BATCH_TO_SPACE_ND", [folded, *operands]))


@cases("GATHER", f"{NUMBERS} bool", seeds=3)
def gather(m, op, kind):
    x, shape = any_input(m, kind)
    axis = m.int(0, len(shape) - 1)
    batch = m.int(0, axis)
    indices = m.input(index_type(m), shape[:batch] + m.ints(m.int(0, 2), 1, 3), 0, shape[axis] - 1)
    m.result(op, [x, indices], axis=axis, batch_dims=batch)


@cases("GATHER", "string")
def words(m, op, kind):
    m.result(op, [m.input(Type(kind), [9]), m.input(index_type(m), [m.int(1, 6)], 0, 8)], axis=0)


def positions(m, shape, count):
    return np.stack([m.values(INT32, [count], 0, dim - 1) for dim in shape], axis=1)


@cases("GATHER_ND", f"{NUMBERS} string")
def gather_nd(m, op, kind):
    x, shape = any_input(m, kind)
    m.result(op, [x, m.given(index_type(m), positions(m, shape[: m.int(1, len(shape))], 4))])


@cases("SCATTER_ND", "float32 int32 int64")
def scatter(m, op, kind):
    shape = m.shape()
    depth = m.int(1, len(shape))
    indices = m.given(INT32, positions(m, shape[:depth], 5))
    updates = m.input(Type(kind), [5, *shape[depth:]])
    m.result(op, [indices, updates, m.operand(shape)], updates.type)


@cases("SPARSE_TO_DENSE", "float32 int8 int64")
def densify(m, op, kind):
    type_, shape = Type(kind), m.ints(m.int(1, 3), 3, 5)
    flat = np.sort(m.rng.choice(math.prod(shape), 3, replace=False))
    indices = m.given(INT32, np.stack(np.unravel_index(flat, shape), axis=1))
    inputs = [indices, m.operand(shape), m.input(type_, [3]), m.input(type_, [])]
    m.result(op, inputs, type_, validate_indices=True)


@cases("DYNAMIC_UPDATE_SLICE", "float32 int8 int64 bool")
def update(m, op, kind):
    x, shape = any_input(m, kind)
    patch = m.input(x.type, [m.int(1, dim) for dim in shape])
    m.result(op, [x, patch, m.input(INT32, [len(shape)], -2, 6)])


@cases("EMBEDDING_LOOKUP", "float32 qint8")
def embedding(m, op, kind):
    table = m.weights(Type("int8", 0.03) if kind == "qint8" else FLOAT, [7, m.int(1, 40)])
    m.result(op, [m.input(INT32, [5], 0, 6), table], FLOAT)


@cases("ONE_HOT", "float32 int32 bool")
def one_hot(m, op, kind):
    type_, shape = Type(kind), m.ints(m.int(1, 3), 1, 3)
    inputs = [m.input(index_type(m), shape, -1, 5), m.operand(5)]
    inputs += [m.input(type_, []), m.input(type_, [])]
    m.result(op, inputs, type_, axis=m.int(-1, len(shape)))


@cases("TOPK_V2", NUMBERS)
def top(m, op, kind):
    shape = m.shape()
    x = m.input(m.type(kind), shape, 0, 9)
    m.results(op, [x, m.operand(m.int(1, shape[-1]))], [x.type, INT32])


@cases("UNIQUE", "float32 int8 int64")
def distinct(m, op, kind):
    x = m.given(Type(kind), m.ints(20, -3, 6))
    m.results(op, [x], [x.type, INT32], idx_out_type=2)


@cases("WHERE", "bool")
def nonzero(m, op, kind):
    m.result(op, [m.input(BOOL, m.shape())], Type("int64"))


@cases("SEGMENT_SUM", "float32 int32")
@cases("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD", "float32 int32")
@cases("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", "float32 int32")
def segments(m, op, kind):
    x = m.input(Type(kind), [6, m.int(1, 4)], -5, 5)
    if op == "SEGMENT_SUM":
        m.standard_kernels = True
        m.result(op, [x, m.operand(np.cumsum([0, *m.ints(5, 0, 1)]))])
    else:
        m.result(
            op, [x, m.operand(m.rng.permutation([-1, 0, 1, 2, 2, m.int(0, 2)])), m.operand([3])]
        )


@cases("RANGE", "float32 int32 int64")
def progression(m, op, kind):
    start, step = m.int(-5, 5), m.pick(1, 3, -2)
    bounds = (start, start + step * m.int(1, 9) - m.int(0, 1), step)
    m.result(op, [m.operand(value, Type(kind)) for value in bounds])


@cases("MATRIX_DIAG", "float32 int8")
def diagonals(m, op, kind):
    type_ = Type(kind)
    m.result(op, [m.input(type_, [2, 3])])
    m.result("MATRIX_SET_DIAG", [m.input(type_, [2, 3, m.int(3, 5)]), m.input(type_, [2, 3])])


@cases("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", "float32", seeds=3)
def suppression(m, op, kind):
    soft = op.endswith("5")
    thresholds = [0.4, m.pick(0.0, 0.3)] + ([m.pick(0.0, 0.5)] if soft else [])
    inputs = [m.input(FLOAT, [30, 4], 0, 1), m.input(FLOAT, [30], 0, 1), m.constant(m.int(1, 25))]
    inputs += [m.constant(value, FLOAT) for value in thresholds]
    m.results(op, inputs, [INT32, FLOAT, INT32] if soft else [INT32, INT32])


@cases("DILATE", "float32 int8 int64")
def dilation(m, op, kind):
    m.standard_kernels = True
    x, shape = any_input(m, kind, 1, 3)
    m.result(op, [x, m.constant(m.ints(len(shape), 1, 3)), m.input(x.type, [])])


@cases("REDUCE_WINDOW", "float32 int32", seeds=4)
def windows(m, op, kind):
    m.standard_kernels = True
    rank = m.int(1, 3)
    x = m.input(Type(kind), m.ints(rank, 3, 6), -2, 2)
    geometry = [m.constant(m.ints(rank, 1, 2), Type("int64")) for _ in range(3)]
    m.result(op, [x, m.constant(1, x.type), *geometry], reduce_function=m.int(1, 4))


@cases("BUCKETIZE", "float32 int32")
def buckets(m, op, kind):
    m.result(op, [m.input(Type(kind), m.shape(), -4, 4)], INT32, boundaries=[-2, 0, 0, 1.5])


@cases("BITCAST", "uint8 int16 int32")
def bits(m, op, kind):
    m.result(op, [m.input(FLOAT, m.shape())], Type(kind))


@cases("BROADCAST_ARGS", "int32 int64")
def common_shape(m, op, kind):
    shape = m.shape(2, 5)
    m.result(op, [m.given(Type(kind), dims) for dims in (shape, m.broadcastable(shape) or [1])])
