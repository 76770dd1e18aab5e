"""An answer that is written as it is read."""

import threading
from collections.abc import Callable, Iterator

from circlet import _native


class Answer(Iterator[str]):
    """Yields text in whole characters. It holds a generator until it ends or is dropped."""

    def __init__(
        self,
        generator: _native.Generator,
        give_back: Callable[[_native.Generator], None],
        should_stop: Callable[[], bool] | None,
    ) -> None:
        self._generator: _native.Generator | None = generator
        self._give_back = give_back
        self._should_stop = should_stop
        self._last = generator.answer()
        self._lock = threading.RLock()

    def __next__(self) -> str:
        text = None
        with self._lock:
            try:
                if self._generator is not None:
                    text = self._generator.next(self._should_stop)
                    self._last = self._generator.answer()
            finally:
                if text is None:
                    self.close()
        if text is None:
            raise StopIteration
        return text

    def close(self) -> None:
        """Ends the answer where it is."""
        with self._lock:
            generator, self._generator = self._generator, None
        if generator is not None:
            self._give_back(generator)

    def __del__(self) -> None:
        self.close()

    @property
    def finish(self) -> str | None:
        """Why it ended: "stop", "max_tokens", "context_full" or "cancelled". None until then."""
        if self._last.finish != "not_yet":
            return self._last.finish
        return "cancelled" if self._generator is None else None

    @property
    def tokens(self) -> list[int]:
        return self._last.tokens

    @property
    def prompt_tokens(self) -> int:
        return self._last.prompt_tokens

    @property
    def reused_tokens(self) -> int:
        """Of the prompt: those that the cache held already."""
        return self._last.reused_tokens

    @property
    def guessed_tokens(self) -> int:
        """Of the answer: those that prompt lookup got right."""
        return self._last.guessed_tokens
