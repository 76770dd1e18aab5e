"""One measurement of one runtime, each in a process of its own."""

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.llm.llama_cpp import LlamaCpp, run
from bench.llm.prepare import EXPORTED_CONTEXT

PROMPT_TOKENS = 512
NEW_TOKENS = 64
SHORT_PROMPT = "The capital of France is"


@dataclass(frozen=True)
class Rates:
    prefill: float
    decode: float
    peak_bytes: int


def _run_measured(*command: object) -> tuple[str, int]:
    """Its output and peak memory, which is never reported as less than this process's."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:  # type: ignore[call-overload]
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return output, usage.ru_maxrss * 1024


def circlet_rates(program: Path, file: Path, threads: int, depth: int = 0) -> Rates:
    sizes = "--prompt-tokens", PROMPT_TOKENS, "--new-tokens", NEW_TOKENS, "--depth", depth
    output, peak = _run_measured(
        program, "bench", file, *sizes, "--threads", threads, "--runs", 1, "--json"
    )
    report = json.loads(output)
    return Rates(report["prefill_tokens_per_s"], report["decode_tokens_per_s"], peak)


def llama_rates(llama: LlamaCpp, file: Path, threads: int, depth: int = 0) -> Rates:
    sizes = "-p", PROMPT_TOKENS, "-n", NEW_TOKENS, "-d", depth
    program = llama.programs / "llama-bench"
    output, peak = _run_measured(program, "-m", file, *sizes, "-t", threads, "-r", 1, "-o", "json")
    prefill, decode = (test["avg_ts"] for test in json.loads(output))
    return Rates(prefill, decode, peak)


def litert_lm_rates(file: Path, threads: int) -> Rates:
    program = Path(sys.executable).with_name("litert-lm")
    sizes = "-p", PROMPT_TOKENS, "-d", NEW_TOKENS, "--max-num-tokens", EXPORTED_CONTEXT
    options = "--backend", "cpu", "--cpu-thread-count", threads, "--cache", "no"
    output, peak = _run_measured(program, "benchmark", file, *sizes, *options)
    prefill, decode = map(float, re.findall(r"(?:Prefill|Decode) speed:\s*([\d.]+)", output))
    return Rates(prefill, decode, peak)


def seconds_to_first_output(*command: object) -> float:
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        process.stdout.read(1)
        seconds = time.perf_counter() - start
        process.stdout.read()
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed")
    return seconds


def read_rate(threads: int) -> float:
    """Bytes a second from memory."""
    return float(run(sys.executable, "-m", __name__, threads))


def _best_read_rate(threads: int) -> float:
    parts = [np.ones((1 << 27) // threads, np.int32) for _ in range(threads)]
    seconds = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(10):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            seconds.append(time.perf_counter() - start)
    return sum(part.nbytes for part in parts) / min(seconds)


if __name__ == "__main__":
    print(_best_read_rate(int(sys.argv[1])))
