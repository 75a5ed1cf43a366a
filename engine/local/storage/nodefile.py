"""Where a node file may lie, what its header says, and SQLite connections to it."""

import logging
import os
import sqlite3
import stat
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from engine import sqlite_errors
from engine.local.storage import schema
from engine.local.storage.locks import LockableFile
from engine.model.errors import NodeError, NodeNotFound, NodeTooNew, NotANode

BUSY_SECONDS = 30.0
WAL_LIMIT_BYTES = 64 * 2**20

_OLDEST_SQLITE = (3, 38)  # from which its JSON functions are always built in
_NETWORK_FILE_SYSTEMS = {
    "9p", "afpfs", "afs", "ceph", "cifs", "davfs", "fuse.glusterfs", "fuse.gvfsd-fuse",
    "fuse.kio-fuse", "fuse.rclone", "fuse.sshfs", "fuse.vmhgfs-fuse", "lustre", "nfs", "nfs4",
    "prl_fs", "smb3", "smbfs", "vboxsf", "virtiofs", "webdav",
}  # fmt: skip
_SYNCED_FOLDERS = ("OneDrive", "Dropbox", "Google Drive", "CloudStorage", "Mobile Documents")
# `OpenFile` makes the checkpoints, since SQLite's own could run beside another process's commit.
_PRAGMAS = f"""
    PRAGMA trusted_schema = OFF;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = {WAL_LIMIT_BYTES};
"""
_HEADER = struct.Struct(">16sHB9xI8xI16xI4xI28x")
_MAGIC = b"SQLite format 3\0"

_log = logging.getLogger(__name__)


class Header(NamedTuple):
    """The start of a node file. The format is 0 while the file is still blank."""

    format: int = 0
    is_wal: bool = False
    page_size: int = 0
    pages: int = 0


def beside(path: Path, suffix: str) -> Path:
    """The path of a file that belongs to a node, such as its `-wal`."""
    return path.with_name(f"{path.name}-{suffix}")


def is_writable(path: Path) -> bool:
    """Whether both the file and its folder can be written."""
    # The mode bits count too: they show the user's intent even where root could ignore them.
    return all(
        each.stat().st_mode & stat.S_IWUSR and os.access(each, os.W_OK)
        for each in (path, path.parent)
    )


def connect(path: Path, options: str = "mode=rw") -> sqlite3.Connection:
    """A connection that has not touched the file yet. `options` are those of an SQLite URI."""
    return sqlite3.connect(
        f"{path.as_uri()}?{options}",
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
        uri=True,
    )


def open_connection(path: Path, busy_seconds: float = BUSY_SECONDS) -> sqlite3.Connection:
    """A connection for reading and writing, with the node's settings."""
    connection = connect(path)
    try:
        connection.executescript(f"{_PRAGMAS} PRAGMA busy_timeout = {busy_seconds * 1000:.0f};")
    except BaseException:
        connection.close()
        raise
    return connection


def find_or_create(path: Path, create: bool) -> None:
    """Makes sure that there is a file at `path`, in a place that is safe for a node."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise NodeError(
            f"QueueScope needs SQLite 3.38 or newer, and this Python has {sqlite3.sqlite_version}."
        )
    _refuse_network(path)
    if create and not path.exists() and path.parent.is_dir():
        # Another program may have made both just now.
        if beside(path, "wal").exists() and not path.exists():
            raise NodeNotFound(
                f"{path} was moved or deleted while in use, and its latest messages may be in "
                f"{beside(path, 'wal').name}. Close what has it open, put it back, or delete that "
                "log."
            )
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if any(part.startswith(_SYNCED_FOLDERS) for part in path.parent.parts):
            _log.warning("%s seems to be in a synced folder. Use it on one machine only.", path)
    if not path.exists():
        missing = f"node at {path}" if path.parent.is_dir() else f"folder {path.parent}"
        raise NodeNotFound(f"There is no {missing}.")
    if not path.is_file():
        raise NotANode(f"{path} is not a file.")


def read_header(file: LockableFile, path: Path) -> Header:
    """Reads a file's header. Refuses the file of another program, or of a later release."""
    data = file.read(0, _HEADER.size)
    if not data:
        return Header()
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise sqlite_errors.not_a_node(path)
    _, page_size, journal, pages, definitions, version, application = _HEADER.unpack(data)
    if not (application or version or definitions):
        return Header()
    if application != schema.APPLICATION_ID:
        raise sqlite_errors.not_a_node(path)
    if version > schema.FORMAT_VERSION:
        raise NodeTooNew(
            f"{path} was written by a newer QueueScope (format {version}; this one reads "
            f"{schema.FORMAT_VERSION}). It was left as it is; update QueueScope to open it."
        )
    if not (version and page_size):
        raise sqlite_errors.damaged(path, "its header makes no sense")
    return Header(version, journal == 2, page_size, pages)


def _refuse_network(path: Path) -> None:
    mounts = [
        each for each in psutil.disk_partitions(all=True) if path.is_relative_to(each.mountpoint)
    ]
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    remote = mount and (mount.fstype in _NETWORK_FILE_SYSTEMS or "remote" in mount.opts.split(","))
    if remote or path.drive.startswith("\\\\"):
        raise NodeError(
            f"{path} is on a network drive, where locks are unreliable and messages could be lost. "
            "Keep the node on a local disk."
        )
