"""Decides whether a node file needs a log, and whether the log beside it is its own.

SQLite applies any log that has the right name, and never misses one. So the file carries a *mark*,
which is written straight into it, past the log. Whenever a log begins to hold something new, its
first commit raises `node.logs`, and the mark gets that number and the log's salt. The file alone is
whole again once a checkpoint, by whatever program, has brought it the same number.
"""

import os
import sqlite3
import struct
import sys
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Text, column, select, table

from engine import sqlite_errors
from engine.local.storage import nodefile, schema
from engine.local.storage.locks import LockableFile
from engine.local.storage.nodefile import Header, beside
from engine.local.storage.statement import Statement
from engine.model.address import usable_name
from engine.model.errors import LogMissing, NodeNotFound

ANY_LOG = bytes(8)
NO_LOG = b"\xff" * 8
# Where every SQLite connection has a shared lock: in the file, and in the log's index.
CONNECTED = (0x40000002, 510)
INDEX_IN_USE = 128

_MOST_NEW_LOGS = 2**32  # between two looks at one file's mark
_PATH_BYTES = schema.MARK_BYTES - 21  # a longer path is cut
_MARK = struct.Struct(f"<Q8s?{_PATH_BYTES}s")  # and its CRC-32
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # the page size and the salt
_FRAME_HEADER = struct.Struct(">4xI8s8x")  # 0 unless it ends a commit, and the salt

LOGS = Statement(lambda: select(schema.node.c.logs))
_NAME = Statement(lambda: select(schema.node.c.name))
_INODE = Statement(lambda: select(schema.node.c.inode))
_MARK_PAGE = Statement(
    lambda: (
        select(column("rootpage"))
        .select_from(table("sqlite_master"))
        .where(column("name", Text) == schema.log_mark.name)
    )
)


class Mark(NamedTuple):
    """What a file says about its log."""

    logs: int = 0
    salt: bytes = NO_LOG
    in_flux: bool = False  # a log's first commit or a checkpoint has begun, and not ended
    path: bytes = b""  # of the file, while it needs the log

    def can_follow(self, earlier: "Mark") -> bool:
        """Whether one file can have had the `earlier` mark first and this one later."""
        if self.logs == earlier.logs and not earlier.path:  # it was whole, and has no new log
            return self.in_flux or not self.path
        return not earlier.logs or 0 <= self.logs - earlier.logs < _MOST_NEW_LOGS

    def pack(self) -> bytes:
        """The mark's bytes, with their checksum."""
        data = _MARK.pack(*self)
        return data + zlib.crc32(data).to_bytes(4)

    @classmethod
    def read(cls, file: LockableFile, offset: int) -> "Mark | None":
        """Reads a file's mark. None where there is no sound one."""
        data = file.read(offset, schema.MARK_BYTES)
        if len(data) < schema.MARK_BYTES or zlib.crc32(data[:-4]).to_bytes(4) != data[-4:]:
            return None
        logs, salt, in_flux, path = _MARK.unpack(data[:-4])
        return cls(logs, salt, in_flux, path.rstrip(b"\0"))


class Survey(NamedTuple):
    """What a file is, as found without changing it."""

    header: Header
    has_own_log: bool
    is_backup: bool = False
    is_current: bool = False  # in this release's format, with a sound mark
    has_spent_log: bool = False  # one of its own that has nothing which the file lacks


def mark_offset(connection: sqlite3.Connection) -> int:
    """Where the mark lies in the file. SQLite puts a table's only row at the end of its page."""
    page = _MARK_PAGE.one(connection.cursor())
    if page is None:
        raise sqlite3.DatabaseError("a table is missing")
    return int(page * connection.execute("PRAGMA page_size").fetchone()[0] - schema.MARK_BYTES)


def is_log_in_use(path: Path) -> bool:
    """Whether any program has the log beside `path` open."""
    with suppress(FileNotFoundError), LockableFile(beside(path, "shm")) as index:
        return index.is_locked(INDEX_IN_USE)
    return False


def survey(file: LockableFile, path: Path) -> Survey:
    """Looks at a file and its log. Raises `LogMissing` if the file alone lacks something."""
    header = nodefile.read_header(file, path)
    if not header.format:
        return Survey(header, has_own_log=False)
    salt = _salt(beside(path, "wal")) if header.is_wal else None
    mark, logs, is_backup, has_spent_log = None, 0, False, False
    try:
        with closing(_read_alone(path)) as alone:
            is_backup = not header.is_wal and _INODE.one(alone.cursor()) == ""
            if header.format > 1:
                mark, logs = Mark.read(file, mark_offset(alone)), LOGS.one(alone.cursor())
            elif header.is_wal and not salt:
                _refuse_if_log_was_left(path, _NAME.one(alone.cursor()))
    except sqlite3.DatabaseError:
        if not salt:  # or else an upgrade was cut short, and its log has the rest
            raise
    if mark is None:
        has_own_log = salt is not None and not (header.format == 1 and _is_later_log(path))
    else:
        has_own_log = salt is not None and mark.salt in (salt, ANY_LOG)
        has_moved = mark.in_flux and os.fsencode(path)[:_PATH_BYTES] != mark.path
        if not has_own_log and (has_moved or (logs or 0) < mark.logs):
            raise _log_missing(path, mark)
        if has_own_log and not mark.path and not is_log_in_use(path):
            # The file is whole. A log that was copied before it would put older pages back.
            later = _logs_with_log(path)
            has_own_log = later is not None and later > mark.logs
            has_spent_log = later is not None and not has_own_log
    size = path.stat().st_size
    # SQLite would fill a cut page with zeros.
    if not has_own_log and (size % header.page_size or size < header.pages * header.page_size):
        raise sqlite_errors.damaged(path, "its end is cut off")
    is_current = header.format == schema.FORMAT_VERSION and header.is_wal and mark is not None
    return Survey(header, has_own_log, is_backup, is_current, has_spent_log)


def forget_log(file: LockableFile, path: Path) -> None:
    """Marks a file that lacks its log as whole. Any other file stays as it is."""
    try:
        survey(file, path)
    except LogMissing:
        with closing(_read_alone(path)) as alone:
            file.write(mark_offset(alone), Mark(LOGS.one(alone.cursor())).pack())


def read_with_log(path: Path) -> sqlite3.Connection:
    """A connection that sees the file through its log, and writes and locks nothing."""
    no_locks = "win32-none" if sys.platform == "win32" else "unix-none"
    connection = nodefile.connect(path, f"mode=ro&vfs={no_locks}")
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
    return connection


def set_log_aside(path: Path) -> None:
    """Takes another file's log out of the way, and keeps it if it holds anything."""
    log = beside(path, "wal")
    if (salt := _salt(log)) and _has_commit(log):
        log.replace(_aside(log, salt))
    log.unlink(missing_ok=True)
    beside(path, "shm").unlink(missing_ok=True)


def _read_alone(path: Path) -> sqlite3.Connection:
    connection = nodefile.connect(path, "mode=ro&immutable=1")
    # Without this, a file in the middle of a checkpoint would look damaged.
    connection.execute("PRAGMA writable_schema = ON")
    return connection


def _aside(log: Path, salt: bytes) -> Path:
    return beside(log, salt.hex())


def _salt(log: Path) -> bytes | None:
    """The salt in a log's header. None if there is no log, or an empty one."""
    with suppress(OSError, struct.error), log.open("rb") as file:
        return bytes(_LOG_HEADER.unpack(file.read(_LOG_HEADER.size))[1])
    return None


def _has_commit(log: Path) -> bool:
    with suppress(struct.error), log.open("rb") as file:
        page_size, salt = _LOG_HEADER.unpack(file.read(_LOG_HEADER.size))
        while (frame := _FRAME_HEADER.unpack(file.read(_FRAME_HEADER.size)))[1] == salt:
            if frame[0]:
                return True
            file.seek(page_size, os.SEEK_CUR)
    return False


def _logs_with_log(path: Path) -> int | None:
    """The number that the file has with its log applied. None if together they make no sense."""
    with suppress(sqlite3.DatabaseError), closing(read_with_log(path)) as both:
        logs: int | None = LOGS.one(both.cursor())
        return logs
    return None


def _is_later_log(path: Path) -> bool:
    """Whether the log beside a format 1 file was written in use of a later format."""
    try:
        with closing(read_with_log(path)) as both:
            (version,) = both.execute("PRAGMA user_version").fetchone()
            return bool(version > 1 and LOGS.one(both.cursor()))  # an upgrade's own log has 0
    except sqlite3.DatabaseError:
        return True  # together they make no sense


def _refuse_if_log_was_left(path: Path, name: str) -> None:
    """Looks for a log of a format 1 file, which has no mark, under the name of its node."""
    for log in path.parent.glob("*-wal"):
        old = log.with_name(log.name.removesuffix("-wal"))
        if usable_name(old.stem) == name and not old.exists() and _has_commit(log):
            raise NodeNotFound(
                f"{path} seems to have been renamed without its log, {log}. Move that to "
                f"{beside(path, 'wal')}, or to another folder if it is not this node's."
            )


def _log_missing(path: Path, mark: Mark) -> LogMissing:
    old = Path(os.fsdecode(mark.path) + "-wal")
    found = [each for each in (old, _aside(old, mark.salt)) if _salt(each) == mark.salt]
    if found:
        way_on = f"Copy {found[0]} to {beside(path, 'wal')}, or back up the original if it is open."
    else:
        way_on = f"Find that log and put it at {beside(path, 'wal')}, or use a backup."
    return LogMissing(
        f"{path} was moved or copied without its log, {old}, which has its latest changes. "
        f"{way_on} To go on without those changes, run “queuescope check --without-log” on it."
    )
