"""Uses several cores for reads, which SQLite and NumPy do without holding the interpreter."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_THREADS = min(3, os.cpu_count() or 1)


def map_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Maps `work` over the items in order, on threads that keep a few ahead of the caller."""
    begun: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(_THREADS, "queuescope-ahead")
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > 2 * _THREADS or begun[0].done():
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
