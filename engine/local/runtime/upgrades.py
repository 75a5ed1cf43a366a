"""Brings a blank file, a backup or a file of an earlier format into the form of a node in use."""

import glob
import sqlite3
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import Table, func, insert, update
from sqlalchemy.schema import CreateColumn, CreateIndex, CreateTable

from engine import sqlite_errors
from engine.local.jobs import catalog
from engine.local.storage import nodefile, pairing, schema
from engine.local.storage.locks import LockableFile
from engine.local.storage.session import Session
from engine.local.storage.statement import DIALECT, Statement
from engine.model import checksums
from engine.model.errors import NeedsUpgrade

_PATIENCE_MILLISECONDS = 200  # for a program that is only having a look

_NEW_NODE = Statement.insert(schema.node, "name", "guid", "inode", "next_due")
_ROOM_FOR_MARK = Statement(
    lambda: insert(schema.log_mark).values(mark=func.zeroblob(schema.MARK_BYTES))
)


def upgrade(file: LockableFile, path: Path, name: str) -> None:
    """Brings a file into today's format in one transaction, with the file to itself.

    A blank file becomes node `name`.
    """
    with closing(nodefile.open_connection(path)) as connection:
        connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_MILLISECONDS}")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        try:
            if not _format(connection):
                _initialise(connection, path, name)
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if not sqlite_errors.is_busy(error):
                raise
            raise NeedsUpgrade(
                f"{path} cannot be changed until it is upgraded, for which it must not be open in "
                "another program, such as an earlier QueueScope."
            ) from None
        for step in _STEPS[_format(connection) - 1 :]:
            step(connection)
        connection.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
        connection.execute("COMMIT")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        mark = pairing.Mark(pairing.LOGS.one(connection.cursor()))
        file.write(pairing.mark_offset(connection), mark.pack())
    for leftover in path.parent.glob(f"{glob.escape(path.name)}-owner-[0-9]*"):
        leftover.unlink()  # format 1 kept each owner's lock in a file


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _initialise(connection: sqlite3.Connection, path: Path, name: str) -> None:
    path.chmod(0o600)
    # Neither setting can be changed later. A file that began in format 1 has pages of 1 KiB.
    connection.executescript("PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL;")
    connection.execute("BEGIN EXCLUSIVE")
    for table in schema.metadata.tables.values():
        _create(connection, table)
    connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
    session = Session(connection)
    _NEW_NODE(session.cursor, name, str(uuid.uuid4()), str(path.stat().st_ino), schema.NEVER)
    _ROOM_FOR_MARK(session.cursor)
    session.start(time.time())
    catalog.create_system_queues(session)
    connection.execute("COMMIT")


def _create(connection: sqlite3.Connection, table: Table) -> None:
    connection.execute(str(CreateTable(table).compile(dialect=DIALECT)))
    for index in table.indexes:
        connection.execute(str(CreateIndex(index).compile(dialect=DIALECT)))


def _to_format_2(connection: sqlite3.Connection) -> None:
    """Adds the mark that pairs the file with its log, the tail's table, and the checksums."""
    for column in schema.node.c["logs", "doubtful_through"]:
        definition = CreateColumn(column).compile(dialect=DIALECT)
        connection.execute(f"ALTER TABLE node ADD COLUMN {definition}")
    _create(connection, schema.log_mark)
    _create(connection, schema.unsettled)
    _ROOM_FOR_MARK(connection.cursor())
    connection.create_function("with_checksums", 2, checksums.add)
    for table in (schema.messages, schema.pending):
        rewrite = update(table).values(headers=func.with_checksums(table.c.headers, table.c.body))
        connection.execute(str(rewrite.compile(dialect=DIALECT)))


_STEPS: list[Callable[[sqlite3.Connection], None]] = [_to_format_2]
