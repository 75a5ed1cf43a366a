"""Proof that a connection lives, and release of what a dead one held.

An owner keeps a lock on a byte of its own in the node's file. The operating system drops that lock
when the process ends, and at no other time, so a sleeping laptop loses nothing.
"""

import threading

from sqlalchemy import delete, select, union

from engine.local.jobs import actionlog, catalog, followups, holds
from engine.local.runtime.database import Database
from engine.local.storage import counters, nodefile
from engine.local.storage.schema import claims, holders, openings, owners, queues, trash
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model import identity
from engine.model.events import Change

_ENDED = "Its program ended without closing."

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
        self._locked: int | None = None  # its number, from just before that is committed

    def id(self) -> int:
        """Its number in the file, which the first call registers."""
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
        """Releases what dead owners held, and says whether there were any.

        It looks at those who hold messages or temporary queues, or at `everyone`.
        """
        if (file := self._database.file) is None:
            return self._pretend_to_release()
        statement = _ALL if everyone else _HOLDING
        others = self._database.read(lambda session: statement.column(session.cursor))
        dead = [other for other in others if other != self._id and not file.has_owner(other)]
        for other in dead:
            self._release(other, _ENDED, patience)
        return bool(dead)

    def close(self, patience: float) -> None:
        """Releases all that it holds. Its lock is dropped even if that fails."""
        try:
            if self._id is not None:
                self._release(self._id, "Its connection was closed.", patience)
        finally:
            self.unlock()

    def unlock(self) -> None:
        """Drops its lock, after which others take it for dead."""
        if self._locked and self._database.file:
            self._database.file.drop_owner(self._locked)
        self._locked = None

    def _pretend_to_release(self) -> bool:
        """Releases in the copy of a viewed file, and in earnest before a change."""

        def release(session: Session) -> None:
            for owner in holding:
                _release(session, owner, _ENDED)

        holding = self._database.read(lambda session: _HOLDING.column(session.cursor))
        if is_done := bool(holding) and self._database.write_in_passing(release):
            self._database.pending_cleanups.add(release)
        return is_done

    def _release(self, owner: int, why: str, patience: float) -> None:
        self._database.write(_release, owner, why, patience=patience)

    def _register(self, session: Session) -> int:
        # The lock is taken before the row is committed, so nobody sees a live owner without it.
        owner = _REGISTER(session.cursor, identity.who()).lastrowid or 0
        self.unlock()
        if file := self._database.file:
            file.add_owner(owner)
            self._locked = owner
        return owner


def _release(session: Session, owner: int, why: str) -> None:
    cursor = session.cursor
    for holder in _TRANSACTIONS.column(cursor, owner):
        holds.roll_back(session, holder, None, why, followups.THE_NODE)
    while queue_id := _TEMPORARY.one(cursor, owner):
        catalog.delete_queue(session, queue_id)
    for queue_id in _OPENED.column(cursor, owner):
        counters.log(session, queue_id, Change.USED)
    for action in _IMPORTS.column(cursor, owner):
        actionlog.make_final(session, action, session.now)
    if _UNCLAIM(cursor, owner).rowcount:
        counters.announce(session)
    _CLOSE(cursor, owner)
    _FORGET(cursor, owner)
