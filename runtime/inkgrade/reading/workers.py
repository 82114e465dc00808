"""One thread for each core, shared by pages and their lines, so that no core idles and none is crowded."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each holds a page, and past this many they mostly wait for Python's lock.
_MOST_THREADS = 12
# Enough waiting pages to keep the threads busy while the caller marks a script.
_AHEAD = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """The threads start when they are first needed, and end when this is no longer referred to."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads or min(usable_cores(), _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, "inkgrade-read")

    def stream(self, jobs: Iterable[Callable[[], Result] | None]) -> Iterator[Result | None]:
        """The results in order, with None for None. Only a few jobs are taken ahead of the caller."""
        pending: deque[Future[Result] | None] = deque()
        running = 0
        try:
            for job in jobs:
                pending.append(job and self._pool.submit(job))
                running += job is not None
                while pending and (running > self._threads + _AHEAD or not pending[0] or pending[0].done()):
                    oldest = pending.popleft()
                    running -= oldest is not None
                    yield oldest.result() if oldest else None
                    if oldest:  # One goes in for each that comes out, or a slow caller would leave none.
                        break
            while pending:
                oldest = pending.popleft()
                yield oldest.result() if oldest else None
        finally:
            for future in filter(None, pending):
                future.cancel()

    def share(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Like `map`. The caller does every item that no idle thread has begun, so a job may call this."""
        if self._threads == 1 or len(items) < 2:
            return [function(item) for item in items]
        offers = [self._pool.submit(function, item) for item in items]
        try:
            own = {at: function(items[at]) for at in reversed(range(len(items))) if offers[at].cancel()}
            return [own[at] if at in own else offer.result() for at, offer in enumerate(offers)]
        except BaseException:
            # Otherwise the other items would go on using a model that has failed or is being closed.
            wait([offer for offer in offers if not offer.cancel()])
            raise
