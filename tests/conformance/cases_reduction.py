"""Reductions, normalizations and random numbers."""

from model import FLOAT, INT32, Type, with_grid
from table import QUANTIZED, cases


def some_axes(m, rank):
    return m.ints(m.int(1, rank), -rank, rank - 1)


@cases("MEAN", f"float32 int32 int64 {QUANTIZED}", seeds=4)
@cases("SUM", "float32 int32 int64 qint8 quint8", seeds=3)
@cases("REDUCE_MAX REDUCE_MIN", f"float32 int32 int64 {QUANTIZED}")
@cases("REDUCE_ANY REDUCE_ALL", "bool")
def reduction(m, op, kind):
    m.standard_kernels = (op, kind) == ("SUM", "qint8")
    shape = m.ints(m.int(1, 5), 1, 5)
    x = m.input(m.type(kind), shape)
    output = {"MEAN": m.pick(x.type, m.type(kind, 2)), "SUM": m.type(kind, 1000)}.get(op)
    m.result(op, [x, m.operand(some_axes(m, len(shape)))], output, keep_dims=m.flag())


@cases("MEAN", f"float32 {QUANTIZED}", seeds=3)
def global_average(m, op, kind):
    x = m.input(m.type(kind), [m.int(1, 2), m.int(1, 14), m.int(1, 14), m.pick(3, 32, 70)])
    m.result(op, [x, m.constant([1, 2])], m.pick(x.type, m.type(kind, 1)), keep_dims=m.flag())


@cases("REDUCE_PROD", "float32 int32 int64 qint8 qint16", seeds=3)
def product(m, op, kind):
    x = m.input(m.type(kind, 1.5), m.ints(3, 1, 3), *((-4, 4) if kind.startswith("int") else ()))
    m.result(op, [x, m.operand([m.int(-3, 2)])], m.type(kind, 3), keep_dims=m.flag())


@cases("ARG_MAX ARG_MIN", "float32 int32 qint8 quint8 bool")
def extreme_index(m, op, kind):
    shape = m.shape()
    index, code = m.pick(("int32", 2), ("int64", 4))
    inputs = [m.input(m.type(kind), shape, 0, 9), m.operand([m.int(-len(shape), len(shape) - 1)])]
    m.result(op, inputs, Type(index), output_type=code)


@cases("CUMSUM", "float32 int32 int64")
def running_sum(m, op, kind):
    m.standard_kernels = True
    shape = m.shape()
    inputs = [m.input(Type(kind), shape), m.operand(m.int(-len(shape), len(shape) - 1))]
    m.result(op, inputs, exclusive=m.flag(), reverse=m.flag())


@cases("SOFTMAX", f"float32 {QUANTIZED}", seeds=5)
def softmax(m, op, kind):
    x = m.input(m.type(kind, m.pick(1, 8, 40)), [m.int(1, 30), m.pick(1, 2, 10, 67, 300)])
    output = Type("int16", 2.0**-15) if kind == "qint16" else with_grid(x.type, 2.0**-8, 0)
    m.result(op, [x], output, beta=m.pick(1.0, 0.3, 2.0))


@cases("SOFTMAX", QUANTIZED, seeds=1)
def softmax_at_many_scales(m, op, kind):
    for _ in range(100):
        softmax(m, op, kind)


@cases("SOFTMAX", "qint8 quint8")
def widening(m, op, kind):
    x = m.input(m.type(kind, 8), [20, m.pick(3, 40)])
    m.result(op, [x], Type("int16", 2.0**-16, -32768), beta=1.0)


@cases("LOG_SOFTMAX", "float32 qint8 quint8", seeds=5)
def log_softmax(m, op, kind):
    x = m.input(m.type(kind, m.pick(1, 8, 20)), [m.int(1, 30), m.pick(2, 10, 67, 300)])
    m.result(op, [x], with_grid(x.type, 1 / 16, 255))


@cases("L2_NORMALIZATION", "float32 qint8 quint8", seeds=3)
def unit_rows(m, op, kind):
    x = m.input(m.type(kind), [m.int(1, 60), m.pick(1, 2, 10, 67)])
    m.result(op, [x], with_grid(x.type, 2.0**-7, 128), fused_activation_function=0)


@cases("LOCAL_RESPONSE_NORMALIZATION", "float32", seeds=3)
def local_response(m, op, kind):
    m.standard_kernels = True
    options = {"radius": m.int(0, 5), "bias": 1.5, "alpha": 0.2, "beta": m.pick(0.5, 0.75, 1.0)}
    m.result(op, [m.input(FLOAT, m.shape(4, 4))], **options)


@cases("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL", "float32")
def random_stream(m, op, kind):
    m.runs = 3
    shape = [m.int(1, 3), m.pick(2, 6, 16)]
    noise = m.add(op, [m.constant(shape)], FLOAT, seed=m.int(1, 99), seed2=m.int(-99, 2**40))
    m.result("ADD", [noise, m.input(FLOAT, [1])], fused_activation_function=0)


@cases("MULTINOMIAL", "int32 int64")
def sampling(m, op, kind):
    m.runs = 3
    inputs = [m.input(FLOAT, [m.int(1, 3), 7]), m.constant(m.int(1, 9), INT32)]
    m.result(op, inputs, Type(kind), seed=m.int(1, 99), seed2=m.int(0, 99))
