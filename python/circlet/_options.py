"""The settings of `load`, and compiling with them."""

import math
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real

from circlet import _native
from circlet._custom_op import CustomOp

# About 30 years, which still fits in 64 bits of nanoseconds.
_LONGEST_TIMEOUT = 1e9
_MOST_THREADS = 1024


def tensor_index(model: _native.Model, key: str | int) -> int:
    """The file's index for a tensor of the main subgraph."""
    if not isinstance(key, str):
        return key
    for index in range(model.subgraphs()[0][0]):
        if model.tensor(0, index)[0] == key:
            return index
    raise ValueError(f"the model has no tensor '{key}'")


@dataclass(frozen=True)
class Options:
    """The compiled model borrows `custom_ops`, so whoever keeps it keeps these too."""

    backends: tuple[str, ...] = ()
    placement: dict[str, str] = field(default_factory=dict)
    backend_options: dict[str, str] = field(default_factory=dict)
    threads: int = 1
    executor: str = "linear"
    custom_ops: dict[str, CustomOp] = field(default_factory=dict)
    memory_limit: float | None = None
    timeout: float | None = None
    keep_tensors: tuple[str | int, ...] = ()
    precision: str = "exact"
    cache_dir: bytes = b""

    def __post_init__(self) -> None:
        if self.executor not in ("linear", "parallel"):
            raise ValueError(f"executor is {self.executor!r}; expected 'linear' or 'parallel'")
        if self.precision not in ("exact", "fast"):
            raise ValueError(f"precision is {self.precision!r}; expected 'exact' or 'fast'")
        for name, texts in (("backends", self.backends), ("placement", self.placement.values())):
            if not all(isinstance(text, str) for text in texts):
                raise TypeError(f"{name} has {list(texts)}; expected the names of back ends")
        for name in ("backend_options", "custom_ops"):
            if not all(isinstance(key, str) for key in getattr(self, name)):
                raise TypeError(f"{name} has the keys {list(getattr(self, name))}; expected text")
        if not (isinstance(self.threads, Real) and self.threads in range(_MOST_THREADS + 1)):
            raise ValueError(f"threads is {self.threads!r}; expected 0 to {_MOST_THREADS}")
        for name, limit in (("memory_limit", self.memory_limit), ("timeout", self.timeout)):
            if limit is not None and not (isinstance(limit, Real) and float(limit) > 0):
                raise ValueError(f"{name} is {limit!r}; expected a positive number or None")

    @property
    def _seconds(self) -> float:
        return min(float(self.timeout or 0), _LONGEST_TIMEOUT)

    def compile(self, model: _native.Model, keep: Sequence[int] = ()) -> _native.CompiledModel:
        compiled = model.compile(
            self.backends,
            self.placement,
            self.backend_options,
            int(self.threads),
            self.executor == "parallel",
            [*keep, *(tensor_index(model, key) for key in self.keep_tensors)],
            self.custom_ops,
            math.ceil(min(self.memory_limit or 0, sys.maxsize)),
            self.precision == "fast",
            self.cache_dir,
            self._seconds,
        )
        for warning in compiled.warnings():
            warnings.warn(warning, RuntimeWarning, stacklevel=4)  # The caller of `load`.
        return compiled

    def new_session(self, compiled: _native.CompiledModel) -> _native.Session:
        return _native.Session(compiled, self._seconds)
