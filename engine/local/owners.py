"""Proof that a connection lives, and release of what a dead one held.

An owner keeps an exclusive lock on an empty file beside the node. The operating system drops that
lock when the process ends, and at no other time, so a sleeping laptop loses nothing.
"""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import delete, select, union

from engine.local import actionlog, catalog, failures, followups, holds, identity, ledger, nodefile
from engine.local.database import Database
from engine.local.schema import claims, holders, openings, owners, queues, trash
from engine.local.session import Session
from engine.local.statement import Statement
from engine.model.events import Change

_REGISTER = Statement.insert(owners, "who")
# A thread may take something just after its connection's release, under an owner with no row.
_HOLDS = (
    *(select(table.c.owner) for table in (holders, claims)),
    *(select(table.c.owner).where(table.c.owner > 0) for table in (queues, trash)),
)
_HOLDING = Statement(lambda: union(*_HOLDS))
_ALL = Statement(lambda: union(*_HOLDS, select(openings.c.owner), select(owners.c.id)))
_TRANSACTIONS = Statement(lambda owner: select(holders.c.id).where(holders.c.owner == owner))
_TEMPORARY = Statement(lambda owner: select(queues.c.id).where(queues.c.owner == owner).limit(1))
_OPENED = Statement(
    lambda owner: select(openings.c.queue).where(openings.c.owner == owner).distinct()
)
_IMPORTS = Statement(lambda owner: select(trash.c.action).where(trash.c.owner == owner))
_UNCLAIM = Statement(lambda owner: delete(claims).where(claims.c.owner == owner))
_CLOSE = Statement(lambda owner: delete(openings).where(openings.c.owner == owner))
_FORGET = Statement(lambda owner: delete(owners).where(owners.c.id == owner))


class Owner:
    """This connection as an owner. It becomes one only when it first holds something."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._mutex = threading.Lock()
        self._id: int | None = None
        self._lock: sqlite3.Connection | None = None

    def id(self) -> int:
        if self._id is None:
            with self._mutex:
                if self._id is None:
                    try:
                        self._id = self._database.write(self._register)
                    except BaseException:
                        self.unlock()  # the number will be given out again
                        raise
        return self._id

    def release_dead(self, everyone: bool = False, patience: float = nodefile.BUSY_SECONDS) -> bool:
        """Looks at those who hold messages or temporary queues, or at `everyone`."""
        statement = _ALL if everyone else _HOLDING
        others = self._database.read(lambda session: statement.column(session.cursor))
        dead = [other for other in others if other != self._id and not self._lives(other)]
        for other in dead:
            self._release(other, "Its program ended without closing.", patience)
        return bool(dead)

    def close(self, patience: float) -> None:
        try:
            if self._id is not None:
                self._release(self._id, "Its connection was closed.", patience)
        finally:
            self.unlock()

    def unlock(self) -> None:
        if self._lock:
            self._lock.close()

    def _release(self, owner: int, why: str, patience: float) -> None:
        self._database.write(_release, owner, why, patience=patience)
        if owner == self._id:
            self.unlock()
        with suppress(OSError):
            self._file(owner).unlink()

    def _file(self, owner: int) -> Path:
        return nodefile.beside(self._database.path, f"owner-{owner}")

    def _register(self, session: Session) -> int:
        # The lock is taken before the row is committed, so nobody sees a live owner without it.
        owner = _REGISTER(session.cursor, identity.who()).lastrowid or 0
        self.unlock()
        self._lock = sqlite3.connect(
            self._file(owner), isolation_level=None, check_same_thread=False
        )
        self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        return owner

    def _lives(self, owner: int) -> bool:
        path = self._file(owner)
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return failures.is_busy(error) or path.exists()  # in doubt, release nothing
        return False


def _release(session: Session, owner: int, why: str) -> None:
    cursor = session.cursor
    for holder in _TRANSACTIONS.column(cursor, owner):
        holds.roll_back(session, holder, None, why, followups.THE_NODE)
    while queue_id := _TEMPORARY.one(cursor, owner):
        catalog.delete_queue(session, queue_id)
    for queue_id in _OPENED.column(cursor, owner):
        ledger.log(session, queue_id, Change.USED)
    for action in _IMPORTS.column(cursor, owner):
        actionlog.make_final(session, action, session.now)
    if _UNCLAIM(cursor, owner).rowcount:
        ledger.announce(session)
    _CLOSE(cursor, owner)
    _FORGET(cursor, owner)
