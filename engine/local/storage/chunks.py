"""Bounds on one step of bulk work, so that it takes little memory and soon lets others write."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

CHUNK_ROWS = 1000
CHUNK_BYTES = 4 * 2**20


def first_chunk(rows: Iterable[T], size_of: Callable[[T], int]) -> list[T]:
    """Reads `rows` only until they add up to a chunk. There is always room for one."""
    taken, size = [], 0
    for row in rows:
        taken.append(row)
        size += size_of(row)
        if size >= CHUNK_BYTES or len(taken) >= CHUNK_ROWS:
            break
    return taken
