"""What a comparison measured, and its JSON form."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.suite import models

FORMAT_VERSION = 1
CIRCLET = "circlet"
# The same engine, called through the Interpreter of its Python package.
CIRCLET_PYTHON = "circlet_python"
OURS = (CIRCLET, CIRCLET_PYTHON)
BASELINE = "litert"


@dataclass(frozen=True)
class Timing:
    """One runtime's round on one model."""

    median_ms: float
    min_ms: float
    prepare_ms: float
    added_bytes: int

    @staticmethod
    def parse(report: dict[str, Any]) -> "Timing":
        """From what `circlet bench --json` prints."""
        added = report["peak_rss_bytes"] - report["start_rss_bytes"]
        return Timing(report["median_ms"], report["min_ms"], report["prepare_ms"], added)


@dataclass
class Row:
    """One model on one number of threads. A runtime has either rounds or a failure."""

    model: str
    threads: int
    rounds: dict[str, list[Timing]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    # The least that the model's products and weights could take on this machine.
    limit_ms: float | None = None

    def ms(self, runtime: str) -> float:
        """The best round's median: other work on the machine only ever slows a round."""
        return min(timing.median_ms for timing in self.rounds[runtime])

    def prepare_ms(self, runtime: str) -> float:
        return min(timing.prepare_ms for timing in self.rounds[runtime])

    def added_mib(self, runtime: str) -> float:
        return statistics.median(timing.added_bytes for timing in self.rounds[runtime]) / 2**20

    def fastest_peer(self) -> str | None:
        return min((r for r in self.rounds if r not in OURS), key=self.ms, default=None)

    def speedup(self, peer: str | None, ours: str = CIRCLET) -> float | None:
        """How many times faster circlet is than `peer`, if both ran."""
        if peer not in self.rounds or ours not in self.rounds:
            return None
        return self.ms(peer) / self.ms(ours)


@dataclass
class Results:
    date: str
    processor: str
    # Each peer's version.
    peers: dict[str, str]
    rounds: int
    seconds: float
    isa: str | None = None
    rows: list[Row] = field(default_factory=list)

    def by_threads(self) -> dict[int, list[Row]]:
        counts = sorted({row.threads for row in self.rows})
        return {count: [row for row in self.rows if row.threads == count] for count in counts}

    def save(self, path: Path) -> None:
        with models.staged(path) as draft:
            draft.write_text(json.dumps({"version": FORMAT_VERSION} | asdict(self), indent=1))
