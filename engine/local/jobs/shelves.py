"""Moves tickets between a queue's shelf and the shelves of the Trash, keeping all counts true."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import delete, func, insert, select, update

from engine.local.jobs.reading import TICKETED
from engine.local.storage import counters
from engine.local.storage.chunks import CHUNK_ROWS
from engine.local.storage.schema import (
    NEVER,
    locks,
    messages,
    node,
    pending,
    queues,
    tickets,
    trash,
)
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model import envelope, identity
from engine.model.classes import MessageClass
from engine.model.events import Change, Departure
from engine.model.limits import ARRIVAL_MASK

_MOST_AT_ONCE = 20_000  # tickets that one transaction moves in about 20 ms


class Shelf(NamedTuple):
    """A shelf's number and queue, and the counts and bytes of what lies on it."""

    id: int
    queue: int
    depth: int
    delayed: int
    size: int


def _shelves() -> Any:
    return select(*trash.c["shelf", "queue", "depth", "delayed", "size"]).order_by(trash.c.shelf)


def _sized(shelf: Any) -> Any:
    sizes = select(tickets.c.key, func.length(messages.c.body)).select_from(TICKETED)
    return sizes.where(tickets.c.shelf == shelf)


def _run(shelf: Any, first: Any, last: Any) -> tuple[Any, ...]:
    return tickets.c.shelf == shelf, tickets.c.key.between(first, last)


def _moving(source: Any, target: Any) -> Any:
    # Expiry, which stops in the Trash, goes on.
    values = {"shelf": target, "expires_at": func.abs(tickets.c.expires_at)}
    return update(tickets).where(tickets.c.shelf == source).values(values)


_NEXT_SHELF = Statement(lambda: update(node).values(last_shelf=node.c.last_shelf + 1))
_LAST_SHELF = Statement(lambda: select(node.c.last_shelf))
_ADD = Statement.insert(trash, "shelf", "queue", "cause", "who", "at", "action", "owner")
_FIND = Statement(
    lambda action, queue: select(trash.c.shelf).where(
        trash.c.action + 0 == action, trash.c.queue == queue
    )
)
_OF_ACTION = Statement(lambda action: _shelves().where(trash.c.action == action))
_MERGING = Statement(lambda: _shelves().where(trash.c.merging > 0).order_by(None).limit(1))
_SET_MERGING = Statement(
    lambda merging, shelf: (
        update(trash).where(trash.c.shelf == shelf).values(merging=merging, owner=None)
    )
)
_COUNT = Statement(
    lambda depth, delayed, size, shelf: (
        update(trash)
        .where(trash.c.shelf == shelf)
        .values(
            depth=trash.c.depth + depth, delayed=trash.c.delayed + delayed, size=trash.c.size + size
        )
    )
)
_RENUMBER = Statement(lambda new, old: update(trash).where(trash.c.shelf == old).values(shelf=new))
_SET_SHELF = Statement(
    lambda shelf, id: update(queues).where(queues.c.id == id).values(shelf=shelf)
)
_CONTENT = Statement(
    lambda id: select(
        queues.c.depth,
        queues.c.delayed,
        queues.c.size
        - select(func.total(func.length(pending.c.body)))
        .where(pending.c.holder > 0, pending.c.queue + 0 == id)  # the sum picks the other index
        .scalar_subquery()
        - select(func.total(func.length(messages.c.body)))
        .where(locks.c.queue == id, messages.c.arrival == locks.c.key.op("&")(ARRIVAL_MASK))
        .scalar_subquery(),
    ).where(queues.c.id == id)
)
_PRESENT = Statement(lambda shelf, keys: _sized(shelf).where(tickets.c.key.in_(each(keys))))
_FIRST = Statement(lambda shelf: _sized(shelf).order_by(tickets.c.key).limit(5 * CHUNK_ROWS))
_MOVE_SOME = Statement(
    lambda source, target, keys: _moving(source, target).where(tickets.c.key.in_(each(keys)))
)
_RUN_LENGTH = Statement(
    lambda shelf, first, last, most: select(func.count()).select_from(
        select(tickets.c.key).where(*_run(shelf, first, last)).limit(most).subquery()
    )
)
_COPY_RUN = Statement(
    lambda source, first, last, target: insert(tickets).from_select(
        tickets.c.keys(),
        select(target, tickets.c.key, func.abs(tickets.c.expires_at), tickets.c.deliveries).where(
            *_run(source, first, last)
        ),
    )
)
_DROP_RUN = Statement(lambda shelf, first, last: delete(tickets).where(*_run(shelf, first, last)))
_MOVE_ALL = Statement(_moving)
_RESUME_EXPIRY = Statement(
    lambda shelf: (
        update(tickets)
        .where(tickets.c.shelf == shelf, tickets.c.expires_at < 0)
        .values(expires_at=-tickets.c.expires_at)
    )
)
_DELAYED = Statement(
    lambda shelf, since: select(func.count(), func.total(func.length(pending.c.body))).where(
        pending.c.shelf == shelf, pending.c.since <= since
    )
)
_MOVE_DELAYED = Statement(
    lambda source, target, since: (
        update(pending)
        .where(pending.c.shelf == source, pending.c.since <= since)
        .values(shelf=target)
    )
)
_STOPPED = Statement(
    lambda shelf: select(pending.c.id, pending.c.headers).where(
        pending.c.shelf == shelf, pending.c.due_at.is_(None)
    )
)
_SET_DUE = Statement(lambda at, id: update(pending).where(pending.c.id == id).values(due_at=at))


def new_shelf(session: Session) -> int:
    """A shelf number that has never been used."""
    _NEXT_SHELF(session.cursor)
    return int(_LAST_SHELF.one(session.cursor))


def shelf_for(
    session: Session,
    action: int | None,
    queue: Record,
    cause: MessageClass = MessageClass.NORMAL,
    owner: int | None = None,
) -> int:
    """The action's shelf for that queue. With no action, what lies on it is final."""
    shelf = _FIND.one(session.cursor, action, queue.id)
    if shelf is None:
        shelf, at = new_shelf(session), NEVER if action else session.now
        _ADD(session.cursor, shelf, queue.id, int(cause), identity.who(), at, action, owner)
    return int(shelf)


def of_action(session: Session, action: int) -> list[Shelf]:
    """The shelves that an action has in the Trash."""
    return list(map(Shelf._make, _OF_ACTION(session.cursor, action)))


def content(session: Session, queue: Record) -> Shelf:
    """What lies on a queue's own shelf. Locked and staged messages lie on none."""
    depth, delayed, size = _CONTENT(session.cursor, queue.id).fetchone()
    return Shelf(queue.shelf, queue.id, depth, delayed, int(size))


def add(session: Session, shelf: int, depth: int, size: int) -> None:
    """Adds to the counts of a shelf in the Trash."""
    _COUNT(session.cursor, depth, 0, size, shelf)


def present(session: Session, shelf: int, keys: Sequence[int]) -> dict[int, int]:
    """Those of the keys that lie on the shelf, with their bodies' sizes."""
    return dict(_PRESENT(session.cursor, shelf, json.encode(keys).decode()))


def take_off(
    session: Session, queue: Record, shelf: int, sizes: dict[int, int], departs: bool = False
) -> None:
    """Moves messages from a queue to a shelf in the Trash. `sizes` has their bytes by key.

    An undo or a redo is no traffic, so only with `departs` does it count towards the rates.
    """
    _shift(session, queue.shelf, shelf, list(sizes))
    departed = len(sizes) if departs else 0
    _transfer(session, queue, shelf, -len(sizes), 0, -sum(sizes.values()), departed)
    counters.log(session, queue.id, Departure.REMOVED, list(sizes))


def put_back(session: Session, queue: Record, shelf: int, sizes: dict[int, int]) -> None:
    """Moves messages from a shelf in the Trash to their queue. `sizes` has their bytes by key."""
    _shift(session, shelf, queue.shelf, list(sizes))
    _transfer(session, queue, shelf, len(sizes), 0, sum(sizes.values()))
    counters.log(session, queue.id, counters.RETURNED, list(sizes))


def take_off_delayed(session: Session, queue: Record, shelf: int, since: float) -> int:
    """Moves the delayed messages that were sent by `since` to a shelf, and counts them."""
    count, size = _DELAYED(session.cursor, queue.shelf, since).fetchone()
    _MOVE_DELAYED(session.cursor, queue.shelf, shelf, since)
    _transfer(session, queue, shelf, 0, -count, -int(size))
    counters.log(session, queue.id, Change.USED)
    return int(count)


def take_off_all(session: Session, queue: Record, empty_shelf: int) -> int:
    """Moves all of a queue's messages to an empty shelf, and counts them.

    The two shelves change places, which takes the same time for any number of messages.
    """
    held = content(session, queue)
    _exchange(session, queue, empty_shelf)
    _transfer(session, queue, queue.shelf, -held.depth, -held.delayed, -held.size)
    return held.depth + held.delayed


def put_back_all(session: Session, queue: Record, shelf: Shelf) -> None:
    """Moves all of a shelf's messages to their queue.

    That is done at once if the queue holds little. Or else it is only begun, and `merge` must
    follow.
    """
    cursor, held = session.cursor, content(session, queue)
    _resume_delays(session, shelf.id)
    if shelf.depth <= min(held.depth, _MOST_AT_ONCE) or held.depth > _MOST_AT_ONCE:
        _SET_MERGING(cursor, 1, shelf.id)
        return
    _RESUME_EXPIRY(cursor, shelf.id)
    _MOVE_ALL(cursor, queue.shelf, shelf.id)
    _MOVE_DELAYED(cursor, queue.shelf, shelf.id, NEVER)
    _transfer(session, queue, shelf.id, shelf.depth, shelf.delayed, shelf.size)
    _SET_MERGING(cursor, None, shelf.id)
    _exchange(session, queue, shelf.id)
    counters.log(session, queue.id, Change.REFILLED)


def is_merging(session: Session) -> bool:
    """Whether `merge` has anything to do."""
    return _MERGING.one(session.cursor) is not None


def finish_merging(session: Session) -> None:
    """Merges to the end, so that a purge or deletion takes all that the user was told of."""
    while merge(session) is not None:
        pass


def merge(session: Session) -> int | None:
    """Does one step of putting a shelf back, which any connection may do.

    Returns the number of messages, or None if nothing is merging.
    """
    cursor = session.cursor
    if (row := _MERGING(cursor).fetchone()) is None:
        return None
    shelf = Shelf(*row)
    queue = session.known(shelf.queue)
    if sizes := dict(_FIRST(cursor, shelf.id)):
        put_back(session, queue, shelf.id, sizes)
        return len(sizes)
    _resume_delays(session, shelf.id)
    _MOVE_DELAYED(cursor, shelf.id, queue.shelf, NEVER)
    _transfer(session, queue, shelf.id, 0, shelf.delayed, shelf.size)
    _SET_MERGING(cursor, None, shelf.id)
    counters.log(session, queue.id, Change.USED)
    return shelf.delayed


def _resume_delays(session: Session, shelf: int) -> None:
    """Works out a shelf's due times anew, since a wrong clock may have passed them."""
    stopped = envelope.unseal(
        (id, 0, 0.0, headers, None) for id, headers in _STOPPED(session.cursor, shelf)
    )
    times = [
        (one.sent_at + min(one.delay, one.time_to_live or one.delay), one.key) for one in stopped
    ]
    _SET_DUE.many(session.cursor, times)


def _shift(session: Session, source: int, target: int, keys: list[int]) -> None:
    """Moves tickets between shelves. Neighbours move as one run, in a third of the time."""
    cursor, run = session.cursor, (source, min(keys), max(keys))
    if _RUN_LENGTH.one(cursor, *run, len(keys) + 1) == len(keys):
        _COPY_RUN(cursor, *run, target)
        _DROP_RUN(cursor, *run)
    else:
        _MOVE_SOME(cursor, source, target, json.encode(keys).decode())


def _exchange(session: Session, queue: Record, shelf: int) -> None:
    _RENUMBER(session.cursor, queue.shelf, shelf)
    _SET_SHELF(session.cursor, shelf, queue.id)
    session.revise()


def _transfer(
    session: Session,
    queue: Record,
    shelf: int,
    depth: int,
    delayed: int,
    size: int,
    departed: int = 0,
) -> None:
    """Counts what went from a shelf of the Trash to the queue or, if negative, the other way."""
    counters.count(session, queue.id, depth=depth, delayed=delayed, size=size, departed=departed)
    _COUNT(session.cursor, -depth, -delayed, -size, shelf)
    if depth > 0 or delayed > 0:
        counters.note_return(session, queue.id)
        session.falls_due(session.now)  # the next sweep finds out what really does
