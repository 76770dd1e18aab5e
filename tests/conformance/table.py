"""The table of cases, which the modules cases_*.py fill."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from model import Model

QUANTIZED = "qint8 quint8 qint16"


@dataclass(frozen=True)
class Case:
    build: Callable[[Model, str, str], None]
    op: str
    kind: str
    seeds: int
    tolerance: float  # For floats, of the output's largest magnitude.
    steps: int  # For integers. Above 0 only where builds of TFLite differ among themselves.

    @property
    def name(self):
        return f"{self.op}-{self.kind}-{self.build.__name__}"

    def model(self, seed):
        model = Model(f"{self.name}-{seed}")
        self.build(model, self.op, self.kind)
        return model


_CASES = []


def cases(ops, kinds, seeds=2, tolerance=1e-5, steps=0):
    """Has `build(model, op, kind)` called for every operator, kind and seed."""

    def register(build):
        _CASES.extend(
            Case(build, op, kind, seeds, tolerance, steps)
            for op in ops.split()
            for kind in kinds.split()
        )
        return build

    return register


def all_cases():
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        importlib.import_module(path.stem)
    return _CASES
