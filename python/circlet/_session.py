"""A compiled model and its sessions, behind the callables that `load` returns."""

import os
import threading
import weakref

from circlet import _native
from circlet._options import Options
from circlet._source import ModelFile


class Program:
    """What all the sessions of a model share."""

    def __init__(self, file: ModelFile, options: Options) -> None:
        self.file = file
        self.options = options
        self.compiled = options.compile(file.native)


class Session:
    """`native` is for use under `lock`."""

    def __init__(self, program: Program, shapes: dict[int, list[list[int]]]) -> None:
        self.program = program
        # Re-entrant, so that a custom operator which calls its own model fails and does not hang.
        self.lock = threading.RLock()
        self.shapes = dict(shapes)  # What `resize` asked for, by subgraph.
        self._native: _native.Session | None = None
        self._state_lost = False
        self.native()
        _sessions.add(self)

    def native(self) -> _native.Session:
        if self._native is None:
            if self._state_lost:
                raise RuntimeError(
                    "this process was forked while another thread was changing the model's state;"
                    " reset() starts it again"
                )
            self._native = self.program.options.new_session(self.program.compiled)
            for subgraph, shapes in self.shapes.items():
                self._native.expect(subgraph, shapes)
        return self._native

    def resize(self, subgraph: int, shapes: list[list[int]]) -> None:
        with self.lock:
            self.native().expect(subgraph, shapes)
            self.shapes[subgraph] = shapes

    def reset(self) -> None:
        with self.lock:
            self._state_lost = False
            self.native().reset()

    def _survive_fork(self) -> None:
        """A call that another thread was in will never end here, so its session is given up."""
        if self.lock.acquire(blocking=False):
            self.lock.release()
            return
        self.lock = threading.RLock()
        if self._native is not None:
            self._native.abandon()
        self._native = None
        self._state_lost = self.program.file.native.stateful()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


def _after_fork() -> None:
    for session in list(_sessions):
        session._survive_fork()


os.register_at_fork(after_in_child=_after_fork)
