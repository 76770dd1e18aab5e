"""Convolutions, matrix products, pools, resizing and recurrent layers.

The kind "hybrid" has float activations and int8 weights. A value that lands on the other side of
a rounding moves the result by a step, so those cases have a wider tolerance.
"""

import math

import numpy as np
from model import FLOAT, Type
from table import QUANTIZED, cases

SAME, VALID = 0, 1
HYBRID_TOLERANCE = 1e-3


class Layer:
    """The types of a weighted operator whose sums have `depth` terms."""

    def __init__(self, m, kind, channels, depth, axis=0, per_channel=True):
        self._m, self._channels = m, channels
        plain = "float32" if kind == "hybrid" else kind
        self.input = m.type(plain)
        self.output = m.type(plain, 3 * math.sqrt(depth))
        if kind in ("float32", "quint8"):
            self.weight = m.type(kind, 1)
        else:
            scales = m.rng.uniform(0.004, 0.008, channels if per_channel else 1)
            self.weight = Type("int8", scales.tolist(), axis=axis)
        if kind == "hybrid":
            # `cpu` rounds the input to other steps than TFLite does. Each of the two errors is
            # uniform within a step, for inputs up to 4. This is five deviations of their sum.
            step, rms_weight = 4 / 127, 127 * max(self.weight.scale) / math.sqrt(3)
            m.input_rounding = 5 * rms_weight * step * math.sqrt(2 * depth / 12)

    def weights(self, shape):
        bounds = {"float32": (-1, 1), "int8": (-127, 127), "uint8": ()}[self.weight.dtype]
        return self._m.weights(self.weight, shape, *bounds)

    def bias(self):
        if self.input.scale is None:
            return self._m.weights(FLOAT, [self._channels])
        scales = (np.atleast_1d(self.weight.scale) * self.input.scale).tolist()
        type_ = Type("int64" if self.input.dtype == "int16" else "int32", scales)
        return self._m.weights(type_, [self._channels], -9000, 9000)


def image(m, channels, least=1):
    return [m.pick(1, 1, 2), *m.ints(2, least, least + 9), channels]


def window_options(m):
    return {
        "padding": m.pick(SAME, VALID),
        "stride_h": m.pick(1, 1, 2, 3),
        "stride_w": m.pick(1, 1, 2, 3),
        "fused_activation_function": m.activation(),
    }


def dilations(m):
    return {"dilation_h_factor": m.pick(1, 1, 2), "dilation_w_factor": m.pick(1, 1, 2)}


@cases("CONV_2D", f"float32 {QUANTIZED}", seeds=8)
@cases("CONV_2D", "hybrid", seeds=3, tolerance=HYBRID_TOLERANCE)
def convolution(m, op, kind):
    groups = 1 if kind == "hybrid" else m.pick(1, 1, 1, 2)
    depth, channels = m.pick(1, 3, 8, 19), groups * m.pick(2, 5, 16, 33)
    size = m.pick([1, 1], [3, 3], m.ints(2, 1, 4))
    layer = Layer(m, kind, channels, depth * math.prod(size))
    x = m.input(layer.input, image(m, depth * groups, least=7))
    inputs = [x, layer.weights([channels, *size, depth]), layer.bias()]
    m.result(op, inputs, layer.output, **window_options(m), **dilations(m))


@cases("DEPTHWISE_CONV_2D", f"float32 {QUANTIZED}", seeds=6)
@cases("DEPTHWISE_CONV_2D", "hybrid", tolerance=HYBRID_TOLERANCE)
def depthwise(m, op, kind):
    depth, multiplier = m.pick(2, 3, 16, 37), m.pick(1, 1, 2)
    size = m.pick([3, 3], [5, 5], m.ints(2, 1, 4))
    layer = Layer(m, kind, depth * multiplier, math.prod(size), axis=3)
    x = m.input(layer.input, image(m, depth, least=9))
    inputs = [x, layer.weights([1, *size, depth * multiplier]), layer.bias()]
    options = {**window_options(m), **dilations(m)}
    m.result(op, inputs, layer.output, depth_multiplier=multiplier, **options)


@cases("TRANSPOSE_CONV", f"float32 {QUANTIZED}", seeds=4)
def transposed(m, op, kind):
    depth, channels, size = m.pick(1, 4, 9), m.pick(2, 8, 17), m.ints(2, 1, 4)
    options = window_options(m)
    layer = Layer(m, kind, channels, depth * math.prod(size))
    shape = image(m, depth)
    strides = options["stride_h"], options["stride_w"]
    extents = [
        n * stride if options["padding"] == SAME else (n - 1) * stride + k
        for n, stride, k in zip(shape[1:3], strides, size, strict=True)
    ]
    output_shape = m.operand([shape[0], *extents, channels])
    inputs = [output_shape, layer.weights([channels, *size, depth]), m.input(layer.input, shape)]
    m.result(op, [*inputs, layer.bias()], layer.output, **options)


@cases("CONV_3D", "float32", seeds=3)
def volume(m, op, kind):
    weights = m.weights(FLOAT, [*m.ints(3, 1, 3), 3, 4])
    inputs = [m.input(FLOAT, [1, *m.ints(3, 5, 7), 3]), weights, m.weights(FLOAT, [4])]
    options = {**window_options(m), **dilations(m)}
    m.result(op, inputs, stride_d=m.int(1, 2), dilation_d_factor=m.int(1, 2), **options)


@cases("FULLY_CONNECTED", f"float32 {QUANTIZED}", seeds=5)
@cases("FULLY_CONNECTED", "hybrid", seeds=4, tolerance=HYBRID_TOLERANCE)
def dense(m, op, kind):
    depth, channels = m.pick(1, 7, 64, 130), m.pick(2, 10, 33)
    layer = Layer(m, kind, channels, depth, per_channel=m.flag())
    x = m.input(layer.input, [*m.ints(m.int(1, 2), 1, 5), depth])
    m.result(
        op,
        [x, layer.weights([channels, depth]), layer.bias() if m.flag() else None],
        layer.output,
        fused_activation_function=m.activation(),
        keep_num_dims=m.flag(),
        asymmetric_quantize_inputs=kind == "hybrid" and m.flag(),
    )


@cases("BATCH_MATMUL", "float32 qint8 qint16", seeds=5)
def matrices(m, op, kind):
    batch = m.ints(m.int(0, 3), 1, 3)
    rows, depth, columns = (m.pick(1, 5, 16, 35) for _ in range(3))
    adjoint = {"adj_x": m.flag(), "adj_y": m.flag()}
    left = m.broadcastable(batch) + ([depth, rows] if adjoint["adj_x"] else [rows, depth])
    # TFLite reads out of bounds if an adjoint left operand meets a broadcast right one.
    right = list(batch) if adjoint["adj_x"] else m.broadcastable(batch)
    right += [columns, depth] if adjoint["adj_y"] else [depth, columns]
    y = m.type(kind, 1)
    inputs = [m.input(m.type(kind), left), m.operand(m.values(y, right), y)]
    m.result(op, inputs, m.type(kind, 4 * math.sqrt(depth)), **adjoint)


@cases("AVERAGE_POOL_2D MAX_POOL_2D", f"float32 {QUANTIZED}", seeds=3)
@cases("L2_POOL_2D", "float32")
def pool(m, op, kind):
    x = m.input(m.type(kind), image(m, m.pick(1, 5, 35), least=4))
    m.result(op, [x], filter_height=m.int(1, 4), filter_width=m.int(1, 4), **window_options(m))


@cases("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", f"float32 {QUANTIZED}", seeds=4)
def resize(m, op, kind):
    corners, centers = m.pick((False, False), (True, False), (False, True))
    inputs = [m.input(m.type(kind), image(m, m.pick(1, 3, 21))), m.operand(m.ints(2, 1, 20))]
    m.result(op, inputs, align_corners=corners, half_pixel_centers=centers)


def recurrent_weights(m, kind, shape):
    if kind == "hybrid":
        return m.weights(Type("int8", 0.004), shape, -127, 127)
    return m.weights(FLOAT, shape, -0.5, 0.5)


@cases("RNN UNIDIRECTIONAL_SEQUENCE_RNN", "float32")
@cases("RNN UNIDIRECTIONAL_SEQUENCE_RNN", "hybrid", tolerance=HYBRID_TOLERANCE)
def simple_recurrence(m, op, kind):
    m.runs = 3
    batch, depth, units = 2, m.int(1, 9), m.int(1, 9)
    options = {} if op == "RNN" else {"time_major": m.flag()}
    leading = [batch] if op == "RNN" else [3, batch] if options["time_major"] else [batch, 3]
    weights = [recurrent_weights(m, kind, [units, n]) for n in (depth, units)]
    inputs = [m.input(FLOAT, [*leading, depth]), *weights, m.weights(FLOAT, [units])]
    options |= {"fused_activation_function": m.pick(1, 4), "asymmetric_quantize_inputs": m.flag()}
    m.result(op, [*inputs, m.variable(FLOAT, [batch, units])], **options)


@cases("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", "float32", seeds=6)
@cases("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", "hybrid", seeds=4, tolerance=HYBRID_TOLERANCE)
def long_short_term(m, op, kind):
    m.runs = 3
    batch, depth, cells = 2, m.int(1, 9), m.int(2, 9)
    coupled, peephole, projected, normalized = (m.flag() for _ in range(4))
    outputs = m.int(1, 9) if projected else cells
    options = {} if op == "LSTM" else {"time_major": m.flag()}
    leading = [batch] if op == "LSTM" else [3, batch] if options["time_major"] else [batch, 3]

    def gates(count, kind_, shape, present=True):
        """The first is the input gate's, which a coupled cell lacks."""
        wanted = [present and not (coupled and gate == 0) for gate in range(count)]
        return [recurrent_weights(m, kind_, shape) if want else None for want in wanted]

    projection = [None, None]
    if projected:
        projection = [recurrent_weights(m, kind, [outputs, cells]), m.weights(FLOAT, [outputs])]
    inputs = [
        m.input(FLOAT, [*leading, depth]),
        *gates(4, kind, [cells, depth]),
        *gates(4, kind, [cells, outputs]),
        *gates(3, kind, [cells], peephole),
        *gates(4, "float32", [cells]),
        *projection,
        m.variable(FLOAT, [batch, outputs]),
        m.variable(FLOAT, [batch, cells]),
        *gates(4, "float32", [cells], normalized),
    ]
    options |= {"cell_clip": m.pick(0.0, 0.8), "proj_clip": m.pick(0.0, 2.0)}
    m.result(
        op, inputs, fused_activation_function=4, asymmetric_quantize_inputs=m.flag(), **options
    )


@cases("SVDF", "float32")
@cases("SVDF", "hybrid", tolerance=HYBRID_TOLERANCE)
def filter_bank(m, op, kind):
    m.runs = 5
    batch, depth, units, rank, memory = 2, m.int(1, 9), m.int(1, 5), m.int(1, 2), m.int(2, 4)
    weights = [recurrent_weights(m, kind, [units * rank, n]) for n in (depth, memory)]
    state = m.variable(FLOAT, [batch, units * rank * memory])
    inputs = [m.input(FLOAT, [batch, depth]), *weights, m.weights(FLOAT, [units]), state]
    m.result(op, inputs, rank=rank, fused_activation_function=m.pick(0, 1))
