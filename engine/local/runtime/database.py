"""Runs jobs in SQLite transactions: one writer, and as many readers as there are threads."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from engine import sqlite_errors
from engine.api.deadline import Deadline
from engine.local.jobs import damage, forwarding, timers
from engine.local.jobs.decoding import NeedsDecoding, decode_and_retry
from engine.local.runtime.doorbell import Doorbell, Waiter
from engine.local.runtime.openfile import LeftUnchanged, OpenFile
from engine.local.runtime.viewing import Outdated, ReadOnlyView
from engine.local.runtime.writer import Writer, keep_trying, run_job
from engine.local.storage import ids, nodefile, settling, space
from engine.local.storage.nodefile import BUSY_SECONDS
from engine.local.storage.schema import NEVER
from engine.local.storage.session import Session, Tail, Unsettled
from engine.model import envelope
from engine.model.checksums import ChecksumMismatch
from engine.model.errors import (
    DiskFull,
    MessagingError,
    NeedsUpgrade,
    NodeClosed,
    NodeNotFound,
    NodeReadOnly,
)

T = TypeVar("T")
Args = TypeVarTuple("Args")

RECHECK_SECONDS = 0.25  # how soon a waiter notices a change if the doorbell fails
_READER_SWEEP_SECONDS = 0.05
# Together they outlast any one write, unless its program is stuck.
_SETTLING_SECONDS, _SETTLING_TRIES = 0.05, 20
_UPKEEP_SECONDS = 2.0
_IDLE_READERS = 64  # many waiting subscribers would otherwise open a connection for each look


class Database:
    """A node's file, with the SQLite connections on which jobs run.

    A blank file becomes node `name`, if that is given. A backup, and a file that cannot be written,
    are only viewed until something is to be changed.
    """

    def __init__(self, path: Path, name: str | None, clock: Callable[[], float]) -> None:
        self.path = path
        self.clock = clock
        self.closed: str | None = None  # why it can no longer be used
        self.next_due = NEVER
        self.pending_cleanups: set[Callable[[Session], object]] = (
            set()
        )  # failed clean-ups, left to the upkeep
        self.file: OpenFile | None = None  # None while it is only viewed
        self.is_backup = False  # and only viewed so far
        self._write_lock = threading.Lock()
        self._pool = threading.Condition()
        self._readers: list[Session] = []
        self._reading = 0
        self._gone: str | None = None
        self._stuck_tail: Tail | None = None  # one that could not be settled
        self._writer: Writer | None = None
        self._found = path.stat()
        self._view = ReadOnlyView(path)
        self.doorbell = Doorbell(nodefile.beside(path, "bell"))
        try:
            try:
                with sqlite_errors.errors_of(path):
                    self._open_file(name, spare_backup=True)
            except LeftUnchanged:
                self.is_backup = True
            except (NodeReadOnly, DiskFull, NeedsUpgrade):
                if not self._found.st_size:  # there is nothing to view
                    raise
            self.name, self.guid, self.found_arrivals = self.read(
                lambda s: (s.node_name, ids.guid_for(s, self._found), s.last_arrival)
            )
        except BaseException:
            self.close()
            raise

    @property
    def free_bytes(self) -> int:
        """The room on the file's disk, as a recent write found it."""
        writer = self._writer
        return writer.free_bytes if writer else space.ROOMY_BYTES

    def write(
        self,
        job: Callable[[Session, *Args], T],
        *args: *Args,
        sync: bool | None = False,
        patience: float = BUSY_SECONDS,
        settle: bool = True,
        decode: bool = True,
    ) -> T:
        """Runs a job that changes the node, commits, and wakes those who wait for that.

        With `sync=None`, it guesses from the last such job whether this one will require a sync.
        Without `settle`, the job itself settles the file's tail where it has to.
        Without `decode`, it leaves `NeedsDecoding` to the caller.
        """
        if not (self._write_lock.acquire(False) or self._write_lock.acquire(timeout=patience)):
            raise sqlite_errors.stuck(self.path, patience)
        try:
            writer = self._writer or self._reconnect_writer()
            result = writer.transact(job, args, sync, patience, settle)
            session = writer.session
            self.next_due = session.next_due
            if session.touched:
                self.doorbell.ring(session.touched)
                session.touched.clear()
            return result
        except NeedsDecoding as needed:
            if not decode:
                raise
            unread = needed.unread
        except sqlite_errors.STORAGE_ERRORS as error:
            raise sqlite_errors.translate(error, self.path) from error
        finally:
            self._write_lock.release()
        return decode_and_retry(
            unread,
            lambda: self.write(
                job, *args, sync=sync, patience=patience, settle=settle, decode=False
            ),
        )

    def read(self, job: Callable[[Session, *Args], T], *args: *Args) -> T:
        """Runs a job that only looks, on one moment of the node."""
        suspects = None
        while True:
            try:
                return self._read(job, args)
            except Outdated:
                continue
            except ChecksumMismatch as mismatch:
                is_new, suspects = mismatch.found != suspects, mismatch.found
            if not (is_new and self.file and self.write_in_passing(damage.set_aside, suspects)):
                token = envelope.NOTING_DAMAGE.set(True)
                try:
                    return self.read(job, *args)
                finally:
                    envelope.NOTING_DAMAGE.reset(token)

    def open_to_write(self) -> OpenFile:
        """Ends the mere viewing of the file, or raises why that cannot be."""
        self._check_open()
        return self.file or self._open_file(None, spare_backup=False)

    def write_in_passing(
        self,
        job: Callable[[Session, *Args], object],
        *args: *Args,
        patience: float = _UPKEEP_SECONDS,
    ) -> bool:
        """Tries a change that nobody asked for, since looking must work where writing does not."""

        def pretended(session: Session) -> None:
            session.start(self.clock())
            run_job(session, job, args, settle=True)

        with (
            suppress(MessagingError, Outdated, ChecksumMismatch, NeedsDecoding),
            sqlite_errors.errors_of(self.path),
        ):
            if self.file is None:
                return self._view.pretend(pretended)
            self.write(job, *args, patience=patience)
            return True
        return False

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
            due_in = self.next_due - self.clock() if self.file else remaining
            waiter.wait(min(remaining, RECHECK_SECONDS, due_in))

    def checkpoint(self, truncate: bool = False) -> bool:
        """Merges the log into the file, and says whether all of it went. It soon gives up."""
        with sqlite_errors.errors_of(self.path), self._file_locked() as file:
            return file.checkpoint(truncate)

    def look_at_file(self) -> None:
        """Lets reads fail while the file is gone, and makes it whole wherever it has gone to."""
        with sqlite_errors.errors_of(self.path), self._file_locked() as file:
            try:
                with suppress(NodeReadOnly):
                    file.verify(thoroughly=False)
                self._gone = None
            except NodeNotFound as error:
                self._gone = str(error)
                file.checkpoint()

    @contextmanager
    def reader(self) -> Iterator[Session]:
        """Lends a session for reading, outside any transaction."""
        with self._pool:
            session = self._readers.pop() if self._readers and not self.closed else None
            self._reading += 1
        try:
            if self._gone:
                raise NodeNotFound(self._gone)
            if self.file is None:
                self._check_open()
                with self._view.session() as viewing:
                    try:
                        yield viewing
                    finally:
                        _end(viewing)
            else:
                session = session or self._connect(self.file, BUSY_SECONDS)
                try:
                    yield session
                finally:
                    _end(session)
        except sqlite_errors.STORAGE_ERRORS as error:
            raise sqlite_errors.translate(error, self.path) from error
        finally:
            with self._pool:
                self._reading -= 1
                if session and len(self._readers) < _IDLE_READERS:
                    self._readers.append(session)
                elif session:
                    session.close()

    def disconnect(self) -> None:
        """Closes every connection, and keeps all jobs waiting until `resume`."""
        while True:
            self._write_lock.acquire()
            self._pool.acquire()
            if not self._reading:
                break
            self.resume()  # a reader may need the write lock to finish
            time.sleep(0.001)
        for session in self._readers:
            session.close()
        self._readers.clear()
        self._disconnect_writer()
        self._view.disconnect()

    def resume(self) -> None:
        """Lets jobs go on after `disconnect`. They connect again as they need to."""
        self._pool.release()
        self._write_lock.release()

    def close(self) -> None:
        """Waits for the jobs that are running, and closes the file."""
        self.closed = f"The connection to {self.path} is closed."
        self.disconnect()
        self.resume()
        self.doorbell.close(remove=bool(self.file and self.file.close()))

    def _open_file(self, name: str | None, spare_backup: bool) -> OpenFile:
        """Opens the file for writing, and gives a copy its own GUID."""
        if not nodefile.is_writable(self.path):
            raise sqlite_errors.read_only(self.path)
        if self.path.stat().st_ino != self._found.st_ino:
            raise sqlite_errors.gone(self.path)
        self._view.disconnect()
        file = OpenFile.open(self.path, name, spare_backup)
        try:
            writer = self._connect_writer(file)
            session = writer.session
            session.start(self.clock())
            if ids.guid_for(session, self._found) != session.node_guid:
                start = partial(writer.transact, _start_epoch, (self._found,), True, BUSY_SECONDS)
                decode_and_retry({}, start)
            for job in self.pending_cleanups:  # which has been pretended so far
                decode_and_retry({}, partial(writer.transact, job, (), False, BUSY_SECONDS))
            self.pending_cleanups.clear()
        except BaseException:
            self._disconnect_writer()
            file.close()
            raise
        self.doorbell.share()
        self.file, self.is_backup = file, False
        return file

    def _connect_writer(self, file: OpenFile) -> Writer:
        session = self._connect(file, busy_seconds=0)
        self._writer = Writer(file, session, self.clock, self._check_open)
        return self._writer

    def _reconnect_writer(self) -> Writer:
        """For the first write to a file that was only viewed, and the first after a fork."""
        file = self.open_to_write()
        return self._writer or self._connect_writer(file)

    def _disconnect_writer(self) -> None:
        if self._writer:
            self._writer.session.close()
        self._writer = None

    def _read(self, job: Callable[..., T], args: tuple[object, ...]) -> T:
        """Runs a job that looks, after trying to run the timers that are due.

        If the job needs the tail settled and that cannot be written, it is settled for it alone.
        """
        found: Tail | None = None
        tries = 0
        while True:
            with self.reader() as session, suppress(Unsettled):
                session.cursor.execute("BEGIN")
                session.start(self.clock())
                self.next_due = session.next_due
                session.is_tail_new = found not in (None, session.tail)
                if found and found == session.tail:
                    if tries >= _SETTLING_TRIES:
                        self._stuck_tail = found
                    if found == self._stuck_tail:
                        settling.settle_privately(session)
                found = found or session.tail
                if not (is_due := not tries and session.next_due <= session.now):
                    return job(session, *args)
            patience = _READER_SWEEP_SECONDS if is_due else _SETTLING_SECONDS
            self.write_in_passing(lambda _: None, patience=patience)
            tries += 1

    def _connect(self, file: OpenFile, busy_seconds: float) -> Session:
        self._check_open()
        if not file.is_in_place():
            raise sqlite_errors.gone(self.path)
        return Session(nodefile.open_connection(self.path, busy_seconds), file.is_new)

    def _check_open(self) -> None:
        if self.closed:
            raise NodeClosed(self.closed)

    @contextmanager
    def _file_locked(self) -> Iterator[OpenFile]:
        """Holds both write locks, or soon raises `NodeBusy`."""
        if not self._write_lock.acquire(timeout=_UPKEEP_SECONDS):
            raise sqlite_errors.stuck(self.path, _UPKEEP_SECONDS)
        try:
            self._check_open()
            if (file := self.file) is None:
                raise sqlite_errors.read_only(self.path)
            if not file.try_to_lock():
                keep_trying(file.try_to_lock, _READER_SWEEP_SECONDS, self.path, self._check_open)
            try:
                yield file
            finally:
                file.unlock()
        finally:
            self._write_lock.release()


def _start_epoch(session: Session, file: os.stat_result) -> None:
    """Makes a copy a node of its own, whose outgoing messages are in doubt."""
    if ids.start_epoch(session, file):
        while timers.release_delayed(session):
            pass
        forwarding.doubt(session, session.last_arrival)


def _end(session: Session) -> None:
    session.cursor.execute("")  # drops rows left unread, which would pin the snapshot
    session.connection.rollback()
