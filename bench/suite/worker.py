"""Loads, runs and times one model on one peer, in a process of its own.

Writes output_<i>.npy and, with the keys of `circlet bench --json`, timing.json.
"""

import argparse
import json
import re
import statistics
import time
from pathlib import Path

from bench.suite import models
from bench.suite.peers import WORKERS, Job, Peer

TIMING_FILE = "timing.json"
MIN_RUNS = 3
# The share of the time budget that is spent again, first, on warming up.
WARM_UP_SHARE = 0.2


def _memory_bytes(field: str) -> int:
    """From /proc, because getrusage's peak includes that of the process that started us."""
    (kib,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kib) * 1024


def _run_for(peer: Peer, seconds: float, min_runs: int) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < min_runs or time.perf_counter() < end:
        times.append(peer.timed_invoke_ms())
    return times


def _measure(peer: Peer, seconds: float, output_dir: Path) -> None:
    inputs = models.load_arrays(peer.job.folder, "input")
    start_rss = _memory_bytes("VmRSS")
    start = time.perf_counter()
    peer.load()
    prepare_ms = (time.perf_counter() - start) * 1e3
    peer.bind(inputs)
    peer.invoke()
    peak_rss = _memory_bytes("VmHWM")
    models.save_arrays(output_dir, "output", peer.outputs())
    _run_for(peer, seconds * WARM_UP_SHARE, min_runs=0)
    times = _run_for(peer, seconds, MIN_RUNS)
    timing = {
        "median_ms": statistics.median(times),
        "min_ms": min(times),
        "prepare_ms": prepare_ms,
        "start_rss_bytes": start_rss,
        "peak_rss_bytes": peak_rss,
    }
    (output_dir / TIMING_FILE).write_text(json.dumps(timing))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=WORKERS)
    parser.add_argument("job", type=json.loads, help="the fields of a Job, as JSON")
    parser.add_argument("--convert", action="store_true", help="only convert the model")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--output-dir", type=Path)
    args = parser.parse_args()
    peer = WORKERS[args.peer](Job(**args.job | {"folder": Path(args.job["folder"])}))
    if args.convert:
        peer.convert()
    else:
        _measure(peer, args.seconds, args.output_dir)


if __name__ == "__main__":
    main()
