"""Keeps a node from filling its disk, on which it could then not even be emptied."""

import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from engine.local.storage.nodefile import beside
from engine.model.errors import DiskFull

ROOMY_BYTES = 256 * 2**20  # with more than this free, no single step can fill the disk

_TO_OPEN_BYTES = 128 * 2**10  # the log's index, and a first commit
_MOST_RESERVE_BYTES = 5 * 2**20  # what one step of emptying the Trash writes
_MOST_CACHED_BYTES = 8 * 2**20  # the rest of a transaction is in the log before its commit
_MOST_LOG_BYTES = 12 * 2**20


def free_bytes(path: Path) -> int:
    """The room on the disk that holds a file."""
    return shutil.disk_usage(path.parent).free


def log_limit(free: int) -> int:
    """How long the log may get before it is merged into the file."""
    return min(_MOST_LOG_BYTES, free // 8)


def check_to_open(path: Path, rewrite: bool) -> None:
    """Raises unless there is room for a log, and for an upgrade to `rewrite` all the file."""
    needed = _TO_OPEN_BYTES
    if rewrite:
        size = path.stat().st_size
        with suppress(FileNotFoundError):  # most of a node may still be in its log
            size += beside(path, "wal").stat().st_size
        needed += size * 3 // 2
    if free_bytes(path) < needed:
        why = f" To upgrade it takes {needed / 2**20:,.1f} MiB of free space." if rewrite else ""
        raise DiskFull(f"The disk that holds {path} is full.{why}")


def check_to_store(cursor: sqlite3.Cursor, path: Path, stored: int) -> None:
    """Raises if a commit that stores so many bytes would leave too little room to remove them."""
    pages, page_size = (
        cursor.execute(f"PRAGMA {name}").fetchall()[0][0] for name in ("page_count", "page_size")
    )
    size = pages * page_size
    to_merge = max(0, size - path.stat().st_size)
    reserve = _TO_OPEN_BYTES + min(size, _MOST_RESERVE_BYTES)
    if free_bytes(path) < to_merge + min(stored, _MOST_CACHED_BYTES) + reserve:
        raise DiskFull(
            f"The disk that holds {path} is full, but for the room that receiving, purging and "
            "emptying the Trash need."
        )
