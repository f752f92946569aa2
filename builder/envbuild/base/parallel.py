"""Threads that stop together."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from envbuild.base.terminal import Advance

T = TypeVar("T")
Item = TypeVar("Item")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def once(make: Callable[[], T]) -> Callable[[], T]:
    """Like `cache`, but threads that ask at the same moment wait for the first, and do not repeat it."""
    lock, remembered = threading.Lock(), cache(make)

    def result() -> T:
        with lock:
            return remembered()

    return result


class Workers(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.stopping = threading.Event()

    def watching(self, advance: Advance) -> Advance:
        """Ends a long task at its next report of progress, so that a failure need not wait for it."""

        def advance_or_stop(size: int) -> None:
            if self.stopping.is_set():
                raise CancelledError
            advance(size)

        return advance_or_stop


@contextmanager
def workers(count: int) -> Iterator[Workers]:
    pool = Workers(max(count, 1))
    try:
        yield pool
    finally:
        pool.stopping.set()
        # A stalled download never reaches its next report, and Ctrl-C must not wait for it.
        interrupted = isinstance(sys.exception(), KeyboardInterrupt | SystemExit)
        pool.shutdown(wait=not interrupted, cancel_futures=True)


def in_order(work: Callable[[Item], T], items: Iterable[Item], threads: int) -> Iterator[T]:
    """Like `Executor.map`, which would read all the items at once."""
    pending: deque[Future[T]] = deque()
    with workers(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
