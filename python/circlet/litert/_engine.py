"""An interpreter's session, and which intermediate tensors it keeps."""

from functools import cached_property

from circlet import _native
from circlet._options import Options

# Each tensor that is kept on demand costs a compilation, so after these all are kept.
_KEPT_ONE_BY_ONE = 3


class Engine:
    """Keeping a tensor prevents fusion, so few are kept until a program asks for more."""

    def __init__(self, model: _native.Model, options: Options) -> None:
        self.model = model
        self._options = options
        self._kept: set[int] = set()

    @cached_property
    def session(self) -> _native.Session:
        """Made late: TFLite describes a model that it cannot run, until allocate_tensors."""
        return self._options.new_session(self._options.compile(self.model, sorted(self._kept)))

    @cached_property
    def nodes(self) -> list[tuple[str, list[int], list[int]]]:
        return self.model.nodes()

    @cached_property
    def _computed(self) -> set[int]:
        return {index for _, _, outputs in self.nodes for index in outputs}

    def keep_all(self) -> None:
        self._kept = self._computed

    def keep_last(self) -> None:
        """Those that feed an output directly, which TFLite's own reuse of memory always spares."""
        results = set(self.model.subgraphs()[0][2])
        for _, inputs, outputs in self.nodes:
            if results.intersection(outputs):
                self._kept |= self._computed.intersection(inputs)

    def hides(self, index: int) -> bool:
        return index in self._computed and index not in self._kept

    def keep(self, index: int) -> None:
        """Makes way for a new session, in which every subgraph must be planned again."""
        self._kept.add(index)
        if len(self._kept) > _KEPT_ONE_BY_ONE:
            self.keep_all()
        vars(self).pop("session", None)
