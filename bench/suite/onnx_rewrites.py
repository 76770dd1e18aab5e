"""Repairs to tf2onnx's output, without which ONNX Runtime would be timed unfairly or not at all."""

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

CONTRIB_DOMAIN = "com.microsoft"


def _map_gelu(model: ModelProto) -> None:
    """tf2onnx leaves GELU as an unknown operator."""
    nodes = [node for node in model.graph.node if node.op_type == "TFL_GELU"]
    for node in nodes:
        node.op_type = "FastGelu" if helper.get_node_attr_value(node, "approximate") else "Gelu"
        node.domain = CONTRIB_DOMAIN
        node.ClearField("attribute")
    if nodes:
        model.opset_import.append(helper.make_opsetid(CONTRIB_DOMAIN, 1))


def _drop_simulated_rounding(graph: GraphProto) -> None:
    """tf2onnx imitates dynamic-range layers by quantizing and dequantizing their float input."""
    quantizers = {n.output[0]: n for n in graph.node if n.op_type == "DynamicQuantizeLinear"}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in quantizers:
            source = quantizers[node.input[0]].input[0]
            node.CopyFrom(helper.make_node("Identity", [source], list(node.output), node.name))
    for node in quantizers.values():
        graph.node.remove(node)


def _make_activations_unsigned(graph: GraphProto) -> None:
    """Adds 128 to every int8 activation, inputs and outputs included.

    On x86, ONNX Runtime computes in float wherever a signed activation has two consumers.
    """
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear") and len(node.input) > 2:
            zero_point = numpy_helper.to_array(constants[node.input[2]])
            if node.input[0] not in constants and zero_point.dtype == np.int8:
                zero_point = (zero_point.astype(int) + 128).astype(np.uint8)
            # Weights get a copy too: the precise mode fails on layers that share a zero point.
            node.input[2] = f"{node.output[0]}/own_zero_point"
            graph.initializer.append(numpy_helper.from_array(zero_point, node.input[2]))
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.name not in constants and value.type.tensor_type.elem_type == TensorProto.INT8:
            value.type.tensor_type.elem_type = TensorProto.UINT8


def apply(model: ModelProto) -> None:
    _map_gelu(model)
    _drop_simulated_rounding(model.graph)
    _make_activations_unsigned(model.graph)
