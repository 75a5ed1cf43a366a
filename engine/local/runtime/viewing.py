"""Reads a node file without changing it, or making any file beside it."""

import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from engine import sqlite_errors
from engine.local.storage import nodefile, pairing, schema, settling
from engine.local.storage.locks import LockableFile
from engine.local.storage.session import Session

_MOST_BYTES_IN_MEMORY = 512 * 2**20
_PRAGMAS = "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY;"

_live_reads: Counter[tuple[Path, int]] = Counter()  # that are under way, by path and inode
_looking = threading.RLock()
if hasattr(os, "register_at_fork"):  # so that no child finds it taken for good
    os.register_at_fork(
        before=_looking.acquire, after_in_parent=_looking.release, after_in_child=_looking.release
    )


class Outdated(Exception):
    """The file was changed during a read that held no lock, so the read must be done again."""


class ReadOnlyView:
    """Reads a backup, a read-only file, or a file on a full disk.

    What would happen by itself in the node, such as the release of what dead programs held, is made
    to happen in a copy.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode = path.stat().st_ino
        self._mutex = threading.RLock()
        self._idle: list[Session] = []
        self._copy: Session | None = None
        self._seen: object = None
        self._uncopied: object = None  # the file as it was when there was no room for a copy

    def disconnect(self) -> None:
        """Closes its idle connections, and drops the copy."""
        with self._mutex:
            for session in filter(None, [*self._idle, self._copy]):
                session.close()
            self._idle, self._copy = [], None

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Lends a session. Raises `Outdated` at the end if the file changed under it."""
        with _looking:
            if is_live := self._is_live():
                _live_reads[self._path, self._inode] += 1
        if is_live:
            try:
                # It is closed again at once, so as never to hold up an upgrade.
                with closing(nodefile.connect(self._path, "mode=ro")) as connection:
                    connection.executescript(_PRAGMAS)
                    yield _session_on(connection)
            finally:
                with _looking:
                    _live_reads[self._path, self._inode] -= 1
            return
        with self._mutex:
            if (seen := self._look()) != self._seen:
                self.disconnect()
                self._seen = seen
            if self._copy:
                yield self._copy
                return
            session = self._idle.pop() if self._idle else _session_on(self._connect())
        try:
            yield session
        finally:
            with self._mutex:
                if seen == self._seen:
                    self._idle.append(session)
                else:  # its cache has pages of the file as it was
                    session.close()
            if self._look() != seen:
                raise Outdated

    def pretend(self, job: Callable[[Session], object]) -> bool:
        """Runs a job that writes, on the copy. A file that is in use has none."""
        with self._mutex:
            if self._is_live() or self._uncopied == self._look():
                return False
            with self.session() as session:
                self._copy = self._copy or self._copy_of(session)
            with self._copy.connection:
                job(self._copy)
            return True

    def _copy_of(self, session: Session) -> Session:
        # With no name, SQLite makes a temporary file that nobody else can open.
        name = "" if self._path.stat().st_size > _MOST_BYTES_IN_MEMORY else ":memory:"
        connection = sqlite3.connect(name, check_same_thread=False)
        try:
            session.connection.backup(connection)
        except sqlite3.OperationalError:
            connection.close()
            self._uncopied = self._seen
            raise
        copy = _session_on(connection)
        copy.synced = True
        return copy

    def _is_live(self) -> bool:
        """Whether some program has the file open with its log, and so may change it."""
        self._look()
        with _looking:
            # Asking opens and closes the files, which would drop the locks of a read under way.
            if _live_reads[self._path, self._inode]:
                return True
            return pairing.is_log_in_use(self._path) and self._survey().has_own_log

    def _look(self) -> object:
        """What changes when the file or its log does. Raises if the file has gone."""
        found = []
        with suppress(FileNotFoundError):
            found.append(self._path.stat())
            found.append(nodefile.beside(self._path, "wal").stat())
        if not found or found[0].st_ino != self._inode:
            raise sqlite_errors.gone(self._path)
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in found]

    def _survey(self) -> pairing.Survey:
        with LockableFile(self._path) as file:
            found = pairing.survey(file, self._path)
        if not found.header.format:
            raise sqlite_errors.not_a_node(self._path)
        return found

    def _connect(self) -> sqlite3.Connection:
        if self._survey().has_own_log:
            connection = pairing.read_with_log(self._path)
        else:
            connection = nodefile.connect(self._path, "mode=ro&immutable=1")
        connection.executescript(_PRAGMAS)
        return connection


def _session_on(connection: sqlite3.Connection) -> Session:
    session = Session(connection)
    if connection.execute("PRAGMA user_version").fetchall() == [(1,)]:  # which has no such table
        settling.shadow(session, schema.unsettled)
    return session
