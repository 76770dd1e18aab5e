"""Networks written once, and built both as a .tflite file and in PyTorch.

Neither form has batch norms, so the two do the same arithmetic.
"""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/cli"))
from model_file import Node, Subgraph, Tensor, encode  # noqa: E402

NONE, RELU, RELU6 = 0, 1, 3
ONE = int(np.float32(1).view(np.int32))


class File:
    """Values are the indices of tensors. Images are NHWC."""

    def __init__(self, shape: list[int]) -> None:
        self.graph = Subgraph([Tensor("x", [1, *shape])], [0], [])
        self.random = np.random.default_rng(0)

    def encode(self, output: int) -> bytes:
        self.graph.outputs = [output]
        return bytes(encode(self.graph))

    def shape(self, x: int) -> list[int]:
        return list(self.graph.tensors[x].shape)

    def _tensor(self, shape: list[int], dtype: str = "float32", data: Any = None) -> int:
        self.graph.tensors.append(Tensor(f"t{len(self.graph.tensors)}", shape, dtype, data))
        return len(self.graph.tensors) - 1

    def _ints(self, values: list[int]) -> int:
        return self._tensor([len(values)], "int32", values)

    def _layer(self, x: int, shape: list[int], fan_in: int, outputs: int) -> list[int]:
        weights = self.random.uniform(-1, 1, shape) * math.sqrt(3 / fan_in)
        return [x, self._tensor(shape, data=weights), self._tensor([outputs], data=[0] * outputs)]

    def _node(self, code: int, inputs: list[int], shape: list[int], *options: int) -> int:
        kind = (options[0], list(options[1:])) if options else (0, [])
        self.graph.nodes.append(Node(code, inputs, [self._tensor(shape)], kind))
        return len(self.graph.tensors) - 1

    def conv(self, x: int, outputs: int, size: int, stride: int = 1, act: int = NONE) -> int:
        """With 0 outputs it is depthwise."""
        _, height, width, depth = self.shape(x)
        shape = [1, -(-height // stride), -(-width // stride), outputs or depth]
        if outputs == 0:
            inputs = self._layer(x, [1, size, size, depth], size * size, depth)
            return self._node(4, inputs, shape, 2, 0, stride, stride, 1, act, 1, 1)
        inputs = self._layer(x, [outputs, size, size, depth], size * size * depth, outputs)
        return self._node(3, inputs, shape, 1, 0, stride, stride, act, 1, 1)

    def pool(self, x: int) -> int:
        _, height, width, depth = self.shape(x)
        return self._node(17, [x], [1, height // 2, width // 2, depth], 5, 1, 2, 2, 2, 2)

    def dense(self, x: int, outputs: int, act: int = NONE) -> int:
        *rows, depth = self.shape(x)
        inputs = self._layer(x, [outputs, depth], depth, outputs)
        return self._node(9, inputs, [*rows, outputs], 8, act, 0, 1)

    def add(self, a: int, b: int, act: int = NONE) -> int:
        return self._node(0, [a, b], self.shape(a), 11, act)

    def reshape(self, x: int, shape: list[int]) -> int:
        return self._node(22, [x, self._ints(shape)], shape)

    def flatten(self, x: int) -> int:
        return self.reshape(x, [1, math.prod(self.shape(x))])

    def average(self, x: int) -> int:
        shape = self.shape(x)
        return self._node(
            40, [x, self._ints(list(range(1, len(shape) - 1)))], [1, shape[-1]], 27, 0
        )

    def gelu(self, x: int) -> int:
        return self._node(150, [x], self.shape(x))

    def norm(self, x: int) -> int:
        shape = self.shape(x)
        rows, depth, last = [*shape[:-1], 1], shape[-1:], self._ints([-1])
        centered = self._node(41, [x, self._node(40, [x, last], rows, 27, 1)], shape)
        variance = self._node(40, [self._node(18, [centered, centered], shape), last], rows, 27, 1)
        factor = self._node(76, [self.add(variance, self._tensor([], data=1e-5))], rows)
        unit = self._node(18, [centered, factor], shape)
        scaled = self._node(18, [unit, self._tensor(depth, data=np.ones(depth))], shape)
        return self.add(scaled, self._tensor(depth, data=np.zeros(depth)))

    def attend(self, q: int, k: int, v: int, heads: int) -> int:
        _, length, width = self.shape(q)
        split, by_head = [1, length, heads, width // heads], [1, heads, length, width // heads]
        order = self._ints([0, 2, 1, 3])
        q = self._node(18, [q, self._tensor([], data=split[-1] ** -0.5)], self.shape(q))
        q, k, v = (self._node(39, [self.reshape(x, split), order], by_head) for x in (q, k, v))
        square = [1, heads, length, length]
        shares = self._node(25, [self._node(126, [q, k], square, 101, 0, 1)], square, 9, ONE)
        mixed = self._node(39, [self._node(126, [shares, v], by_head, 101), order], split)
        return self.reshape(mixed, [1, length, width])


class Torch:
    """Runs eagerly. The first pass makes the parameters, and later ones take them in turn."""

    def __init__(self) -> None:
        import torch

        self.torch, self.f = torch, torch.nn.functional
        self.parameters: list[Any] = []
        self.taken = 0

    def _take(self, shape: list[int], fan_in: int = 0, center: float = 0) -> Any:
        if self.taken == len(self.parameters):
            bound = math.sqrt(3 / fan_in) if fan_in else 0
            values = self.torch.empty(shape).uniform_(center - bound, center + bound)
            self.parameters.append(values.requires_grad_())
        self.taken += 1
        return self.parameters[self.taken - 1]

    def _activate(self, x: Any, act: int) -> Any:
        return x if act == NONE else (self.f.relu if act == RELU else self.f.relu6)(x, inplace=True)

    def shape(self, x: Any) -> list[int]:
        return list((x.permute(0, 2, 3, 1) if x.dim() == 4 else x).shape)

    def conv(self, x: Any, outputs: int, size: int, stride: int = 1, act: int = NONE) -> Any:
        groups = 1 if outputs else x.shape[1]
        outputs, depth = outputs or groups, x.shape[1] // groups
        weights = self._take([outputs, depth, size, size], depth * size * size)
        y = self.f.conv2d(x, weights, self._take([outputs]), stride, size // 2, groups=groups)
        return self._activate(y, act)

    def pool(self, x: Any) -> Any:
        return self.f.max_pool2d(x, 2)

    def dense(self, x: Any, outputs: int, act: int = NONE) -> Any:
        weights = self._take([outputs, x.shape[-1]], x.shape[-1])
        return self._activate(self.f.linear(x, weights, self._take([outputs])), act)

    def add(self, a: Any, b: Any, act: int = NONE) -> Any:
        return self._activate(a + b, act)

    def flatten(self, x: Any) -> Any:
        return x.flatten(1)

    def average(self, x: Any) -> Any:
        return x.mean((2, 3) if x.dim() == 4 else 1)

    def gelu(self, x: Any) -> Any:
        return self.f.gelu(x)

    def norm(self, x: Any) -> Any:
        depth = [x.shape[-1]]
        return self.f.layer_norm(x, depth, self._take(depth, center=1), self._take(depth))

    def attend(self, q: Any, k: Any, v: Any, heads: int) -> Any:
        by_head = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (q, k, v))
        return self.f.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)


def resnet8(n: Any, x: Any) -> Any:
    x = n.conv(x, 16, 3, 1, RELU)
    for depth, stride in ((16, 1), (32, 2), (64, 2)):
        y = n.conv(n.conv(x, depth, 3, stride, RELU), depth, 3)
        x = n.add(y, x if stride == 1 else n.conv(x, depth, 1, stride), RELU)
    return n.dense(n.average(x), 10)


def mobilenet_v2(n: Any, x: Any) -> Any:
    x = n.conv(n.conv(n.conv(x, 32, 3, 2, RELU6), 0, 3, 1, RELU6), 16, 1)
    stages = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for depth, blocks, stride in stages:
        for block in range(blocks):
            wide = n.conv(x, 6 * n.shape(x)[-1], 1, 1, RELU6)
            y = n.conv(n.conv(wide, 0, 3, 1 if block else stride, RELU6), depth, 1)
            x = n.add(y, x) if block else y
    return n.dense(n.average(n.conv(x, 1280, 1, 1, RELU6)), 1000)


def transformer(n: Any, x: Any) -> Any:
    x = n.dense(x, 128)
    for _ in range(2):
        y = n.norm(x)
        x = n.add(n.dense(n.attend(*(n.dense(y, 128) for _ in "qkv"), 4), 128), x)
        x = n.add(n.dense(n.gelu(n.dense(n.norm(x), 512)), 128), x)
    return n.dense(n.average(n.norm(x)), 10)


def fashion(n: Any, x: Any) -> Any:
    x = n.pool(n.conv(n.pool(n.conv(x, 16, 3, 1, RELU)), 32, 3, 1, RELU))
    return n.dense(n.dense(n.flatten(x), 64, RELU), 10)
