"""Copies a live node to a file, and makes a node of such a file again."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from sqlalchemy import func, select, update

from engine import files
from engine.api.progress import Progress
from engine.local import failures, nodefile
from engine.local.schema import node, queues
from engine.local.statement import Statement
from engine.model.errors import AccessDenied, NodeBusy, NodeError

_STEP_PAGES = 4096
_STEP_BYTES = 4 * 2**20
_STEP_INSTRUCTIONS = 100_000

_STORED = Statement(
    lambda: select(func.total(queues.c.depth + queues.c.locked + queues.c.delayed)).where(
        queues.c.lookup.is_not(None)
    )
)
# No inode matches, so the file takes a new GUID when it is next opened, wherever it lies then.
_END_EPOCH = Statement(lambda: update(node).values(inode=""))


class _Cancelled(Exception):
    """The only way to stop SQLite's backup."""


def back_up(source: Path, path: Path, progress: Progress, replace: bool) -> None:
    def advance(_status: int, remaining: int, total: int) -> None:
        progress.share = 1 - remaining / total
        if progress.cancelled:
            raise _Cancelled

    with (
        files.drafted(path, progress, replace, is_backup=True) as draft,
        suppress(_Cancelled),
        _errors_of(source),
        closing(nodefile.open_connection(source)) as original,
    ):
        # Within one read transaction, others' writes neither wait nor make the copy start again.
        original.execute("BEGIN")
        stored = int(_STORED.one(original.cursor()))
        with _errors_of(path), closing(sqlite3.connect(draft, isolation_level=None)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            original.backup(copy, pages=_STEP_PAGES, progress=advance)
            original.execute("COMMIT")
            _END_EPOCH(copy.cursor())
            copy.execute("PRAGMA journal_mode = DELETE")
        progress.done = stored


def restore(backup: Path, path: Path, progress: Progress, replace: bool) -> Path | None:
    """Works on a copy, and touches `path` only once that has proved sound."""
    with files.writing_errors(path):
        _check_free(path, replace)
        with files.draft_beside(path) as draft:
            _copy(backup, draft, progress)
            try:
                stored = 0 if progress.cancelled else _check_and_renew(draft, progress)
            except NodeError as error:  # it names the copy, which the user has never heard of
                if not progress.cancelled:
                    raise type(error)(str(error).replace(str(draft), str(backup))) from None
            if progress.cancelled:
                return None
            files.seal(draft)
            _check_free(path, replace)
            kept = _set_aside(path) if path.exists() else None
            draft.replace(path)
    progress.done = stored
    return kept


def _copy(backup: Path, draft: Path, progress: Progress) -> None:
    if nodefile.beside(backup.resolve(), "wal").exists():
        raise AccessDenied(f"{backup} is a node in use, not a backup. Back it up first.")
    with files.opened(backup) as source, files.writing_errors(draft), draft.open("xb") as copy:
        size = backup.stat().st_size
        while not progress.cancelled and copy.write(source.read(_STEP_BYTES)):
            progress.share = source.tell() / size / 2  # the check takes about as long again


def _check_and_renew(draft: Path, progress: Progress) -> int:
    """Counts its messages."""
    with _errors_of(draft):
        nodefile.prepare(draft, "", create=False)
        with closing(nodefile.open_connection(draft)) as connection:
            connection.set_progress_handler(lambda: progress.cancelled, _STEP_INSTRUCTIONS)
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise failures.damaged(draft, verdict.splitlines()[-1])
            _END_EPOCH(connection.cursor())
            return int(_STORED.one(connection.cursor()))


def _check_free(path: Path, replace: bool) -> None:
    in_use = NodeBusy(f"{path} is in use. Close it everywhere, or restore to another file.")
    try:
        files.refuse_open_node(path)
    except AccessDenied:
        raise in_use from None
    files.check_replaceable(path, replace)
    if not path.exists():
        if (log := nodefile.beside(path, "wal")).exists():  # SQLite would apply it to the new file
            raise AccessDenied(f"{log} is the log of an earlier node. Restore to another file.")
        return
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as probe:
            probe.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
    except sqlite3.Error as error:  # damage is no obstacle: it is why people restore
        if failures.is_busy(error):
            raise in_use from None


def _set_aside(path: Path) -> Path:
    stem = f"{path.stem}-replaced-{time.strftime('%Y-%m-%d')}"
    names = (f"{stem}{f'-{number}' * (number > 1)}{path.suffix}" for number in count(1))
    kept = next(each for each in map(path.with_name, names) if not each.exists())
    path.rename(kept)
    with suppress(FileNotFoundError):
        nodefile.beside(path, "wal").rename(nodefile.beside(kept, "wal"))
    nodefile.beside(path, "shm").unlink(missing_ok=True)
    return kept


@contextmanager
def _errors_of(path: Path) -> Iterator[None]:
    try:
        yield
    except failures.STORAGE_ERRORS as error:
        raise failures.translate(error, path) from error
