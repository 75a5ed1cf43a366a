"""Who has a queue open, and the rule that an exclusive receiver has no rival."""

import threading
from weakref import WeakSet

from sqlalchemy import delete, select

from engine.local.runtime.database import Database
from engine.local.runtime.owners import Owner
from engine.local.storage import counters
from engine.local.storage.nodefile import BUSY_SECONDS
from engine.local.storage.schema import openings, owners
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.activity import Opener
from engine.model.errors import AccessDenied, SharingViolation
from engine.model.events import Change
from engine.model.queues import Access

_OPEN = Statement.insert(openings, "queue", "owner", "access", "sole", "since")
_CLOSE = Statement(lambda id: delete(openings).where(openings.c.id == id))
_OPENERS = Statement(
    lambda queue: (
        select(owners.c.who, *openings.c["access", "sole", "since"])
        .join(owners, owners.c.id == openings.c.owner)
        .where(openings.c.queue == queue)
        .order_by(openings.c.id)
    )
)

_Use = tuple[int, Access, bool]  # the queue, the access, and whether it is exclusive


class Openings:
    """The rows that show others which queues this connection has open.

    One row stands for all of its handles that use a queue in the same way.
    """

    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner
        self._mutex = threading.RLock()
        self._uses: dict[_Use, tuple[int, WeakSet[object]]] = {}

    def add(self, handle: object, queue_id: int, access: Access, exclusive: bool) -> None:
        """Records a handle's use of a queue. Raises `SharingViolation` if a rival forbids it."""
        use = (queue_id, access, exclusive)
        with self._mutex:
            if exclusive or use not in self._uses:
                try:
                    row = self._database.write(_open, self._owner.id(), *use)
                except SharingViolation:  # the rival may be gone by now
                    self.drop_unused()
                    self._owner.release_dead(everyone=True)
                    row = self._database.write(_open, self._owner.id(), *use)
                self._uses[use] = (row, WeakSet())
            self._uses[use][1].add(handle)

    def remove(self, handle: object, added: list[tuple[int, Access]], exclusive: bool) -> None:
        """Forgets a handle's uses, and deletes the rows that no other handle needs."""
        uses = [(queue_id, access, exclusive) for queue_id, access in added]
        with self._mutex:
            for use in uses:
                self._uses[use][1].discard(handle)
            self._drop(uses, BUSY_SECONDS)

    def drop_unused(self, patience: float = BUSY_SECONDS) -> None:
        """Ends the openings of handles that were forgotten rather than closed."""
        with self._mutex:
            self._drop(list(self._uses), patience)

    def _drop(self, uses: list[_Use], patience: float) -> None:
        if unused := [use for use in uses if not self._uses[use][1]]:
            rows = [(use[0], self._uses[use][0]) for use in unused]
            self._database.write(_close, rows, patience=patience)
        for use in unused:
            del self._uses[use]


def openers(session: Session, queue_id: int) -> list[Opener]:
    """Who has the queue open, and how."""
    rows = _OPENERS(session.cursor, session.target(session.live(queue_id)).id)
    return [Opener(who, Access(access), bool(sole), since) for who, access, sole, since in rows]


def _open(session: Session, owner: int, queue_id: int, access: Access, exclusive: bool) -> int:
    queue = session.live(queue_id)
    if Access.RECEIVE in access:
        if queue.owner not in (None, owner):
            raise AccessDenied(f"“{queue.address}” is temporary; only its creator may receive.")
        for rival in openers(session, queue_id):
            if Access.RECEIVE in rival.access and (exclusive or rival.exclusive):
                how = "exclusively" if rival.exclusive else "for receiving"
                raise SharingViolation(f"{rival.who} has “{queue.address}” open {how}.")
    counters.log(session, queue_id, Change.USED)
    row = _OPEN(session.cursor, queue_id, owner, access.value, exclusive, session.now).lastrowid
    return row or 0


def _close(session: Session, rows: list[tuple[int, int]]) -> None:
    for queue_id, row in rows:
        if _CLOSE(session.cursor, row).rowcount:
            counters.log(session, queue_id, Change.USED)
