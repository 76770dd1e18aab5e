"""The StableHLO operators that TensorFlow Lite runs. Its kernels need declared output shapes."""

import numpy as np
from model import FLOAT, INT32, Type
from table import cases

ARITHMETIC = "STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM"


def body_of(m, op, type_):
    """A subgraph that applies `op` to two scalars, or without one gives the second."""
    with m.subgraph() as index:
        a, b = m.parameter(type_, []), m.parameter(type_, [])
        m.output(m.add(op, [a, b], shape=[]) if op else b)
    return index


@cases(ARITHMETIC, "float32 float64 float16 int8 int16 int32 int64", seeds=1)
@cases("STABLEHLO_AND", "bool int8 int16 int32", seeds=1)
@cases("STABLEHLO_SHIFT_LEFT", "int8 int16 int32", seeds=1)
def elementwise(m, op, kind):
    m.standard_kernels = True
    shape = m.shape()
    right = (0, 7) if op == "STABLEHLO_SHIFT_LEFT" else ()
    m.result(op, [m.input(Type(kind), shape), m.input(Type(kind), shape, *right)], shape=shape)


@cases("STABLEHLO_RNG_BIT_GENERATOR", "uint32 uint64 int32 int64", seeds=3)
def random_bits(m, op, kind):
    m.standard_kernels = True
    algorithm, words = m.pick((0, 2), (1, 2), (1, 3), (2, 2))
    state = m.input(Type("uint64"), [words], 0, 2**64 - 1)
    outputs = [m.tensor(state.type, [words]), m.tensor(Type(kind), m.shape())]
    m.output(*m.node(op, [state], outputs, algorithm=algorithm))


@cases("STABLEHLO_PAD", "float32 int8 int64", seeds=4)
def padding(m, op, kind):
    m.standard_kernels = True
    rank = m.int(1, 4)
    inputs = [m.input(Type(kind), m.ints(rank, 3, 5)), m.input(Type(kind), [1])]
    edges = {"edge_padding_low": m.ints(rank, -1, 2), "edge_padding_high": m.ints(rank, -1, 2)}
    m.result(op, inputs, interior_padding=m.ints(rank, 0, 2), **edges)


@cases("STABLEHLO_REDUCE_WINDOW", "float32 int32 int8", seeds=5)
def windows(m, op, kind):
    m.standard_kernels = True
    type_, rank = Type(kind), m.int(1, 3)
    reducer, initial = m.pick(*zip(ARITHMETIC.split(), [0, 1, -9, 9], strict=True))
    m.result(
        op,
        [m.input(type_, m.ints(rank, 5, 7), -2, 2), m.constant([initial], type_)],
        window_dimensions=m.ints(rank, 1, 2),
        window_strides=m.ints(rank, 1, 3),
        base_dilations=m.ints(rank, 1, 2),
        window_dilations=m.ints(rank, 1, 2),
        padding=m.ints(2 * rank, -1, 2),
        body_subgraph_index=body_of(m, reducer, type_),
    )


@cases("STABLEHLO_GATHER", "float32 int32 int64", seeds=4)
def slices(m, op, kind):
    m.standard_kernels = True
    # Some start indices are too high, and have to be clamped.
    indices = m.input(Type(m.pick("int32", "int64")), [2, 3, 2], 0, 4)
    window = [m.int(1, 4), m.int(1, 3)]
    m.result(
        op,
        [m.input(Type(kind), [5, 6, 3]), indices],
        shape=[2, 3, *window],
        offset_dims=[2, 3],
        collapsed_slice_dims=[0],
        start_index_map=m.pick([0, 1], [1, 0]),
        index_vector_dim=2,
        slice_sizes=[1, *window],
    )


@cases("STABLEHLO_SCATTER", "float32 int32 int64", seeds=5)
def updates(m, op, kind):
    m.standard_kernels = True
    type_ = Type(kind)
    rows = m.rng.permutation(6).reshape(2, 3)  # Distinct, since the order of updates is open.
    indices = m.given(Type(m.pick("int32", "int64")), np.stack([rows, rows % 3], axis=2))
    m.result(
        op,
        [m.input(type_, [6, 4, 2]), indices, m.input(type_, [2, 3, 2, 2])],
        update_window_dims=[2, 3],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0, 1],
        index_vector_dim=2,
        update_computation_subgraph_index=body_of(m, m.pick(None, *ARITHMETIC.split()), type_),
    )


def branch(m, op, shape):
    with m.subgraph() as index:
        m.result(op, [m.parameter(FLOAT, shape)], shape=shape)
    return index


@cases("STABLEHLO_COMPOSITE", "float32")
def decomposition(m, op, kind):
    m.standard_kernels = True
    shape = m.shape()
    body = branch(m, "TANH", shape)
    options = {"name": "test.tanh", "composite_attributes": [], "version": 1}
    m.result(op, [m.input(FLOAT, shape)], shape=shape, decomposition_subgraph_index=body, **options)


@cases("STABLEHLO_CASE", "float32", seeds=6)
def switch(m, op, kind):
    m.standard_kernels = True
    shape = m.shape()
    branches = [branch(m, name, shape) for name in ("TANH", "NEG", "ABS")]
    inputs = [m.input(INT32, [], -1, 3), m.input(FLOAT, shape)]
    m.result(op, inputs, FLOAT, shape, branch_subgraph_indices=branches)
