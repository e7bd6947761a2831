"""Runs work in parallel, for trials, judging and checking alike."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from queue import SimpleQueue
from typing import Self, TypeVar

Result = TypeVar("Result")

_POLL_SECONDS = 0.05
"""How soon a waiting thread notices that it was cancelled."""


class Pool:
    """Up to `size` threads. Unlike an executor's, they never keep a cancelled process alive."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = 0
        self._closed = False
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Drop the work that has not begun, and wait for nothing."""
        self._closed = True
        for _thread in range(self._threads):
            self._queue.put(None)

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        """Queue some work. Call this from one thread only."""
        future: Future[Result] = Future()

        def settle() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        self._queue.put(settle)
        if self._threads < self._size:
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()
        return future

    def _serve(self) -> None:
        while (job := self._queue.get()) and not self._closed:
            job()


def wait_for_any(
    futures: Collection[Future[Result]], cancel: threading.Event
) -> list[Future[Result]]:
    """Return the futures that are done, in their order. It is empty only after a cancellation."""
    while futures and not cancel.is_set():
        if wait(futures, _POLL_SECONDS, FIRST_COMPLETED).done:
            break
    return [future for future in futures if future.done()]


def as_they_end(futures: Iterable[Future[Result]], cancel: threading.Event) -> Iterator[Result]:
    """Yield each result as it comes, until all have come or `cancel` is set."""
    waiting = dict.fromkeys(futures)
    while done := wait_for_any(waiting, cancel):
        for future in done:
            del waiting[future]
            yield future.result()
