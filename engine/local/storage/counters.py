"""The bookkeeping that goes with each change: the queue's counters, and the log for watchers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import json
from sqlalchemy import func, insert, select, update

from engine.local.storage.schema import changes, queues
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.address import SYSTEM, Part
from engine.model.events import Change, Departure

RETURNED = "returned"
SPARED = "spared"  # received, but their rows are on a shelf and not the reaper's work
IMPORTED = "imported"  # in place of keys, it has a shelf and the arrival number before its rows
SPENDING = (Departure.RECEIVED.value, Departure.DIED.value)  # their keys are the reaper's work
_KEYS_PER_ROW = 1000
_ROW_BYTES = 200  # about what a message and its log row take apart from the body

_COUNT = Statement(
    lambda depth, locked, staged, delayed, size, arrived, departed, id: (
        update(queues)
        .where(queues.c.id == id)
        .values(
            depth=queues.c.depth + depth,
            locked=queues.c.locked + locked,
            staged=queues.c.staged + staged,
            delayed=queues.c.delayed + delayed,
            size=queues.c.size + size,
            arrived=queues.c.arrived + arrived,
            departed=queues.c.departed + departed,
        )
    )
)
_COUNT_RETURN = Statement(
    lambda id: update(queues).where(queues.c.id == id).values(returned=queues.c.returned + 1)
)
SPENT_SO_FAR = func.coalesce(
    select(changes.c.spent_bytes).order_by(changes.c.id.desc()).limit(1).scalar_subquery(), 0
)
_LOG = Statement(
    lambda at, after, queue, kind, keys, size: insert(changes).values(
        at=at,
        after_arrival=after,
        queue=queue,
        kind=kind,
        message_keys=keys,
        spent_bytes=SPENT_SO_FAR + size,
    )
)
_LAST = Statement(lambda: select(func.coalesce(func.max(changes.c.id), 0)))
_SPARE = Statement(
    lambda after, queue: (
        update(changes)
        .where(changes.c.id > after, changes.c.queue == queue)
        .where(changes.c.kind == Departure.RECEIVED.value)
        .values(kind=SPARED)
    )
)


def count(
    session: Session,
    queue_id: int,
    *,
    depth: int = 0,
    locked: int = 0,
    staged: int = 0,
    delayed: int = 0,
    size: int = 0,
    arrived: int = 0,
    departed: int = 0,
) -> None:
    """Adds to a queue's counters, and notes whom the commit is to wake."""
    _COUNT(session.cursor, depth, locked, staged, delayed, size, arrived, departed, queue_id)
    session.touched.add(queue_id if depth > 0 else None)


def note_return(session: Session, queue_id: int) -> None:
    """Notes that old keys are back on the queue's shelf, so searches must start again."""
    _COUNT_RETURN(session.cursor, queue_id)


def announce(session: Session, change: Change = Change.USED) -> None:
    """Logs a change of the whole node, which watchers see as a change of its journal."""
    log(session, session.require(f"{SYSTEM};{Part.JOURNAL}").id, change)


def log(
    session: Session,
    queue_id: int,
    kind: Change | Departure | str,
    keys: Sequence[int] = (),
    spent_bytes: int = 0,
) -> int:
    """Adds to the change log, and returns the id of its last row.

    `spent_bytes` are those of the bodies that it leaves to the reaper.
    """
    for start in range(0, len(keys) or 1, _KEYS_PER_ROW):
        some = keys[start : start + _KEYS_PER_ROW]
        size = _ROW_BYTES * len(some) + spent_bytes * len(some) // (len(keys) or 1)
        listed = json.encode(some).decode()
        _LOG(session.cursor, session.now, session.last_arrival, queue_id, str(kind), listed, size)
    # A departure wakes the watchers alone, since it gives a waiting receiver nothing.
    session.touched.add(None if type(kind) is Departure else queue_id)
    return session.cursor.lastrowid or 0


@contextmanager
def sparing(session: Session, queue_id: int) -> Iterator[None]:
    """Keeps the reaper from the messages that are received from that queue meanwhile."""
    last = _LAST.one(session.cursor)
    yield
    _SPARE(session.cursor, last, queue_id)
