"""The result of a call."""

import functools
from typing import Any, ClassVar, SupportsIndex, overload

from circlet._tensors import Array


class Outputs(tuple[Array, ...]):
    """A tuple of arrays that can also be indexed by name. `dict(outputs)` works too."""

    __slots__ = ()
    _names: ClassVar[tuple[str, ...]] = ()

    def keys(self) -> tuple[str, ...]:
        return self._names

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
