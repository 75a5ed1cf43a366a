"""Jobs on messages that were received, but that their receiver is not known to have read.

They lie on a shelf of the Trash that has no action, so nobody sees it. Its owner is the negated
number of the transaction that keeps them, whose end decides their fate even after a crash.
"""

from collections.abc import Sequence
from itertools import groupby, islice
from operator import attrgetter

from msgspec import json
from sqlalchemy import delete, insert, select, update

from engine.api.actions import STEP_MESSAGES
from engine.local.jobs import actionlog, receiving, shelves
from engine.local.storage import counters
from engine.local.storage.schema import NEVER, batches, messages, tickets, trash
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model.actions import Verb
from engine.model.limits import ARRIVAL_MASK
from engine.model.message import Message

_SHELVES = Statement(
    lambda owner: select(*trash.c["queue", "shelf", "depth"]).where(trash.c.owner == owner)
)
_ASSIGN = Statement(
    lambda owner, action, at, shelf: (
        update(trash).where(trash.c.shelf == shelf).values(owner=owner, action=action, at=at)
    )
)
# Expiry stops in the Trash.
_SHELVE = Statement(
    lambda shelf, deliveries, keys: insert(tickets).from_select(
        tickets.c.keys(),
        select(shelf, messages.c.key, -messages.c.expires_at, deliveries).where(
            messages.c.arrival.in_(each(keys, ARRIVAL_MASK))
        ),
    )
)
_KEYS = Statement(
    lambda shelf: select(tickets.c.key).where(tickets.c.shelf == shelf).order_by(tickets.c.key)
)
_COPY = Statement(
    lambda source, keys, target: insert(tickets).from_select(
        tickets.c.keys(),
        select(target, *tickets.c["key", "expires_at", "deliveries"]).where(
            tickets.c.shelf == source, tickets.c.key.in_(each(keys))
        ),
    )
)
_DROP = Statement(
    lambda shelf, keys: delete(tickets).where(
        tickets.c.shelf == shelf, tickets.c.key.in_(each(keys))
    )
)
_NOTE = Statement.insert(batches, "action", "number", "old_queue", "old_keys", "new_keys")


def consume(session: Session, queue: Record, taken: Sequence[Message], keeper: int) -> list[int]:
    """Ends a receive of locked messages as usual, but keeps them. Returns their keys."""
    keys = [message.key for message in taken]
    with counters.sparing(session, queue.id):
        receiving.consume(session, queue, taken, keys, locked=-len(keys))
    shelf = _shelf(session, queue, keeper)
    for deliveries, alike in groupby(taken, attrgetter("delivery_count")):
        listed = json.encode([message.key for message in alike]).decode()
        _SHELVE(session.cursor, shelf, deliveries, listed)
    shelves.add(session, shelf, len(taken), sum(message.size for message in taken))
    return keys


def let_go(session: Session, keys: list[int], keeper: int) -> None:
    """Leaves some of the kept messages to the reaper."""
    cursor, listed = session.cursor, json.encode(keys).decode()
    for queue_id, shelf, _ in _SHELVES(cursor, -keeper).fetchall():
        if sizes := shelves.present(session, shelf, keys):
            final = shelves.shelf_for(session, None, session.known(queue_id))
            _COPY(cursor, shelf, listed, final)
            _DROP(cursor, shelf, listed)
            shelves.add(session, shelf, -len(sizes), -sum(sizes.values()))
            shelves.add(session, final, len(sizes), sum(sizes.values()))


def let_all_go(session: Session, keeper: int) -> None:
    """Leaves all of the kept messages to the reaper."""
    for _, shelf, _ in _SHELVES(session.cursor, -keeper).fetchall():
        _ASSIGN(session.cursor, None, None, session.now, shelf)


def is_keeping(session: Session, keeper: int) -> bool:
    """Whether that transaction has kept any message."""
    return _SHELVES.one(session.cursor, -keeper) is not None


def put_in_trash(session: Session, keeper: int, who: str) -> None:
    """Gives the kept messages of each queue an action, whose undo restores them."""
    cursor = session.cursor
    for queue_id, shelf, depth in _SHELVES(cursor, -keeper).fetchall():
        if not depth:
            continue
        address = session.known(queue_id).address
        action = actionlog.begin(session, Verb.UNREAD, address, who, count=depth)
        _ASSIGN(cursor, None, action, NEVER, shelf)
        rows, steps = _KEYS(cursor, shelf), list[str]()
        while keys := [key for (key,) in islice(rows, STEP_MESSAGES)]:
            steps.append(json.encode(keys).decode())
        _NOTE.many(cursor, [(action, n, queue_id, step, "[]") for n, step in enumerate(steps)])
    let_all_go(session, keeper)
    counters.announce(session)


def _shelf(session: Session, queue: Record, keeper: int) -> int:
    for queue_id, shelf, _ in _SHELVES(session.cursor, -keeper).fetchall():
        if queue_id == queue.id:
            return int(shelf)
    shelf = shelves.shelf_for(session, None, queue)
    _ASSIGN(session.cursor, -keeper, None, NEVER, shelf)
    return shelf
