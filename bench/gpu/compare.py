"""Times circlet's GPU back ends against PyTorch with cuDNN, taking turns. Needs torchvision."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable

import torch
import torchvision
from torch.fx.experimental.optimization import fuse

ROUNDS = 5
RUNS = 30
VARIANTS = {
    "opencl": ["opencl"],
    "opencl-untuned": ["opencl", "opencl.tuning=off"],
    "opencl-full": ["opencl", "opencl.tuning=full"],
    "opencl-fp16": ["opencl", "opencl.precision=fp16"],
    "acl_cl": ["acl_cl"],
}


def cudnn_timer(network: str, batch: int) -> Callable[[], float]:
    """Float32 with TF32 off, batch norm folded, as a CUDA graph, with the input on the device."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    model = fuse(torchvision.models.get_model(network).eval()).cuda()
    images = torch.randn(batch, 3, 224, 224, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        for _ in range(3):
            model(images)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            model(images)

    def median_ms(keep_alive: object = (model, images)) -> float:
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            graph.replay()
            torch.cuda.synchronize()
            times.append(1e3 * (time.perf_counter() - start))
        return statistics.median(times)

    return median_ms


def ask(process: subprocess.Popen[str], request: str) -> dict[str, float]:
    assert process.stdin and process.stdout
    process.stdin.write(request)
    process.stdin.flush()
    answer: dict[str, float] = json.loads(process.stdout.readline())
    return answer


def compare(program: str, network: str, batch: int, variants: list[str]) -> None:
    cudnn = cudnn_timer(network, batch)
    processes = {}
    for name in variants:  # One at a time, so that each tunes on an idle device.
        start = time.perf_counter()
        command = [program, network, str(batch), *VARIANTS[name]]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        print(
            network, batch, name, ask(process, ""), f"ready in {time.perf_counter() - start:.1f} s"
        )
        processes[name] = process
    rounds = [
        (cudnn(), {name: ask(processes[name], "\n") for name in variants}) for _ in range(ROUNDS)
    ]
    peer = statistics.median(peer for peer, _ in rounds)
    print(f"{network} batch {batch}: cuDNN {peer:.3f} ms")
    for name, process in processes.items():
        process.communicate()
        resident, whole = (
            statistics.median(ours[name][key] for _, ours in rounds)
            for key in ("on_device_ms", "with_transfers_ms")
        )
        print(
            f"  {name}: {resident:.3f} ms, {peer / resident:.2f}x; {whole:.3f} ms with transfers",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/release/bin/gpu_bench")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("variants", nargs="+", choices=VARIANTS)
    arguments = parser.parse_args()
    for network in ("mobilenet_v2", "resnet50"):
        compare(arguments.program, network, arguments.batch, arguments.variants)


if __name__ == "__main__":
    main()
