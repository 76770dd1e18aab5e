"""Model files that several tests need."""

import numpy as np
from model_file import FULLY_CONNECTED, WHILE, WHILE_OPTIONS, Node, Subgraph, Tensor, encode

WHERE, RNN = 109, 24
RNN_OPTIONS = 7


def endless_loop():
    """Loops for as long as its input, which it never changes, is true."""
    go, done = Tensor("go", [1], "bool"), Tensor("done", [1], "bool")
    main = Subgraph([go, done], [0], [1], [Node(WHILE, [0], [1], (WHILE_OPTIONS, [1, 2]))])
    return encode(main, Subgraph([go], [0], [0]), Subgraph([go], [0], [0]))


def true_positions():
    tensors = [Tensor("x", [3], "bool", shape_signature=[-1]), Tensor("y", [1, 1], "int64")]
    return encode(Subgraph(tensors, [0], [1], [Node(WHERE, [0], [1])]))


def running_sum():
    """An RNN that adds its input to tensor 4, a variable."""
    tensors = [
        Tensor("x", [1, 1]),
        Tensor("weights", [1, 1], data=[1]),
        Tensor("recurrent", [1, 1], data=[1]),
        Tensor("bias", [1], data=[0]),
        Tensor("state", [1, 1], is_variable=True),
        Tensor("y", [1, 1]),
    ]
    return encode(Subgraph(tensors, [0], [5], [Node(RNN, range(5), [5], (RNN_OPTIONS, []))]))


def blockwise_product(size):
    """A square matrix of int4 weights, with a scale for each 32."""
    tensors = [
        Tensor("x", [1, size]),
        Tensor("y", [1, size]),
        Tensor("weights", [size, size], "int4", np.ones(size * size // 2), blocks=(3, 32)),
        Tensor("scales", [size, size // 32], "float16", np.ones((size, size // 32))),
    ]
    return encode(Subgraph(tensors, [0], [1], [Node(FULLY_CONNECTED, [0, 2, -1], [1])]))
