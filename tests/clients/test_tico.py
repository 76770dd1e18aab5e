"""Circle files that tico writes, compared with the PyTorch modules they came from."""

import subprocess

import numpy as np
import pytest
import tico
import timm
import torch
from torch import nn


def cnn():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU6(),
        nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=8),
        nn.InstanceNorm2d(8, affine=True),
        nn.PReLU(8),
        nn.MaxPool2d(3, 2, 1),
        nn.ConvTranspose2d(8, 4, 2, stride=2),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(4 * 8 * 8, 10),
    )


class Block(nn.Module):
    """A decoder block as in Llama."""

    def __init__(self, width=64, heads=4, length=12):
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.RMSNorm(width, eps=1e-5) for _ in range(2))
        for norm in self.norms:
            nn.init.normal_(norm.weight, 1, 0.2)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width, bias=False)
        self.gate, self.up = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)
        self.down = nn.Linear(2 * width, width)
        self.register_buffer("mask", torch.full((length, length), -1e9).triu(1))

    def forward(self, x):
        parts = self.qkv(self.norms[0](x)).split(x.shape[-1], -1)
        q, k, v = (part.reshape(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in parts)
        weights = (q @ k.transpose(2, 3) / q.shape[-1] ** 0.5 + self.mask).softmax(-1)
        x = x + self.mix((weights @ v).transpose(1, 2).reshape(x.shape))
        y = self.norms[1](x)
        return x + self.down(nn.functional.silu(self.gate(y)) * self.up(y))


def resnet18():
    return timm.create_model("resnet18.a1_in1k", pretrained=True)


@pytest.mark.parametrize(
    ("make", "shape"), [(cnn, (1, 3, 32, 32)), (Block, (2, 12, 64)), (resnet18, (1, 3, 224, 224))]
)
def test_outputs_are_pytorchs(make, shape, build, tmp_path):
    torch.manual_seed(0)
    module, x = make().eval(), torch.randn(shape)
    with torch.no_grad():
        expected = module(x).numpy().ravel()
    tico.convert(module, (x,)).save(str(tmp_path / "m.circle"))
    x.numpy().tofile(tmp_path / "in.0")
    for backend in ("cpu", "ref"):
        command = [build / "bin/onert_run", "--load:raw", "in", "--dump:raw", "out", "m.circle"]
        subprocess.run(command, cwd=tmp_path, env={"BACKENDS": backend}, check=True)
        error = np.abs(np.fromfile(tmp_path / "out.0", np.float32) - expected).max()
        print(backend, "error", error / np.abs(expected).max())
        assert error <= 1e-4 * np.abs(expected).max()
