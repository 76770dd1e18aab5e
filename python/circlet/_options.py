"""The settings of `load`, and compiling with them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

from circlet import _native
from circlet._custom_op import CustomOp

# About 30 years, which still fits in 64 bits of nanoseconds.
_LONGEST_TIMEOUT = 1e9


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
    memory_limit: int | None = None
    timeout: float | None = None
    keep_tensors: tuple[str | int, ...] = ()
    precision: str = "exact"
    cache_dir: bytes = b""

    def __post_init__(self) -> None:
        if self.executor not in ("linear", "parallel"):
            raise ValueError(f"executor is {self.executor!r}; expected 'linear' or 'parallel'")
        if self.precision not in ("exact", "fast"):
            raise ValueError(f"precision is {self.precision!r}; expected 'exact' or 'fast'")
        for name, limit in (("memory_limit", self.memory_limit), ("timeout", self.timeout)):
            if limit is not None and not limit > 0:
                raise ValueError(f"{name} is {limit}; expected a positive number or None")

    def compile(self, model: _native.Model, keep: Sequence[int] = ()) -> _native.CompiledModel:
        compiled = model.compile(
            self.backends,
            self.placement,
            self.backend_options,
            self.threads,
            self.executor == "parallel",
            [*keep, *(tensor_index(model, key) for key in self.keep_tensors)],
            self.custom_ops,
            self.memory_limit or 0,
            self.precision == "fast",
            self.cache_dir,
        )
        for warning in compiled.warnings():
            warnings.warn(warning, RuntimeWarning, stacklevel=4)  # The caller of `load`.
        return compiled

    def new_session(self, compiled: _native.CompiledModel) -> _native.Session:
        return _native.Session(compiled, min(self.timeout or 0.0, _LONGEST_TIMEOUT))
