"""The result of a call."""

import functools
from typing import Any, ClassVar, SupportsIndex, overload

from circlet._tensors import Array


class Outputs(tuple[Array, ...]):
    """A tuple of arrays that can also be indexed by name.

    `dict(outputs)`, `name in outputs`, `items()` and `get()` work as for a mapping, but iterating
    gives the arrays.
    """

    __slots__ = ()
    _names: ClassVar[tuple[str, ...]] = ()

    def keys(self) -> tuple[str, ...]:
        return self._names

    def values(self) -> tuple[Array, ...]:
        return tuple(self)

    def items(self) -> tuple[tuple[str, Array], ...]:
        return tuple(zip(self._names, self, strict=True))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def __contains__(self, key: object, /) -> bool:
        return key in self._names if isinstance(key, str) else any(key is each for each in self)

    @overload
    def __getitem__(self, key: SupportsIndex | str, /) -> Array: ...
    @overload
    def __getitem__(self, key: slice, /) -> tuple[Array, ...]: ...
    def __getitem__(self, key: SupportsIndex | str | slice, /) -> Array | tuple[Array, ...]:
        if isinstance(key, str):
            if key not in self._names:
                raise KeyError(f"there is no output '{key}': the model has {list(self._names)}")
            key = self._names.index(key)
        return tuple.__getitem__(self, key)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._names, tuple(self))


@functools.cache
def outputs_named(names: tuple[str, ...]) -> type[Outputs]:
    """The names belong to a class, so that a result costs no more than a tuple."""
    return type("Outputs", (Outputs,), {"__slots__": (), "_names": names})


def _restore(names: tuple[str, ...], arrays: tuple[Array, ...]) -> Outputs:
    return outputs_named(names)(arrays)
