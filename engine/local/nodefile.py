"""Creates a node file, or makes sure of an existing one before anything writes to it."""

import os
import sqlite3
import stat
import threading
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psutil
from sqlalchemy.schema import CreateIndex, CreateTable

from engine.local import catalog, failures, schema
from engine.local.session import Session
from engine.local.statement import DIALECT, Statement
from engine.model.errors import NodeError, NodeNotFound, NodeTooNew, NotANode

BUSY_SECONDS = 30.0
WAL_LIMIT_BYTES = 64 * 2**20

_NETWORK_FILE_SYSTEMS = {
    *("9p", "afpfs", "afs", "ceph", "cifs", "davfs", "fuse.glusterfs", "fuse.rclone"),
    *("fuse.sshfs", "lustre", "nfs", "nfs4", "smb3", "smbfs", "webdav"),
}
_PRAGMAS = f"""
    PRAGMA trusted_schema = OFF;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = OFF;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 12000;
    PRAGMA journal_size_limit = {WAL_LIMIT_BYTES};
"""
_NEW_NODE = Statement.insert(schema.node, "name", "guid", "inode", "next_due")
_creating = threading.Lock()


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}-{suffix}")


def is_writable(path: Path) -> bool:
    # The mode bits count too: they show the user's intent even where root could ignore them.
    return bool(path.stat().st_mode & stat.S_IWUSR) and os.access(path, os.W_OK)


def open_connection(path: Path, busy_seconds: float = BUSY_SECONDS) -> sqlite3.Connection:
    connection = _connect(path, "mode=rw")
    try:
        connection.executescript(f"{_PRAGMAS} PRAGMA busy_timeout = {busy_seconds * 1000:.0f};")
    except BaseException:
        connection.close()
        raise
    return connection


def prepare(path: Path, name: str, create: bool) -> None:
    """Returns only if `path` is now a node in this release's format."""
    _refuse_network(path)
    if create and beside(path, "wal").exists() and not path.exists():
        raise NodeNotFound(
            f"{path} was moved or deleted while in use, and its latest messages may be in "
            f"{beside(path, 'wal').name}. Close what has it open, put it back, or delete that log."
        )
    # Closing a plain descriptor would drop the locks of another thread's new connection.
    with _creating, suppress(FileExistsError):
        if create and path.parent.is_dir():
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    if not path.exists():
        missing = f"node at {path}" if path.parent.is_dir() else f"folder {path.parent}"
        raise NodeNotFound(f"There is no {missing}.")
    if not path.is_file():
        raise NotANode(f"{path} is not a file.")
    if not (is_writable(path) and os.access(path.parent, os.W_OK)):
        raise failures.read_only(path)
    has_log = beside(path, "wal").exists()
    with closing(_connect(path, "mode=ro&immutable=1")) as untouched:
        # Without this, a checkpoint under way elsewhere would look like damage.
        untouched.execute("PRAGMA writable_schema = ON")
        # SQLite takes a file of one byte for an empty one.
        may_be_new = create and not has_log and path.stat().st_size != 1
        if not (_is_blank(untouched, path, may_be_new) or has_log):
            # It would also fill a cut page with zeros, and so hand out an altered body.
            (page_size,) = untouched.execute("PRAGMA page_size").fetchone()
            if path.stat().st_size % page_size:
                raise failures.damaged(path, "its end is cut off")
    with closing(open_connection(path)) as connection:
        if _is_blank(connection, path, may_be=create):
            _initialise(connection, path, name)
        _enter_wal_mode(connection)


def _connect(path: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{options}",
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
        uri=True,
    )


def _is_blank(connection: sqlite3.Connection, path: Path, may_be: bool) -> bool:
    connection.execute("SAVEPOINT one_view")
    application, version, definitions = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "schema_version")
    )
    connection.execute("RELEASE one_view")
    if may_be and not (application or version or definitions):
        return True
    if application != schema.APPLICATION_ID:
        raise NotANode(f"{path} is not a QueueScope node. It was left as it is.")
    if version > schema.FORMAT_VERSION:
        raise NodeTooNew(
            f"{path} was written by a newer QueueScope (format {version}; this one reads "
            f"{schema.FORMAT_VERSION}). It was left as it is; update QueueScope to open it."
        )
    return False


def _initialise(connection: sqlite3.Connection, path: Path, name: str) -> None:
    path.chmod(0o600)
    # Small pages make small commits cheap. Neither setting can be changed later.
    connection.executescript("PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL;")
    connection.execute("BEGIN IMMEDIATE")
    if _is_blank(connection, path, may_be=True):  # or else another process was quicker
        for table in schema.metadata.tables.values():
            connection.execute(str(CreateTable(table).compile(dialect=DIALECT)))
            for index in table.indexes:
                connection.execute(str(CreateIndex(index).compile(dialect=DIALECT)))
        connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
        session = Session(connection)
        _NEW_NODE(session.cursor, name, str(uuid.uuid4()), str(path.stat().st_ino), schema.NEVER)
        session.start(time.time())
        catalog.create_system_queues(session)
    connection.execute("COMMIT")


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    give_up = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:  # this pragma ignores the busy time-out
            if not failures.is_busy(error) or time.monotonic() > give_up:
                raise
            time.sleep(0.005)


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
