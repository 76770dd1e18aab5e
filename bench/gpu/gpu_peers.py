"""What circlet's GPU back ends are timed against. Each peer is a function that does one run."""

from collections.abc import Callable
from typing import Any

import numpy as np

Run = Callable[[], object]
DECODED_POSITION = 255  # As in gpu_bench.cc.


def _as_cuda_graph(work: Callable[[], Any], finish: Callable[[Any], object]) -> Run:
    import torch

    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        for _ in range(3):
            work()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            result = work()

    def run(keep_alive: object = work) -> None:
        graph.replay()
        finish(result)

    return run


def cudnn(network: str, batch: int, half: bool) -> Run:
    """Batch norm folded, TF32 off, and the input already on the device. Halves are NHWC."""
    import torch
    import torchvision
    from torch.fx.experimental.optimization import fuse

    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    model = fuse(torchvision.models.get_model(network).eval()).cuda()
    images = torch.randn(batch, 3, 224, 224, device="cuda")
    if half:
        model, images = (x.half().to(memory_format=torch.channels_last) for x in (model, images))
    return _as_cuda_graph(lambda: model(images), lambda _: torch.cuda.synchronize())


def pytorch_smollm2() -> Run:
    """One decoding step of SmolLM2-360M in float16, with its logits brought to the host."""
    import torch
    from torch.nn import functional

    hidden, inner, heads, key_heads, depth = 960, 2560, 15, 5, 64

    def random(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device="cuda", dtype=torch.half) / shape[-1] ** 0.5

    embeddings, gain = random(49152, hidden), random(hidden)
    cosines, sines = random(depth), random(depth)
    sizes = [hidden, key_heads * depth, key_heads * depth, hidden, inner, inner]
    layers = [
        [random(size, hidden) for size in sizes]
        + [random(hidden, inner), random(2, 1, key_heads, DECODED_POSITION + 1, depth)]
        for _ in range(32)
    ]
    token = torch.zeros(1, dtype=torch.long, device="cuda")

    def turned(x: torch.Tensor) -> torch.Tensor:
        x = x.view(1, -1, 1, depth)
        return x * cosines + x.roll(depth // 2, -1) * sines

    def step() -> torch.Tensor:
        x = embeddings[token]
        for q, k, v, out, gate, up, down, cache in layers:
            y = functional.rms_norm(x, [hidden], gain)
            cache[0, :, :, -1:] = turned(y @ k.T)
            cache[1, :, :, -1:] = (y @ v.T).view(1, key_heads, 1, depth)
            y = functional.scaled_dot_product_attention(
                turned(y @ q.T), cache[0], cache[1], enable_gqa=True
            )
            x = x + y.reshape(1, heads * depth) @ out.T
            y = functional.rms_norm(x, [hidden], gain)
            x = x + (functional.silu(y @ gate.T) * (y @ up.T)) @ down.T
        return functional.rms_norm(x, [hidden], gain) @ embeddings.T

    return _as_cuda_graph(step, lambda logits: logits.cpu())


def litert(path: str, half: bool) -> Run:
    """LiteRT's GPU accelerator, with its inputs written and its outputs read."""
    from ai_edge_litert.compiled_model import (
        CompiledModel,
        GpuOptions,
        HardwareAccelerator,
        Options,
        TensorBuffer,
    )

    accelerators = HardwareAccelerator.GPU | HardwareAccelerator.CPU
    options = Options(accelerators, gpu_options=GpuOptions(enforce_f32=not half))
    model = CompiledModel.from_file(path, options=options)
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    given, wanted = (
        [
            np.zeros(each["shape"], each["dtype"])
            for each in map(TensorBuffer.get_tensor_details, buffers)
        ]
        for buffers in (inputs, outputs)
    )

    def run() -> None:
        for buffer, array in zip(inputs, given, strict=True):
            buffer.write(array)
        model.run_by_index(0, inputs, outputs)
        for buffer, array in zip(outputs, wanted, strict=True):
            buffer.read(array.size, array.dtype)

    return run
