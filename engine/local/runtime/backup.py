"""Checks a node, copies a live one to a file, and makes a node of such a file again."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from sqlalchemy import func, select, update

from engine import files, sqlite_errors
from engine.api.progress import LeftOut, Progress
from engine.local.jobs import damage
from engine.local.runtime.database import Database
from engine.local.runtime.viewing import Outdated
from engine.local.storage import nodefile, pairing, settling
from engine.local.storage.locks import LockableFile
from engine.local.storage.schema import log_mark, node, queues
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.activity import Finding
from engine.model.errors import AccessDenied, NodeBusy, NodeDamaged, NodeError

_DAMAGED = "damaged on disk, and kept only as a dead letter"
_STEP_BYTES = 4 * 2**20
_STEP_INSTRUCTIONS = 10_000

_STORED = Statement(
    lambda: select(func.total(queues.c.depth + queues.c.locked + queues.c.delayed)).where(
        queues.c.lookup.is_not(None)
    )
)
# No inode matches, so the file takes a new GUID when it is first changed, wherever it lies then.
_END_EPOCH = Statement(lambda: update(node).values(inode=""))
_FORGET_LOGS = Statement(lambda: update(node).values(logs=0))
_SET_MARK = Statement(lambda mark: update(log_mark).values(mark=mark))


def check(database: Database, progress: Progress) -> list[Finding]:
    """Reads all of a node. Damaged messages are set aside, if it can be written."""

    def structure(session: Session) -> list[Finding]:
        with _cancellable(session.connection, lambda: progress.cancelled):
            return damage.check_structure(session)
        return []

    if database.file:  # so that the newest messages have tickets to be checked against
        database.write_in_passing(lambda _: None)
    findings = database.read(structure)
    try:
        progress.total = database.read(damage.count_stored)
        return findings + _check_messages(database, progress)
    except NodeDamaged as error:
        return findings or [Finding(str(error))]


def back_up(database: Database, path: Path, progress: Progress, replace: bool) -> None:
    """Copies a live node to a file. Damaged messages go as they are, and `progress` names them."""
    with files.drafted(path, progress, replace, is_backup=True) as draft:
        _write_copy(database, draft, path, progress)
        if progress.cancelled:
            return
        with sqlite_errors.errors_of(path):
            with closing(nodefile.connect(draft)) as copy:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                _END_EPOCH(cursor := copy.cursor())
                if copy.execute("PRAGMA user_version").fetchone()[0] > 1:
                    _FORGET_LOGS(cursor)
                    _SET_MARK(cursor, pairing.Mark().pack())
                    (session := Session(copy)).start(0.0)
                    settling.settle(session)
            with closing(Database(draft, None, lambda: 0.0)) as written:  # so nothing is due
                _finish(written, _check_messages(written, progress), progress)


def restore(backup: Path, path: Path, progress: Progress, replace: bool) -> Path | None:
    """Makes a node at `path` of a backup, and returns where a replaced file was kept.

    It works on a copy, and touches `path` only once that has proved sound.
    """
    with files.writing_errors(path):
        _check_free(path, replace)
        with files.draft_beside(path) as draft:
            _copy(backup, draft, progress)
            try:
                if not progress.cancelled:
                    _check_and_renew(draft, progress)
            except NodeError as error:  # it names the copy, which the user has never heard of
                if not progress.cancelled:
                    raise type(error)(str(error).replace(str(draft), str(backup))) from None
            if progress.cancelled:
                progress.done = 0
                return None
            files.seal(draft)
            _check_free(path, replace)
            kept = _set_aside(path) if path.exists() else None
            draft.replace(path)
    return kept


def forget_log(path: Path) -> None:
    """Lets a file whose log is lost be opened as it is."""
    with sqlite_errors.errors_of(path), LockableFile(path, writable=True) as file:
        if file.is_locked(*pairing.CONNECTED):
            raise NodeBusy(f"{path} is open. Close it everywhere, and it will be whole.")
        pairing.forget_log(file, path)


def _check_messages(database: Database, progress: Progress) -> list[Finding]:
    findings: list[Finding] = []
    for arrived in (False, True):  # in this order, as what is set aside arrives anew
        after, read = 0, 1
        while read and not progress.cancelled:
            found, read, after = database.read(damage.check_some, arrived, after)
            findings += found
            progress.done += read
    return findings


def _write_copy(database: Database, draft: Path, path: Path, progress: Progress) -> None:
    """Copies the node without its free pages and what lingers there. No writer waits for it."""

    def advance() -> bool:
        with suppress(OSError):
            progress.share = min(1.0, draft.stat().st_size / database.path.stat().st_size)
        return progress.cancelled

    try:
        with database.reader() as session, _cancellable(session.connection, advance):
            try:
                session.cursor.execute("VACUUM INTO ?", (str(draft),))
            except sqlite3.OperationalError as error:  # damage is of another class
                if not progress.cancelled:
                    raise sqlite_errors.translate(error, path) from error
    except Outdated:
        raise NodeBusy(f"{database.path} was changed during the backup. Try again.") from None


@contextmanager
def _cancellable(
    connection: sqlite3.Connection, is_cancelled: Callable[[], bool]
) -> Iterator[None]:
    connection.set_progress_handler(is_cancelled, _STEP_INSTRUCTIONS)
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
            raise
    finally:
        connection.set_progress_handler(None, 0)


def _finish(database: Database, findings: list[Finding], progress: Progress) -> None:
    progress.left_out = [LeftOut(each.id or "no id", _DAMAGED) for each in findings]

    def count_stored(session: Session) -> int:
        session.require_settled()
        return int(_STORED.one(session.cursor))

    progress.done = database.read(count_stored)
    progress.share, progress.total = 1.0, None


def _copy(backup: Path, draft: Path, progress: Progress) -> None:
    if nodefile.beside(backup.resolve(), "wal").exists():
        raise AccessDenied(f"{backup} is a node in use, not a backup. Back it up first.")
    with files.opened(backup) as source, files.writing_errors(draft), draft.open("xb") as copy:
        size = backup.stat().st_size
        while not progress.cancelled and copy.write(source.read(_STEP_BYTES)):
            progress.share = source.tell() / size / 2  # the check takes about as long again


def _check_and_renew(draft: Path, progress: Progress) -> None:
    with sqlite_errors.errors_of(draft), closing(Database(draft, None, time.time)) as database:
        database.open_to_write()
        findings = check(database, progress)
        if fault := next((each for each in findings if each.id is None), None):
            raise sqlite_errors.damaged(draft, fault.problem.rstrip("."))
        _finish(database, findings, progress)
        if not database.checkpoint():
            raise sqlite_errors.damaged(draft, "its log could not be merged")


def _check_free(path: Path, replace: bool) -> None:
    in_use = NodeBusy(f"{path} is in use. Close it everywhere, or restore to another file.")
    try:
        files.refuse_open_node(path)
    except AccessDenied:
        raise in_use from None
    files.check_replaceable(path, replace)
    if pairing.is_log_in_use(path):
        raise in_use
    if path.exists():
        with LockableFile(path) as file:
            if file.is_locked(*pairing.CONNECTED):
                raise in_use


def _set_aside(path: Path) -> Path:
    stem = f"{path.stem}-replaced-{time.strftime('%Y-%m-%d')}"
    kept, numbers = path.with_name(f"{stem}{path.suffix}"), count(2)
    while kept.exists():
        kept = path.with_name(f"{stem}-{next(numbers)}{path.suffix}")
    path.rename(kept)
    with suppress(FileNotFoundError):
        nodefile.beside(path, "wal").rename(nodefile.beside(kept, "wal"))
    nodefile.beside(path, "shm").unlink(missing_ok=True)
    return kept
