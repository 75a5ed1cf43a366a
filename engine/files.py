"""Reads and writes users' files, and never a node's."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from engine.api.progress import Progress
from engine.model.errors import AccessDenied, MessageTooLarge, MessagingError
from engine.model.limits import MAX_BODY_BYTES

_BUFFER_BYTES = 2**18
_NODE_HEADER = re.compile(rb"SQLite format 3\0..(.).{49}QSCP", re.DOTALL)
_WAL_MODE = b"\2"
_BESIDE_A_NODE = re.compile(r"(.+)-(?:wal|shm|bell)")

open_nodes: list[Path] = []  # the store adds a path for each connection that it has


def read_body(path: Path) -> bytes:
    """A file's bytes, as a message's body. Refuses a file that is too large, or an open node's."""
    refuse_open_node(path)
    with reading_errors(path):
        if path.stat().st_size > MAX_BODY_BYTES:
            raise MessageTooLarge(
                f"{path} has {path.stat().st_size:,} bytes; the limit is 100 MiB."
            )
        with path.open("rb") as file:
            return read_stream(file)


def read_stream(stream: BinaryIO) -> bytes:
    """All the bytes of a stream, as a message's body. Raises `MessageTooLarge` past the limit."""
    body = stream.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        raise MessageTooLarge("The body is longer than the limit of 100 MiB.")
    return body


def save_body(path: Path, body: bytes) -> None:
    """Writes a body to a file, replacing any that is there but an open node's."""
    refuse_open_node(path)
    with writing_errors(path):
        path.write_bytes(body)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Opens an ordinary file for reading. Refuses a pipe, which cannot be read twice."""
    refuse_open_node(path)
    with reading_errors(path):
        if not stat.S_ISREG(path.stat().st_mode):
            raise MessagingError(f"{path} is not a file.")
        with path.open("rb", _BUFFER_BYTES) as file:
            yield file


@contextmanager
def drafted(
    path: Path, progress: Progress, replace: bool, is_folder: bool = False, is_backup: bool = False
) -> Iterator[Path]:
    """Gives a draft to write, which then takes the name `path`.

    If the work is cancelled or fails, nothing was done, and `progress` says so.
    """
    target, is_done = Path(os.path.realpath(path)), False

    def check() -> None:
        if is_folder and target.exists():
            _refuse_used_folder(target)
        else:
            check_replaceable(target, replace)
        if (mode := _journal_mode(target)) and (mode == _WAL_MODE or not is_backup):
            raise AccessDenied(f"{path} is a QueueScope node or backup, so it was left as it is.")

    try:
        with writing_errors(path):
            check()
            with draft_beside(target) as draft:
                yield draft
                if not progress.cancelled:
                    seal(draft)
                    check()  # long work gave others time to take the name
                    if is_folder and target.exists():
                        target.rmdir()
                    draft.replace(target)
                    is_done = True
    finally:
        if not is_done:
            progress.done = progress.skipped = 0


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A free name in a private folder, which goes at the end with whatever is left in it."""
    from tempfile import TemporaryDirectory  # most verbs write no file, and start sooner without

    with TemporaryDirectory(prefix=".queuescope-", dir=path.parent) as folder:
        yield Path(folder, "draft")


def seal(draft: Path) -> None:
    """Makes a finished draft its owner's alone.

    A file is synced too, so that its name never leads to a part of it.
    """
    if draft.is_dir():
        draft.chmod(0o700)
        return
    draft.chmod(0o600)
    with draft.open("rb+") as file:
        sync(file.fileno())


def sync(descriptor: int) -> None:
    """Returns once what was written to the file is on the disk itself."""
    if sys.platform == "darwin":  # where fsync leaves it in the drive's cache
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    elif sys.platform == "linux":
        os.fdatasync(descriptor)
    else:
        os.fsync(descriptor)


def check_replaceable(path: Path, replace: bool) -> None:
    """Raises `AccessDenied` unless the path is free, or is a file that may be replaced."""
    refuse_open_node(path)
    beside = _BESIDE_A_NODE.fullmatch(path.name)
    if beside and _journal_mode(path.with_name(beside[1])):
        raise AccessDenied(f"{path} is part of a node, which only the engine may touch.")
    if path.exists() and not path.is_file():
        raise AccessDenied(f"{path} is not a file.")
    if path.exists() and not replace:
        raise AccessDenied(f"{path} exists already, and was left as it is.")


def refuse_open_node(path: Path) -> None:
    """Raises for the file of a node that this process has open, and for those beside it."""
    resolved = Path(os.path.realpath(path))  # Path.resolve raises on a loop of links
    beside = _BESIDE_A_NODE.fullmatch(resolved.name)
    for node in list(open_nodes):
        with suppress(OSError):
            if (beside and resolved.with_name(beside[1]) == node) or path.samefile(node):
                raise AccessDenied(
                    f"{path} is part of an open node, which only the engine may touch."
                )


@contextmanager
def file_errors(attempt: str) -> Iterator[None]:
    """Turns an `OSError` into a `MessagingError` that begins "Cannot `attempt`"."""
    try:
        yield
    except OSError as error:
        raise MessagingError(f"Cannot {attempt}: {error.strerror}.") from None


def reading_errors(path: Path) -> AbstractContextManager[None]:
    """Turns an `OSError` into a `MessagingError` that says that the path cannot be read."""
    return file_errors(f"read {path}")


def writing_errors(path: Path) -> AbstractContextManager[None]:
    """Turns an `OSError` into a `MessagingError` that says that the path cannot be written."""
    return file_errors(f"write {path}")


def _refuse_used_folder(path: Path) -> None:
    if not path.is_dir() or any(path.iterdir()) or path.samefile(os.curdir):
        raise AccessDenied(f"{path} is in use. Name a new folder, or an empty one.")


def _journal_mode(path: Path) -> bytes | None:
    """The journal mode in the header of a node's file, or None for any other file.

    A backup is not in WAL mode until it is used as a node.
    """
    if not path.is_file():
        return None
    with opened(path) as file:
        header = _NODE_HEADER.match(file.read(100))
    return header[1] if header else None
