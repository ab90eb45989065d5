"""Gather the requests of many threads into batches, with no thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

Job = TypeVar("Job")

_GATHERING_TIME = 0.05  # seconds; the threads of the last batch need a moment to step their environments


class Batcher(Generic[Job]):
    """Whichever waiting thread finds the model idle runs a batch for all."""

    def __init__(self, run: Callable[[list[Job]], None], size: int) -> None:
        self._run = run
        self._size = size
        self._changed = threading.Condition()
        self._waiting: list[tuple[Job, Future[None]]] = []
        self._busy = False
        self._expected = 1  # as many threads as were about last time, so that a lone one never waits

    def submit(self, job: Job) -> None:
        """Return once `job` has been run, or raise what its batch raised."""
        done: Future[None] = Future()
        with self._changed:
            self._waiting.append((job, done))
            self._changed.notify_all()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: done.done() or not self._busy)
                if done.done():
                    return done.result()
                self._busy = True
            self._run_next_batch()

    def _run_next_batch(self) -> None:
        batch: list[tuple[Job, Future[None]]] = []
        try:
            with self._changed:
                self._changed.wait_for(lambda: len(self._waiting) >= self._expected, _GATHERING_TIME)
                batch, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
            self._run([job for job, _ in batch])
        except BaseException as error:
            for _, done in batch:
                done.set_exception(error)
            if not isinstance(error, Exception):
                raise
        else:
            for _, done in batch:
                done.set_result(None)
        finally:
            with self._changed:
                self._expected = max(1, min(self._size, len(batch) + len(self._waiting)))
                self._busy = False
                self._changed.notify_all()
