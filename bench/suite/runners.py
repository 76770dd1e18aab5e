"""Starts circlet or a peer in a fresh process for one round, and checks what it computed."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from bench.suite import check, limit, machine, models, worker
from bench.suite.catalog import Model
from bench.suite.peers import Job
from bench.suite.results import CIRCLET_PYTHON, Timing

# Far beyond any conversion or round, even on a small board: one that takes this long has hung.
TIMEOUT_SECONDS = 600


class CannotRunError(Exception):
    """A runtime refused the model, crashed, or got it wrong."""


class WrongOutputError(CannotRunError):
    pass


def _cause(stderr: str) -> str:
    """A library's own report, or else the last line less the name of its exception."""
    reports = re.findall(r"^Error\b.*", stderr, re.MULTILINE)
    line = reports[0] if reports else stderr.strip().rpartition("\n")[2]
    return re.sub(r"^[\w.]+: ", "", line)


def _execute(command: list[Any], threads: int) -> str:
    """Runs on exactly `threads` CPUs, so that no runtime gains by starting more threads."""
    cpus = ",".join(map(str, machine.fastest_cpus(threads, os.sched_getaffinity(0))))
    try:
        done = subprocess.run(
            ["taskset", "--cpu-list", cpus, *map(str, command)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise CannotRunError(f"no answer in {TIMEOUT_SECONDS} s") from error
    if done.returncode < 0:
        raise CannotRunError(f"crashed ({signal.Signals(-done.returncode).name})")
    if done.returncode:
        raise CannotRunError(_cause(done.stderr) or f"exit status {done.returncode}")
    return done.stdout


class Case:
    """One model on one number of threads."""

    def __init__(self, model: Model, folder: Path, threads: int, circlet: Path) -> None:
        graph = schema.Model.GetRootAs((folder / models.MODEL_FILE).read_bytes()).Subgraphs(0)
        inputs = [graph.Tensors(index) for index in graph.InputsAsNumpy()]
        outputs = [graph.Tensors(index) for index in graph.OutputsAsNumpy()]
        self._job = Job(
            folder,
            threads,
            dynamic_range=model.precision == "dynrange",
            input_names=[tensor.Name().decode() for tensor in inputs],
            output_names=[tensor.Name().decode() for tensor in outputs],
        )
        self._model = model
        self._circlet = circlet
        self._precise_peers: set[str] = set()
        self._circlet_ms: float | None = None
        self.circlet_isa: str | None = None

    def _check(self, output_dir: Path, *, bit_exact: bool) -> None:
        actual = models.load_arrays(output_dir, "output")
        expected = models.load_arrays(self._job.folder, "output")
        if len(actual) != len(expected):
            raise CannotRunError(f"{len(actual)} outputs instead of {len(expected)}")
        for index, arrays in enumerate(zip(actual, expected, strict=True)):
            if fault := check.find_fault(self._model, *arrays, bit_exact=bit_exact):
                raise WrongOutputError(f"wrong output {index}: {fault}")

    def _run_worker(self, peer: str, *options: Any) -> None:
        precise = peer in self._precise_peers
        job = json.dumps(asdict(replace(self._job, precise=precise)), default=str)
        _execute([sys.executable, "-m", worker.__name__, peer, job, *options], self._job.threads)

    def convert_for(self, peer: str) -> None:
        self._run_worker(peer, "--convert")

    def time_peer(self, peer: str, seconds: float) -> Timing:
        """With the peer's default arithmetic, unless that gets the model wrong."""
        try:
            return self._time_worker(peer, seconds)
        except WrongOutputError as error:
            self._precise_peers.add(peer)
            with suppress(CannotRunError):
                return self._time_worker(peer, seconds)
            raise error

    def _time_worker(self, peer: str, seconds: float) -> Timing:
        with tempfile.TemporaryDirectory() as scratch:
            self._run_worker(peer, "--seconds", seconds, "--output-dir", scratch)
            self._check(Path(scratch), bit_exact=peer == CIRCLET_PYTHON)
            return Timing.parse(json.loads(Path(scratch, worker.TIMING_FILE).read_text()))

    def _run_circlet(self, verb: str, *options: Any) -> str:
        command = [self._circlet, verb, self._job.tflite, "--threads", self._job.threads, *options]
        for path in models.array_files(self._job.folder, "input"):
            command += ["--input", path]
        return _execute(command, self._job.threads)

    def _bench_circlet(self, runs: int) -> Timing:
        report = json.loads(self._run_circlet("bench", "--runs", runs, "--json"))
        self.circlet_isa = report["isa"]
        return Timing.parse(report)

    def limit_ms(self) -> float:
        return limit.least_ms(json.loads(self._run_circlet("profile", "--runs", 1, "--json")))

    def time_circlet(self, seconds: float) -> Timing:
        if self._circlet_ms is None:
            with tempfile.TemporaryDirectory() as scratch:
                self._run_circlet("run", "--output-dir", scratch)
                self._check(Path(scratch), bit_exact=True)
            self._circlet_ms = self._bench_circlet(runs=1).min_ms
        return self._bench_circlet(max(worker.MIN_RUNS, round(seconds * 1e3 / self._circlet_ms)))
