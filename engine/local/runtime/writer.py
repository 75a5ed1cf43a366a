"""Runs one job that changes a node as one SQLite transaction, from the lock to the commit."""

import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from engine import sqlite_errors
from engine.api.deadline import Deadline
from engine.local.jobs import damage, sending, timers
from engine.local.runtime.openfile import OpenFile
from engine.local.storage import settling, space
from engine.local.storage.schema import FORMAT_VERSION
from engine.local.storage.session import MustSync, Session
from engine.model.checksums import ChecksumMismatch
from engine.model.errors import MessagingError

T = TypeVar("T")

_VERIFY_SECONDS = 0.01  # between thorough looks at the file and its disk


class Writer:
    """The SQLite connection through which a `Database` writes, for one thread at a time.

    `check_open` raises once the database is closed, which ends any wait for a lock.
    """

    def __init__(
        self,
        file: OpenFile,
        session: Session,
        clock: Callable[[], float],
        check_open: Callable[[], None],
    ) -> None:
        self.session = session
        self.free_bytes = space.ROOMY_BYTES
        self._log_limit = space.log_limit(self.free_bytes)
        self._file = file
        self._clock = clock
        self._check_open = check_open
        self._sync_guess = True
        self._verify_at = 0.0
        self._left_at: object = None  # the log's end after this connection's last transaction

    def transact(
        self,
        job: Callable[..., T],
        args: tuple[object, ...],
        sync: bool | None,
        patience: float,
        settle: bool = True,
    ) -> T:
        """Runs a job under the file's write lock, and commits.

        It starts again if the job turns out to need a sync, or meets a damaged message, which is
        first set aside in a transaction of its own.
        """
        file, session = self._file, self.session
        synced = self._sync_guess if sync is None else sync
        suspects: list[tuple[int, bytes]] = []
        if not file.try_to_lock():
            keep_trying(file.try_to_lock, patience, file.path, self._check_open)
        try:
            while True:
                try:
                    changes = session.connection.total_changes
                    self._begin(synced or bool(suspects), patience)
                    if suspects:
                        settling.settle(session)
                        if not damage.set_aside(session, suspects):
                            raise sqlite_errors.damaged(file.path, "a message cannot be read")
                        self._commit()
                        suspects = []
                        continue
                    result = run_job(session, job, args, settle)
                    if session.connection.total_changes == changes:
                        session.cursor.execute("COMMIT")
                    else:
                        self._commit()
                    self._left_at = file.log_end()
                    break
                except MustSync:
                    session.abort()
                    synced = True
                except ChecksumMismatch as mismatch:
                    session.abort()
                    suspects = mismatch.found
                except BaseException as error:
                    session.abort()
                    self._recover(error, patience)
                    raise
        finally:
            file.unlock()
        if sync is None and session.touched:
            self._sync_guess = session.needed_sync
        return result

    def _begin(self, sync: bool, patience: float) -> None:
        file, session = self._file, self.session
        if time.monotonic() > self._verify_at:
            file.verify()
            self._measure_disk()
            self._verify_at = time.monotonic() + _VERIFY_SECONDS
        elif sync:
            file.verify(thoroughly=False)
        if sync is not session.synced:
            session.cursor.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            session.synced = sync
        if not _try_to_begin(session):  # another program has SQLite's own lock
            keep_trying(lambda: _try_to_begin(session), patience, file.path, self._check_open)
        left_at, self._left_at = self._left_at, None
        session.start(self._clock(), left_at == file.log_end())

    def _commit(self) -> None:
        session = self.session
        if session.stored and self.free_bytes - 2 * session.stored < space.ROOMY_BYTES:
            space.check_to_store(session.cursor, self._file.path, session.stored)
            self._measure_disk()
        self._file.commit(session.cursor, self._log_limit)

    def _measure_disk(self) -> None:
        session = self.session
        self.free_bytes = space.free_bytes(self._file.path)
        self._log_limit = space.log_limit(self.free_bytes)
        # Overwriting what is deleted takes as much room in the log. Freed pages then go instead.
        if (erases := self.free_bytes >= space.ROOMY_BYTES) != session.erases:
            session.cursor.execute(f"PRAGMA secure_delete = {'ON' if erases else 'FAST'}")
            session.cursor.fetchall()
            session.erases = erases

    def _recover(self, error: BaseException, patience: float) -> None:
        """Cleans up the log after a failed sync or a full disk."""
        with suppress(MessagingError, *sqlite_errors.STORAGE_ERRORS):
            if sqlite_errors.is_failed_sync(error):
                # The commit is whole in the log, and would count after a crash. This overwrites it.
                self._begin(True, patience)
                self.session.cursor.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                self.session.cursor.execute("COMMIT")
            elif sqlite_errors.is_full(error):
                self._file.checkpoint(truncate=True)
        self.session.abort()


def run_job(session: Session, job: Callable[..., T], args: tuple[object, ...], settle: bool) -> T:
    """Runs a job, after the timers that are due and before the acknowledgements it causes."""
    if session.next_due <= session.now:
        settling.settle(session)
        timers.sweep(session)
    elif settle:
        session.streak = 0
        settling.settle(session)
    result = job(session, *args)
    if session.acknowledgements:
        settling.settle(session)
        sending.post_acknowledgements(session)
    return result


def keep_trying(
    attempt: Callable[[], bool], patience: float, path: Path, check_open: Callable[[], None]
) -> None:
    """Repeats an attempt to take a lock. Raises `NodeBusy` after `patience` seconds."""
    # SQLite's own wait backs off to 100 ms, which lets a busy neighbour starve us.
    deadline = Deadline(patience)
    while deadline.remaining:
        check_open()
        time.sleep(random.uniform(0, 0.0005 if deadline.remaining > patience - 1 else 0.005))
        if attempt():
            return
    raise sqlite_errors.stuck(path, patience)


def _try_to_begin(session: Session) -> bool:
    try:
        session.cursor.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not sqlite_errors.is_busy(error):
            raise
        return False
    return True
