"""Times a GPU back end against a peer, taking turns.

The peer of mobilenet_v2 and resnet50 is cuDNN, that of smollm2 is PyTorch, and that of a model file
is LiteRT's GPU accelerator.
"""

import argparse
import json
import statistics
import subprocess
import time

import gpu_peers

ROUNDS = 5
RUNS = 30
NETWORKS = ("mobilenet_v2", "resnet50")


def median_ms(run: gpu_peers.Run) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def ask(process: subprocess.Popen[str], request: str) -> dict[str, float]:
    assert process.stdin and process.stdout
    process.stdin.write(request)
    process.stdin.flush()
    answer: dict[str, float] = json.loads(process.stdout.readline())
    return answer


def peer_for(model: str, batch: int, half: bool) -> gpu_peers.Run:
    if model in NETWORKS:
        return gpu_peers.cudnn(model, batch, half)
    return gpu_peers.pytorch_smollm2() if model == "smollm2" else gpu_peers.litert(model, half)


def compare(model: str, arguments: argparse.Namespace) -> float:
    """The speed-up. cuDNN's input is already on the device, so against it ours is too."""
    peer = peer_for(model, arguments.batch, arguments.fast)
    settings = [*arguments.option, *(["fast"] if arguments.fast else [])]
    command = [arguments.program, model, str(arguments.batch), arguments.backend, *settings]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as ours:
        print(model, ask(ours, ""))
        rounds = [ask(ours, "\n") | {"peer_ms": median_ms(peer)} for _ in range(ROUNDS)]
    ms = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
    speedup = ms["peer_ms"] / ms["on_device_ms" if model in NETWORKS else "with_transfers_ms"]
    print(
        " ",
        ", ".join(f"{key} {value:.3f}" for key, value in ms.items()),
        f"{speedup:.2f}x",
        flush=True,
    )
    return speedup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/release/bin/gpu_bench")
    parser.add_argument("--backend", default="opencl")
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--fast", action="store_true", help="and the peer in float16")
    parser.add_argument("models", nargs="*", default=NETWORKS)
    arguments = parser.parse_args()
    speedups = [compare(model, arguments) for model in arguments.models]
    print(f"geometric mean {statistics.geometric_mean(speedups):.2f}x, least {min(speedups):.2f}x")


if __name__ == "__main__":
    main()
