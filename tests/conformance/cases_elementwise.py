"""Element-wise operators and conversions."""

from dataclasses import replace

import numpy as np
from model import BOOL, FLOAT, Type, with_grid
from table import QUANTIZED, cases

ORDERINGS = "LESS LESS_EQUAL GREATER GREATER_EQUAL"


def two_shapes(m, most_rank=4):
    shape = m.shape(0, most_rank)
    return m.pick((shape, shape), (m.broadcastable(shape), m.broadcastable(shape)))


def every_value(type_, lowest=None):
    limits = np.iinfo(type_.dtype)
    return np.arange(limits.min if lowest is None else lowest, limits.max + 1)


@cases("ADD SUB MUL", f"float32 int32 int64 {QUANTIZED}", seeds=4)
@cases("MUL", "complex64")
def arithmetic(m, op, kind):
    a, b = two_shapes(m, most_rank=4 if kind == "complex64" else 6)
    y = m.type(kind, m.pick(0.5, 4, 20))
    inputs = [m.input(m.type(kind), a), m.operand(m.values(y, b), y)]
    activation = 0 if kind == "complex64" else m.activation()
    m.result(op, inputs, m.type(kind, 12), fused_activation_function=activation)


@cases("ADD SUB", "qint16", seeds=4)
def power_of_two_scales(m, op, kind):
    types = [Type("int16", 2.0**-12), Type("int16", 2.0 ** -m.int(12, 15))]
    inputs = [m.input(type_, [3, 50]) for type_ in m.pick(types, types[::-1])]
    m.result(op, inputs, types[0], pot_scale_int16=True, fused_activation_function=m.activation())


@cases("MUL", "int8 uint8", seeds=1)
def narrowing_fractions(m, op, kind):
    inputs = [m.input(Type("int16", 2.0**-15), [4000]) for _ in range(2)]
    m.result(op, inputs, with_grid(Type(kind, 1), 2.0**-7, 128), fused_activation_function=0)


@cases("ADD MUL", "int16")
@cases("MUL", "uint32")
def plain_integers(m, op, kind):
    inputs = [m.input(Type(kind), shape, -150, 150) for shape in two_shapes(m)]
    m.result(op, inputs, fused_activation_function=0)


@cases("DIV", "float32 int32 quint8", seeds=3)
@cases("FLOOR_DIV", "float32 int8 int16 int32")
@cases("FLOOR_MOD", "float32 int8 int16 int32 int64")
def division(m, op, kind):
    a, b = two_shapes(m)
    type_ = m.type(kind)
    divisors = np.array(m.values(type_, b))
    divisors[(divisors == type_.zero_point) | (divisors == -1)] = 3
    options = {"fused_activation_function": m.activation()} if op == "DIV" else {}
    x = m.type(kind)
    dividends = np.array(m.values(x, a))
    if x.scale:  # Near zero, TFLite shifts by more than 31 bits.
        dividends[np.abs(dividends.astype(int) - x.zero_point) < 16] = 255
    inputs = [m.given(x, dividends), m.given(type_, divisors)]
    m.result(op, inputs, m.type(kind), **options)


@cases("SQUARED_DIFFERENCE", "float32 int32 qint8")
@cases("PRELU", "float32 qint8 quint8", seeds=3)
def rescaling(m, op, kind):
    shape = m.shape(1, 4)
    inputs = [m.input(m.type(kind), shape), m.weights(m.type(kind, 1), m.broadcastable(shape))]
    m.result(op, inputs, m.type(kind, 4 if op == "PRELU" else 25))


@cases("MAXIMUM MINIMUM", f"float32 int32 int64 {QUANTIZED}")
@cases("BITWISE_XOR", "int8 uint8 int16 uint16 int32 uint32", seeds=1)
@cases("LOGICAL_AND LOGICAL_OR", "bool")
def one_type(m, op, kind):
    type_ = m.type(kind)
    m.result(op, [m.input(type_, shape) for shape in two_shapes(m)])


@cases("RIGHT_SHIFT", "int8 uint8 int16 uint16 int32 uint32", seeds=1)
@cases("POW", "float32 int32")
def small_right_operand(m, op, kind):
    a, b = two_shapes(m)
    left, right = ((0, 6), (0, 7)) if op == "POW" else ((), (-3, 40))
    m.result(op, [m.input(Type(kind), a, *left), m.input(Type(kind), b, *right)])


@cases("ATAN2", "float32 float64")
@cases("ADD_N", "float32 int32")
def one_shape(m, op, kind):
    shape = m.shape()
    m.result(op, [m.input(Type(kind), shape) for _ in range(2 if op == "ATAN2" else m.int(2, 5))])


@cases(f"EQUAL NOT_EQUAL {ORDERINGS}", "float32 int32 int64 qint8 quint8")
@cases("EQUAL LESS GREATER_EQUAL", "int16", seeds=1)
@cases("EQUAL NOT_EQUAL", "bool string")
def comparison(m, op, kind):
    bounds = (-2, 2) if kind.startswith("int") else ()
    reach = m.pick(1, 4)  # With smaller scales, TFLite wrongly takes neighbours as equal.
    # The interpreter's Python binding garbles a scalar string.
    shapes = [shape or [1] if kind == "string" else shape for shape in two_shapes(m)]
    m.result(op, [m.input(m.type(kind, reach), shape, *bounds) for shape in shapes], BOOL)


@cases("SELECT SELECT_V2", "float32 bool int32 int64 uint32 qint8 qint16")
def selection(m, op, kind):
    type_, shape = m.type(kind), m.shape(1, 4)
    shapes = [m.pick(shape, shape[:1], []), shape, shape]
    if op == "SELECT_V2":
        shapes = [m.broadcastable(shape) for _ in range(3)]
    m.result(op, [m.input(t, s) for t, s in zip([BOOL, type_, type_], shapes, strict=True)], type_)


@cases("ABS NEG SQUARE SIGN FLOOR CEIL ROUND SQRT RSQRT EXP LOG SIN COS", "float32", seeds=1)
@cases("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 ELU LOGISTIC TANH HARD_SWISH", "float32", seeds=1)
@cases("ABS NEG SIGN", "int32", seeds=1)
@cases("LOGICAL_NOT", "bool", seeds=1)
def unary(m, op, kind):
    m.standard_kernels = op in ("CEIL", "ROUND", "ELU")
    bounds = (0.01, 9) if op in ("SQRT", "RSQRT", "LOG") else (-9, 9)
    m.result(op, [m.input(Type(kind), [3, 67], *bounds)])


@cases("REAL IMAG COMPLEX_ABS", "complex64 complex128", seeds=1)
def complex_part(m, op, kind):
    m.result(op, [m.input(Type(kind), m.shape())], Type(np.finfo(kind).dtype.name))


@cases("LEAKY_RELU", f"float32 {QUANTIZED}")
@cases("GELU", "float32 qint8 quint8", seeds=4)
def activation_with_option(m, op, kind):
    type_ = m.type(kind)
    x = m.given(type_, every_value(type_)) if type_.scale else m.input(type_, [200])
    options = {"approximate": m.flag()} if op == "GELU" else {"alpha": m.pick(0.1, 0.3, 1.5, -0.5)}
    m.result(op, [x], m.type(kind, 3), **options)


@cases("RELU RELU6", QUANTIZED)
@cases("RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", "qint8 quint8", seeds=3)
@cases("ABS", "qint8 qint16")
def every_input(m, op, kind):
    type_ = m.type(kind, m.pick(0.5, 3, 8))
    m.result(op, [m.given(type_, every_value(type_))], m.type(kind, m.pick(2, 8)))


@cases("EXP LOG RSQRT ELU", "qint8", seeds=1)
@cases("EXP LOG RSQRT", "qint16", seeds=1, steps=2)  # Built as on Arm: docs/numerics.md.
@cases("GELU HARD_SWISH", "qint8 quint8", seeds=1)
@cases("LOGISTIC TANH", QUANTIZED, seeds=1)
def tables_at_many_scales(m, op, kind):
    m.standard_kernels = op == "ELU"
    for _ in range(40):
        type_ = m.type(kind, 2 ** m.rng.uniform(-3, 4))
        # TFLite fails on a negative RSQRT. Its int16 LOG wraps at the bend by 0: docs/numerics.md.
        lowest = type_.zero_point if op == "RSQRT" else None
        lowest = 128 if (op, kind) == ("LOG", "qint16") else lowest
        output = m.type(kind, 2 ** m.rng.uniform(0, 4))
        if op in ("LOGISTIC", "TANH"):
            output = sigmoid_grid(op, type_)
        options = {"approximate": m.flag()} if op == "GELU" else {}
        m.result(op, [m.given(type_, every_value(type_, lowest))], output, **options)


def sigmoid_grid(op, type_):
    if type_.dtype == "int16":
        return Type("int16", 2.0**-15)
    return with_grid(type_, 2.0**-7, 128) if op == "TANH" else with_grid(type_, 2.0**-8, 0)


@cases("LOGISTIC TANH", QUANTIZED, seeds=5)
def sigmoid(m, op, kind):
    type_ = m.type(kind, m.pick(0.5, 4, 12))
    if kind == "qint16":
        type_ = replace(type_, scale=m.pick(type_.scale, 2.0 ** -m.int(10, 13)))
    m.result(op, [m.given(type_, every_value(type_))], sigmoid_grid(op, type_))


CAST_TYPES = "float32 float64 float16 bool int8 uint8 int16 uint16 int32 uint32 int64 complex64"


@cases("CAST", CAST_TYPES, seeds=1)
def to_every_type(m, op, kind):
    x = m.input(Type(kind), [2, 35], 0, 127)
    for target in CAST_TYPES.split():
        m.result(op, [x], Type(target))


@cases("QUANTIZE", QUANTIZED)
def from_float(m, op, kind):
    m.result(op, [m.input(FLOAT, m.shape(), -6, 6)], m.type(kind))


@cases("QUANTIZE", QUANTIZED)
def requantization(m, op, kind):
    type_ = m.type(kind)
    x = m.given(type_, every_value(type_))
    for target in ("qint8", "qint16") if kind == "qint16" else ("qint8", "quint8"):
        m.result(op, [x], m.type(target, m.pick(1, 4, 9)))


@cases("DEQUANTIZE", f"float16 {QUANTIZED}")
def to_float(m, op, kind):
    type_ = m.type(kind)
    m.result(op, [m.operand(m.values(type_, m.shape()), type_)], FLOAT)


@cases("QUANTIZE DEQUANTIZE", "int8 uint8")
def per_channel(m, op, kind):
    shape = m.ints(3, 2, 5)
    axis = m.int(0, 2)
    type_ = Type(kind, m.rng.uniform(0.01, 0.1, shape[axis]).tolist(), m.int(0, 100), axis)
    source, target = (FLOAT, type_) if op == "QUANTIZE" else (type_, FLOAT)
    m.result(op, [m.input(source, shape)], target, shape)


@cases("FAKE_QUANT", "float32", seeds=3)
def fake_quantization(m, op, kind):
    bounds = {"min": m.pick(-3.1, 0.0, 0.4), "max": m.pick(1.0, 2.7)}
    m.result(op, [m.input(FLOAT, [200])], num_bits=m.pick(4, 8, 16), **bounds)


@cases("NumericVerify", "qint8 quint8 qint16", seeds=1)
def verification(m, op, kind):
    inputs = [m.input(m.type(kind), [2, 9]), m.input(FLOAT, [2, 9])]
    m.result(op, inputs, FLOAT, tolerance=1e6, log_if_failed=True)
