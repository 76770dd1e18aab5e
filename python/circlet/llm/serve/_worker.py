"""Answers one request at a time, on a thread of its own, so that each gets all of the cores."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from circlet.llm import Answer, LanguageModel


class Job:
    """The model never waits for the client: pieces collect here until they are sent."""

    def __init__(
        self, executor: ThreadPoolExecutor, model: LanguageModel, chat: dict[str, Any]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._pieces: asyncio.Queue[str | None] = asyncio.Queue()
        self._cancelled = threading.Event()
        self.future: Future[Answer] = executor.submit(self._write, model, chat)
        self.future.add_done_callback(lambda _: self._post(None))

    def cancel(self) -> None:
        self._cancelled.set()
        self.future.cancel()

    async def pieces(self) -> AsyncIterator[str]:
        """First an empty one, if the prompt is accepted. After the last, `future` is done."""
        while (piece := await self._pieces.get()) is not None:
            yield piece

    def _post(self, piece: str | None) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._pieces.put_nowait, piece)

    def _write(self, model: LanguageModel, chat: dict[str, Any]) -> Answer:
        answer = model.chat(**chat, should_stop=self._cancelled.is_set)
        self._post("")
        for piece in answer:
            self._post(piece)
        return answer


class Worker:
    def __init__(self, model: LanguageModel, max_queue: int) -> None:
        self._model = model
        self._max_queue = max_queue
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._jobs: list[Job] = []

    def submit(self, chat: dict[str, Any]) -> Job | None:
        """None if the queue is full."""
        self._jobs = [job for job in self._jobs if not job.future.done()]
        if len(self._jobs) > self._max_queue:
            return None
        self._jobs.append(Job(self._executor, self._model, chat))
        return self._jobs[-1]
