"""Runs jobs in SQLite transactions: one writer, and as many readers as there are threads."""

import os
import random
import sqlite3
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from engine.api.deadline import Deadline
from engine.local import failures, nodefile, sending, timers
from engine.local.doorbell import Doorbell, Waiter
from engine.local.nodefile import BUSY_SECONDS
from engine.local.schema import FORMAT_VERSION, NEVER
from engine.local.session import MustSync, Session
from engine.model.errors import MessagingError, NodeClosed

T = TypeVar("T")
Args = TypeVarTuple("Args")

RECHECK_SECONDS = 0.25  # how soon a waiter notices a change if the doorbell fails
_VERIFY_SECONDS = 0.01
_READER_SWEEP_SECONDS = 0.05
_UPKEEP_SECONDS = 2.0
_IDLE_READERS = 64  # many waiting subscribers would otherwise open a connection for each look


class Database:
    def __init__(self, path: Path, clock: Callable[[], float]) -> None:
        self.path = path
        self.clock = clock
        self.closed: str | None = None  # why it can no longer be used
        self.next_due = NEVER
        self.owed: set[Callable[[Session], object]] = set()  # failed clean-ups, left to the upkeep
        self._write_lock = threading.Lock()
        self._pool = threading.Condition()
        self._readers: list[Session] = []
        self._reading = 0
        self._sync_guess = True
        self._verify_at = 0.0
        self._name, self._log_name = str(path), str(nodefile.beside(path, "wal"))
        self._inodes = {self._name: path.stat().st_ino}
        self._writer: Session | None = None
        self._open_writer()
        self.doorbell = Doorbell(nodefile.beside(path, "bell"))

    def write(
        self,
        job: Callable[[Session, *Args], T],
        *args: *Args,
        sync: bool | None = False,
        patience: float = BUSY_SECONDS,
    ) -> T:
        """With `sync=None`, guesses from the last such job whether this one will require a sync."""
        if not (self._write_lock.acquire(False) or self._write_lock.acquire(timeout=patience)):
            raise failures.stuck(self.path, patience)
        try:
            session = self._writer or self._open_writer()
            synced = self._sync_guess if sync is None else sync
            while True:
                try:
                    self._begin(session, synced, patience)
                    if session.next_due <= session.now:
                        timers.sweep(session)
                    result = job(session, *args)
                    if session.acknowledgements:
                        sending.post_acknowledgements(session)
                    session.cursor.execute("COMMIT")
                    break
                except MustSync:
                    session.abort()
                    synced = True
                except BaseException as error:
                    session.abort()
                    if failures.is_failed_sync(error):
                        self._strike_out(session, patience)
                    raise
            self.next_due = session.next_due
            if session.touched:
                if sync is None:
                    self._sync_guess = session.needed_sync
                self.doorbell.ring(session.touched)
                session.touched.clear()
            return result
        except failures.STORAGE_ERRORS as error:
            raise failures.translate(error, self.path) from error
        finally:
            self._write_lock.release()

    def read(self, job: Callable[[Session, *Args], T], *args: *Args) -> T:
        with self._reader() as session:
            session.cursor.execute("BEGIN")
            session.start(self.clock())
            if session.next_due <= session.now:
                session.cursor.execute("COMMIT")
                with suppress(MessagingError):  # looking must work even where writing does not
                    self.write(lambda _: None, patience=_READER_SWEEP_SECONDS)
                session.cursor.execute("BEGIN")
                session.start(self.clock())
            self.next_due = session.next_due
            return job(session, *args)

    def wait_for(
        self, attempt: Callable[[], T], deadline: Deadline, waiter: Waiter, queue_id: int | None
    ) -> T:
        """Repeats `attempt` whenever the queue (with None, any) changes, until it succeeds."""
        while True:
            waiter.arm(queue_id)  # first, so that no change can fall between attempt and wait
            result = attempt()
            remaining = deadline.remaining
            if result or not remaining or waiter.cancelled:
                return result
            waiter.wait(min(remaining, RECHECK_SECONDS, self.next_due - self.clock()))

    def pragma(self, text: str) -> list[Any]:
        """For upkeep that runs outside a transaction. Soon gives up if the file is busy."""
        if not self._write_lock.acquire(timeout=_UPKEEP_SECONDS):
            raise failures.stuck(self.path, _UPKEEP_SECONDS)
        try:
            if self.path.exists():  # a file that took this one's place may be using the log
                self.verify()
            return (self._writer or self._open_writer()).cursor.execute(text).fetchall()
        except failures.STORAGE_ERRORS as error:
            raise failures.translate(error, self.path) from error
        finally:
            self._write_lock.release()

    def verify(self) -> None:
        """SQLite would go on writing to a deleted file, and confirm what is already lost."""
        for name in self._inodes:
            self._verify_file(name)

    def disconnect(self) -> None:
        """Closes every connection, and keeps all jobs waiting until `resume`."""
        while True:
            self._write_lock.acquire()
            self._pool.acquire()
            if not self._reading:
                break
            self.resume()  # a reader may need the write lock to finish
            time.sleep(0.001)
        if self._writer and not self._is_in_place(self.path):
            with suppress(*failures.STORAGE_ERRORS):
                self._retire_log(self._writer)
        for session in filter(None, [*self._readers, self._writer]):
            session.connection.close()
        self._readers.clear()
        self._writer = None
        self._inodes.pop(self._log_name, None)

    def resume(self) -> None:
        self._pool.release()
        self._write_lock.release()

    def close(self) -> None:
        self.closed = f"The connection to {self.path} is closed."
        self.disconnect()
        self.resume()
        self.doorbell.close(remove=not nodefile.beside(self.path, "wal").exists())

    def _strike_out(self, session: Session, patience: float) -> None:
        """A commit whose sync failed is whole in the log, and would count after a crash."""
        with suppress(MessagingError, *failures.STORAGE_ERRORS):
            self._begin(session, True, patience)
            session.cursor.execute(f"PRAGMA user_version = {FORMAT_VERSION}")  # written over it
            session.cursor.execute("COMMIT")
        session.abort()

    def _verify_file(self, name: str) -> None:
        try:
            status = os.stat(name)  # noqa: PTH116 (Path.stat takes twice as long)
        except FileNotFoundError:
            status = None
        if status is None or status.st_ino != self._inodes[name]:
            raise failures.gone(name)
        if not status.st_mode & stat.S_IWUSR:
            raise failures.read_only(self.path)

    def _is_in_place(self, file: Path) -> bool:
        try:
            return file.stat().st_ino == self._inodes[str(file)]
        except OSError:
            return False

    def _retire_log(self, writer: Session) -> None:
        """SQLite abandons the log of a moved file, and applies it to the next file of that name."""
        log = nodefile.beside(self.path, "wal")
        if not self._is_in_place(log):
            return
        if not self.path.exists():
            busy, *_ = writer.cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if busy:
                return
        nodefile.beside(self.path, "shm").unlink()
        log.unlink()

    def _open_writer(self) -> Session:
        session = self._connect(busy_seconds=0)
        self._inodes[self._log_name] = Path(self._log_name).stat().st_ino
        self._writer = session
        return session

    def _connect(self, busy_seconds: float) -> Session:
        if self.closed:
            raise NodeClosed(self.closed)
        if not self._is_in_place(self.path):
            raise failures.gone(self.path)
        return Session(nodefile.open_connection(self.path, busy_seconds))

    def _begin(self, session: Session, sync: bool, patience: float) -> None:
        if time.monotonic() > self._verify_at:
            self.verify()
            self._verify_at = time.monotonic() + _VERIFY_SECONDS
        elif sync:
            self._verify_file(self._name)
            # No `stat` for the log: a look at its times makes the next sync twice as slow.
            if not os.access(self._log_name, os.F_OK):
                raise failures.gone(self._log_name)
        if sync is not session.synced:
            session.cursor.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            session.synced = sync
        deadline = None
        while True:
            try:
                session.cursor.execute("BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                if not failures.is_busy(error):
                    raise
            # SQLite's own wait backs off to 100 ms, which lets a busy neighbour starve us.
            deadline = deadline or Deadline(patience)
            if not deadline.remaining:
                raise failures.stuck(self.path, patience)
            if self.closed:
                raise NodeClosed(self.closed)
            time.sleep(random.uniform(0, 0.0005 if deadline.remaining > patience - 1 else 0.005))
        session.start(self.clock())

    @contextmanager
    def _reader(self) -> Iterator[Session]:
        with self._pool:
            session = self._readers.pop() if self._readers and not self.closed else None
            self._reading += 1
        try:
            session = session or self._connect(BUSY_SECONDS)
            try:
                yield session
            finally:
                session.cursor.execute("")  # drops rows left unread, which would pin the snapshot
                session.connection.rollback()
        except failures.STORAGE_ERRORS as error:
            raise failures.translate(error, self.path) from error
        finally:
            with self._pool:
                self._reading -= 1
                if session and len(self._readers) < _IDLE_READERS:
                    self._readers.append(session)
                elif session:
                    session.connection.close()
