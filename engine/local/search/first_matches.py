"""Finds the first matches of a filter, without looking again at what it has already passed over.

Within a priority, new messages only ever get higher keys. So what was passed stays passed, until a
rollback puts an old message back or a purge changes the shelf.
"""

import threading

from msgspec.structs import replace
from sqlalchemy import select

from engine.local.jobs import reading
from engine.local.jobs.reading import Filter
from engine.local.runtime.database import Database
from engine.local.search.browsing import spans
from engine.local.storage.schema import queues
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.limits import ARRIVAL_MASK

_EPOCH = Statement(lambda id: select(queues.c.shelf, queues.c.returned).where(queues.c.id == id))


class FirstMatches:
    """A search for one filter in one queue, which remembers how far nothing matched."""

    def __init__(self, database: Database, queue_id: int, where: Filter) -> None:
        self._database = database
        self._queue_id = queue_id
        self._where = where
        self._mutex = threading.Lock()
        self._epoch: object = None
        self._passed: dict[int, int] = {}  # for each rank's first key: nothing matches up to here

    def first_keys(self, count: int) -> list[int]:
        """The keys of the first `count` ready messages that match."""
        found: list[int] = []
        after: int | None = self._where.after
        lengths = spans()
        with self._mutex:
            while after is not None and len(found) < count:
                keys, after = self._database.read(self._step, after, next(lengths))
                found += keys
        return found[:count]

    def _step(self, session: Session, after: int, span: int) -> tuple[list[int], int | None]:
        """The matches among the next `span` messages of one priority, and where to go on."""
        epoch = _EPOCH(session.cursor, reading.source(session, self._queue_id).id).fetchone()
        if epoch != self._epoch:
            self._epoch, self._passed = epoch, {}
        while True:
            first = reading.key_at(session, self._queue_id, after, 0)
            if first is None or first > self._where.through:
                return [], None
            rank = first & ~ARRIVAL_MASK
            passed = self._passed.get(rank, max(rank, self._where.after))
            if first > passed:
                break
            after = passed
        within = replace(self._where, through=min(self._where.through, rank | session.last_arrival))
        keys, onward = reading.scan(session, self._queue_id, within, first - 1, span)
        end = onward or within.through
        if after <= passed:  # or else an earlier match lies between
            self._passed[rank] = keys[0] - 1 if keys else end
        return keys, end
