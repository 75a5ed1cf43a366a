"""A node file that this process has open for writing: its locks, its mark and its checkpoints."""

import mmap
import os
import random
import secrets
import sqlite3
import stat
import struct
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import update

from engine import files, sqlite_errors
from engine.api.deadline import Deadline
from engine.local.runtime import upgrades
from engine.local.storage import nodefile, pairing, schema, space
from engine.local.storage.locks import LockableFile
from engine.local.storage.nodefile import BUSY_SECONDS, beside
from engine.local.storage.pairing import ANY_LOG, CONNECTED, INDEX_IN_USE, LOGS, Mark
from engine.local.storage.statement import Statement
from engine.model.errors import MessagingError, NodeBusy, NodeNotFound

# Bytes of the file that stand for locks. None of them ever holds data.
_WRITING, _OPENING = 0x40000200, 0x40000201
_LOG_USERS, _OWNERS = 2**48, 2**49  # plus a number for the log, or the owner's id

# The start of the log's index: the log's frames, its salt, and the frames that the file has too.
_INDEX = struct.Struct("=16xI12x8s56xI")
_READERS_MILLISECONDS = 200  # how long the emptying of the log waits for its readers

_SET_LOGS = Statement(lambda logs: update(schema.node).values(logs=logs))

_open_files: dict[tuple[Path, int], "OpenFile"] = {}
_registry = threading.RLock()


class LeftUnchanged(Exception):
    """Raised for a backup, which is not opened for writing until a change is asked for."""


class OpenFile:
    """A node file that is open for writing, shared by all of a process's connections to it.

    There is only one, since closing a file drops SQLite's locks. It repeats those locks in a form
    that nothing drops. Commits and checkpoints take turns under its write lock, which also avoids
    the WAL-reset bug of SQLite before 3.51.3.
    """

    def __init__(self, path: Path, name: str | None, spare_backup: bool) -> None:
        self.path = path
        self._name, self._log_name = str(path), str(beside(path, "wal"))
        self.is_new = False  # this process made it
        self._users = 0
        self._writing = threading.Lock()
        self._owners: set[int] = set()
        self._marked: tuple[bytes, int] | None = None  # the log as this process last marked it
        self._renumbered: tuple[bytes, int] | None = None  # the log's end after `_renumber`
        self._mark: Mark | None = None  # as last read or written
        self._mark_bytes = b"?"
        self._seen_salt = b""  # the log's, when the mark was last read
        self._is_overwritten = False
        self._checkpointed_at = 0
        with ExitStack() as resources:
            self._file = resources.enter_context(LockableFile(path, writable=True))
            self._inode = os.fstat(self._file.descriptor).st_ino
            with self._opening():
                is_shared = self._is_shared()
                if not is_shared:
                    self._prepare(name, spare_backup)
                try:
                    self._connection: sqlite3.Connection | None = nodefile.open_connection(path)
                    resources.callback(self.disconnect)
                    self._join(self._connection, resources)
                except sqlite3.DatabaseError:
                    # A sound file looks damaged through the log of the one that it replaced.
                    if is_shared and self._has_foreign_log():
                        raise sqlite_errors.log_mismatch(path) from None
                    raise
                if is_shared:
                    self._check_shared(self._connection)
                elif (mark := self._read_mark()).logs != (
                    logs := LOGS.one(self._connection.cursor())
                ):
                    self._write_mark(mark._replace(logs=logs))  # a crash came between the two
            self._resources = resources.pop_all()

    @classmethod
    def open(cls, path: Path, name: str | None, spare_backup: bool) -> "OpenFile":
        """Opens the file, or shares it if it is open. Each call needs a `close`.

        A blank file becomes node `name`, if one is given.
        """
        with _registry:
            key = (path, path.stat().st_ino)
            if file := _open_files.get(key):
                file.check_rejoinable()
            else:
                file = _open_files[key] = cls(path, name, spare_backup)
            file._users += 1
            return file

    def close(self) -> bool:
        """Ends one use, and says whether the log has gone.

        The last program to close merges the log into the file.
        """
        with _registry:
            self._users -= 1
            if self._users or not _open_files.pop((self.path, self._inode), None):
                return False
            with (
                self._resources,
                suppress(MessagingError, *sqlite_errors.STORAGE_ERRORS),
                self._opening(),
            ):
                return self._leave()
            return False

    def disconnect(self) -> None:
        """Closes its own SQLite connection, until that is next needed."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def try_to_lock(self) -> bool:
        """Takes the write lock, if it is free."""
        if not self._writing.acquire(False):
            return False
        is_taken = False
        try:
            is_taken = self._file.lock(_WRITING)
        finally:
            if not is_taken:
                self._writing.release()
        return is_taken

    def unlock(self) -> None:
        """Gives back the write lock."""
        try:
            self._file.unlock(_WRITING)
        finally:
            self._writing.release()

    def add_owner(self, owner: int) -> None:
        """Shows all programs that this owner lives, until `drop_owner` or the process's end."""
        self._file.lock(_OWNERS + owner, shared=True)
        self._owners.add(owner)

    def drop_owner(self, owner: int) -> None:
        """Stops showing that this owner lives."""
        self._owners.discard(owner)
        with suppress(OSError, ValueError):  # the file is closed already
            self._file.unlock(_OWNERS + owner)

    def has_owner(self, owner: int) -> bool:
        """Whether that owner lives, in any process."""
        try:
            return owner in self._owners or self._file.is_locked(_OWNERS + owner)
        except (OSError, ValueError):
            return True  # in doubt, release nothing

    def is_in_place(self) -> bool:
        """Whether the file still has its name."""
        return _inode(self._name) == self._inode

    def check_rejoinable(self) -> None:
        """Refuses another connection once the file and its log have been parted."""
        if self.try_to_lock():
            with suppress(NodeNotFound), ExitStack() as locked:
                locked.callback(self.unlock)
                self._read_mark()
        if self._is_overwritten or _inode(self._log_name) != self._log_inode:
            raise sqlite_errors.log_mismatch(self.path)

    # The rest needs the write lock.

    def verify(self, thoroughly: bool = True) -> None:
        """Raises if a commit would not reach the file. SQLite itself would confirm it even so."""
        try:
            status = os.stat(self._name)  # noqa: PTH116 (Path.stat takes twice as long)
        except FileNotFoundError:
            raise sqlite_errors.gone(self._name) from None
        if status.st_ino != self._inode:
            raise sqlite_errors.gone(self._name)
        self._read_mark()
        if thoroughly:
            has_log = _inode(self._log_name) == self._log_inode
        else:  # a look at the log's times makes the next sync twice as slow
            has_log = os.access(self._log_name, os.F_OK)
        if not has_log:
            raise sqlite_errors.gone(self._log_name)
        if not status.st_mode & stat.S_IWUSR:
            raise sqlite_errors.read_only(self.path)

    def log_end(self) -> tuple[int, bytes]:
        """What changes with every commit to the file: the log's length and its salt."""
        return _INDEX.unpack_from(self._index)[:2]

    def commit(self, cursor: sqlite3.Cursor, log_limit: int) -> None:
        """Commits changes, and merges the log into the file if it has that many bytes."""
        frames, salt, merged = _INDEX.unpack_from(self._index)
        if (salt, merged) == self._marked and frames > merged:
            cursor.execute("COMMIT")
        else:
            self._commit_and_mark(cursor)
        frames = _INDEX.unpack_from(self._index)[0]
        if (frames - self._checkpointed_at) * self.page_size > log_limit:
            with suppress(MessagingError, *sqlite_errors.STORAGE_ERRORS):  # the commit stands
                self.checkpoint()

    def checkpoint(self, truncate: bool = False) -> bool:
        """Merges the log into the file, as far as readers allow. Says whether it all went."""
        mark = self._read_mark()
        frames, _, merged = _INDEX.unpack_from(self._index)
        if frames == merged and not (truncate or mark.in_flux):
            return True
        if self._is_log_all_that_is_left():
            return False
        if not self._connection:
            self.verify()
            self._connection = nodefile.open_connection(self.path)
        self._checkpointed_at = frames
        if frames > merged:
            self._write_mark(mark._replace(in_flux=True, path=os.fsencode(self.path)))
        merged_before = merged
        self._connection.execute(f"PRAGMA busy_timeout = {_READERS_MILLISECONDS}")
        self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        frames, salt, merged = _INDEX.unpack_from(self._index)
        if frames > merged:
            if merged > merged_before and (salt, frames) != self._renumbered:
                self._renumber(self._connection)
            return False
        self._write_mark(Mark(LOGS.one(self._connection.cursor()), salt))
        if truncate:
            return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
        return True

    def _is_log_all_that_is_left(self) -> bool:
        """Whether the file was deleted while its log had changes that it lacked.

        A move to another disk does that, and the moved file then needs the log as it is.
        """
        frames, _, merged = _INDEX.unpack_from(self._index)
        return bool(frames > merged and os.fstat(self._file.descriptor).st_nlink == 0)

    def _renumber(self, connection: sqlite3.Connection) -> None:
        """Ends the log with a new number, since a partial merge may have given the file the old."""
        with suppress(*sqlite_errors.STORAGE_ERRORS), connection:  # or else the next commit does it
            self._commit_and_mark(connection.execute("BEGIN IMMEDIATE"))
            frames, salt, _ = _INDEX.unpack_from(self._index)
            self._renumbered = (salt, frames)

    def _commit_and_mark(self, cursor: sqlite3.Cursor) -> None:
        """Commits under a new number, and marks the file as needing this log.

        The salt of a new log is known only after its first commit. Until then, any will do.
        """
        before, here = self._read_mark().logs, os.fsencode(self.path)
        # A random start tells this file's numbers from those of any other.
        logs = max(before, LOGS.one(cursor)) + 1 if before else secrets.randbits(60) + 1
        _SET_LOGS(cursor, logs)
        cursor.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")  # so the log has it too
        self._write_mark(Mark(before, ANY_LOG, True, here))
        files.sync(self._file.descriptor)
        cursor.execute("COMMIT")
        _, salt, merged = _INDEX.unpack_from(self._index)
        self._checkpointed_at = min(self._checkpointed_at, merged)
        with suppress(OSError):  # the commit stands, and the next one marks again
            self._write_mark(Mark(logs, salt, False, here))
            self._marked = (salt, merged)

    def _read_mark(self) -> Mark:
        """Reads the mark. Raises if something else has been copied over the file."""
        data = self._file.read(self._mark_offset, schema.MARK_BYTES)
        if data != self._mark_bytes:
            mark = Mark.read(self._file, self._mark_offset)
            if mark and (self._mark is None or (mark.can_follow(self._mark) and self._fits(mark))):
                self._mark, self._mark_bytes = mark, data
            else:
                self._is_overwritten = True
        if self._is_overwritten or self._mark is None:
            raise sqlite_errors.gone(self._name)
        self._seen_salt = _INDEX.unpack_from(self._index)[1]
        return self._mark

    def _fits(self, mark: Mark) -> bool:
        """Whether a mark names the log in use. That of a copy which went its own way does not."""
        frames, salt, _ = _INDEX.unpack_from(self._index)
        was_emptied = not frames and salt != self._seen_salt  # which gives the log a new salt
        return was_emptied or mark.salt in (salt, ANY_LOG)

    def _write_mark(self, mark: Mark) -> None:
        data = mark.pack()
        self._file.write(self._mark_offset, data)
        self._mark, self._mark_bytes = mark, data

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """Holds the lock under which programs open and close the file, one at a time."""
        deadline = Deadline(BUSY_SECONDS)
        while not self._file.lock(_OPENING):
            if not deadline.remaining:
                raise NodeBusy(f"{self.path} is being upgraded or closed by another program.")
            time.sleep(random.uniform(0, 0.005))
        try:
            yield
        finally:
            self._file.unlock(_OPENING)

    def _log_lock(self) -> int:
        """The byte that all who use the file with the log beside it have locked."""
        inodes = (_inode(self._log_name), _inode(str(beside(self.path, "shm"))))
        return _LOG_USERS + zlib.crc32(repr(inodes).encode())

    def _is_shared(self) -> bool:
        """Whether the file is open elsewhere. Raises unless that is with the log beside it."""
        header = nodefile.read_header(self._file, self.path)
        if self._file.is_locked(self._log_lock()):
            if not header.is_wal:
                raise sqlite_errors.log_mismatch(self.path)
            return True
        if self._file.is_locked(_LOG_USERS, 2**32):
            raise NodeBusy(
                f"{self.path} is open under another name, or without its log. "
                "It can be used once the programs that have it open have closed it."
            )
        if pairing.is_log_in_use(self.path) and not self._file.is_locked(*CONNECTED):
            raise sqlite_errors.log_mismatch(self.path)
        return False

    def _prepare(self, name: str | None, spare_backup: bool) -> None:
        """Makes sure, for the first to open it, that the file is a whole node of this format."""
        if beside(self.path, "journal").exists():  # its making was cut short
            with closing(nodefile.connect(self.path)) as connection:
                connection.execute("PRAGMA schema_version")
        found = pairing.survey(self._file, self.path)
        if not found.header.format and (name is None or beside(self.path, "wal").exists()):
            raise sqlite_errors.not_a_node(self.path)
        if found.is_backup and spare_backup:
            raise LeftUnchanged
        space.check_to_open(self.path, rewrite=0 < found.header.format < schema.FORMAT_VERSION)
        if not (found.has_own_log or pairing.is_log_in_use(self.path)):
            if found.has_spent_log:
                beside(self.path, "wal").unlink()
            pairing.set_log_aside(self.path)
        if not found.is_current:
            upgrades.upgrade(self._file, self.path, name or "")
        self.is_new = not found.header.format

    def _join(self, connection: sqlite3.Connection, resources: ExitStack) -> None:
        """Maps the log's index, and takes the locks which show that the file is in use."""
        self._mark_offset = pairing.mark_offset(connection)
        (self.page_size,) = connection.execute("PRAGMA page_size").fetchone()
        self._log_inode, self._own_lock = _inode(self._log_name), self._log_lock()
        self._index_file = resources.enter_context(LockableFile(beside(self.path, "shm")))
        self._index = resources.enter_context(
            mmap.mmap(self._index_file.descriptor, _INDEX.size, access=mmap.ACCESS_READ)
        )
        self._file.lock(self._own_lock, shared=True)
        self._file.lock(*CONNECTED, shared=True)
        self._index_file.lock(INDEX_IN_USE, shared=True)
        resources.callback(self.disconnect)

    def _has_foreign_log(self) -> bool:
        """Whether the log beside the file holds something, and is not the file's own."""
        is_empty = not beside(self.path, "wal").stat().st_size
        return not (is_empty or pairing.survey(self._file, self.path).has_own_log)

    def _check_shared(self, connection: sqlite3.Connection) -> None:
        """Raises if something was copied over the file while others had it open."""
        before = LOGS.one(connection.cursor())
        for _ in range(3):  # a writer may be marking it just now
            mark = Mark.read(self._file, self._mark_offset)
            if mark and (mark.in_flux or before <= mark.logs <= LOGS.one(connection.cursor())):
                return
            time.sleep(0.001)
        raise sqlite_errors.log_mismatch(self.path)

    def _leave(self) -> bool:
        """Merges the log if no other program uses it, and says whether it has gone.

        Unless the locks are given up here, SQLite leaves the log as it is on closing.
        """
        self._file.unlock(self._own_lock)
        if self._file.is_locked(self._own_lock):
            return False
        if not (self.checkpoint(not self.is_in_place()) or self._is_log_all_that_is_left()):
            return False
        has_log = _inode(self._log_name) == self._log_inode
        self._index.close()
        self._index_file.close()
        if has_log and self.is_in_place():
            self._file.unlock(*CONNECTED)
        elif has_log:
            pairing.set_log_aside(self.path)
        self.disconnect()
        return not os.path.exists(self._log_name)  # noqa: PTH110


def before_fork() -> None:
    """Closes SQLite's connections, whose record of locks would mislead the child."""
    for file in _open_files.values():
        file.disconnect()


def after_fork_in_child() -> None:
    """Lets go of the parent's files, whose locks would otherwise outlive the parent."""
    for file in _open_files.values():
        file._resources.close()
    _open_files.clear()


def _inode(name: str) -> int | None:
    try:
        return os.stat(name).st_ino  # noqa: PTH116
    except OSError:
        return None
