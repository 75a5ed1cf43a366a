"""The lock that shows that a step is under way. The operating system drops it with its process."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from engine.sqlite_errors import STORAGE_ERRORS, translate

_BUSY_SECONDS = 30


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Holds the lock of that file, which exists only meanwhile."""
    try:
        lock = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
    except STORAGE_ERRORS as error:
        raise translate(error, path) from None
    try:
        yield
    finally:
        lock.close()
        path.unlink(missing_ok=True)


def is_held(path: Path) -> bool:
    """Whether any thread or process holds it."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", 0, uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error:
        return path.exists()
    return False
