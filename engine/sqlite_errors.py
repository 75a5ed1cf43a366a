"""Turns what SQLite and the operating system raise into errors that a user can act on."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from engine.model import errors

STORAGE_ERRORS = (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError)


def is_busy(error: BaseException) -> bool:
    """Whether SQLite failed because another connection holds a lock."""
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)


def is_failed_sync(error: BaseException) -> bool:
    """Whether SQLite could not sync a file to the disk."""
    return getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_FSYNC


def is_full(error: BaseException) -> bool:
    """Whether the error says that the disk, or the user's quota, is full."""
    number = getattr(error, "errno", None)
    is_reported = _code(error) == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT)
    return is_reported or isinstance(error, errors.DiskFull)


def stuck(path: Path, seconds: float) -> errors.NodeBusy:
    """The error for a node that another writer has held for too long."""
    return errors.NodeBusy(f"{path} is stuck: another writer has held it for {seconds:g} seconds.")


def gone(name: str | Path) -> errors.NodeNotFound:
    """The error for a node whose file is no longer there."""
    return errors.NodeNotFound(f"{name} is gone: it was deleted, moved or replaced.")


def log_mismatch(path: Path) -> errors.NodeBusy:
    """The error for a node whose file and log no longer belong together."""
    return errors.NodeBusy(
        f"{path} or its log was replaced while the node was open. "
        "It can be used once the programs that have the old one open have closed it."
    )


def not_a_node(path: Path) -> errors.NotANode:
    """The error for a file that belongs to another program."""
    return errors.NotANode(f"{path} is not a QueueScope node. It was left as it is.")


def read_only(path: Path) -> errors.NodeReadOnly:
    """The error for a node that cannot be written."""
    return errors.NodeReadOnly(
        f"{path} is not writable. A node needs write access to its file and to its folder."
    )


def damaged(path: Path, cause: object) -> errors.NodeDamaged:
    """The error for a node whose file is corrupt."""
    return errors.NodeDamaged(f"{path} is damaged ({cause}). Keep it, and restore a copy.")


def translate(error: BaseException, path: Path) -> errors.NodeError:
    """The engine's error for one of the `STORAGE_ERRORS`, met while using that file."""
    code, number = _code(error), getattr(error, "errno", None)
    if is_full(error):
        return errors.DiskFull(f"The disk that holds {path} is full.")
    if code == sqlite3.SQLITE_READONLY or number in (errno.EACCES, errno.EPERM, errno.EROFS):
        return read_only(path)
    if code == sqlite3.SQLITE_NOTADB:
        return not_a_node(path)
    if is_busy(error):
        return errors.NodeBusy(f"{path} is stuck: another program keeps it locked.")
    if code == sqlite3.SQLITE_IOERR:
        return errors.NodeError(f"The disk that holds {path} is full or failing ({error}).")
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM) or isinstance(error, OSError):
        return errors.NodeError(f"Cannot use {path}: {getattr(error, 'strerror', error)}.")
    return damaged(path, error)


@contextmanager
def errors_of(path: Path) -> Iterator[None]:
    """A context that translates the `STORAGE_ERRORS` that are raised inside."""
    try:
        yield
    except STORAGE_ERRORS as error:
        raise translate(error, path) from error


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
