"""Deletes, a chunk at a time, what was consumed a minute ago and what the Trash has let go."""

from msgspec import json
from sqlalchemy import delete, exists, func, or_, select, update

from engine.local.jobs import actionlog, followups, shelves, timers
from engine.local.jobs.reading import TICKETED, fetch
from engine.local.storage import counters
from engine.local.storage.chunks import CHUNK_BYTES, CHUNK_ROWS, first_chunk
from engine.local.storage.schema import (
    changes,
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
from engine.model import envelope
from engine.model.activity import Step
from engine.model.classes import MessageClass
from engine.model.limits import ARRIVAL_MASK
from engine.model.message import Message

RETENTION_SECONDS = 60
RETENTION_BYTES = 2**30

_OLDEST_CHANGES = Statement(
    lambda: (
        select(
            *changes.c["id", "at", "kind", "message_keys", "spent_bytes"],
            counters.SPENT_SO_FAR - changes.c.spent_bytes,
        )
        .where(changes.c.id > select(node.c.reaped_change).scalar_subquery())
        .order_by(changes.c.id)
    )
)
# The last one stays, so that ids and the running total go on from it.
_DROP_CHANGES = Statement(lambda last: delete(changes).where(changes.c.id < last))
_REAPED = Statement(lambda last: update(node).values(reaped_change=last))
_KEEP_NUMBERING = Statement(lambda arrival: update(node).values(arrival_floor=arrival))
_DROP_MESSAGES = Statement(
    lambda keys: delete(messages).where(messages.c.arrival.in_(each(keys, ARRIVAL_MASK)))
)
_FINAL_TRASH = Statement(
    lambda before: (
        select(*trash.c["shelf", "queue", "cause", "who"])
        .where(trash.c.at <= before)
        .order_by(trash.c.at)
        .where(
            or_(
                trash.c.cause != int(MessageClass.NACK_Q_DELETED),
                ~exists().where(locks.c.queue == trash.c.queue)
                & ~exists().where(pending.c.queue == trash.c.queue, pending.c.holder.is_not(None)),
            )
        )
        .limit(50)
    )
)
_FINAL_COUNT = Statement(
    lambda before: select(func.total(trash.c.depth)).where(trash.c.at <= before)
)
_SHELVED = Statement(
    lambda shelf: (
        select(tickets.c.key, messages.c.headers, func.length(messages.c.body))
        .select_from(TICKETED)
        .where(tickets.c.shelf == shelf)
        .order_by(tickets.c.key)
    )
)
_SHELVED_LATER = Statement(
    lambda shelf: select(*pending.c["id", "headers", "body"]).where(pending.c.shelf == shelf)
)
_DROP_TICKETS = Statement(
    lambda shelf, last: delete(tickets).where(tickets.c.shelf == shelf, tickets.c.key <= last)
)
_DROP_TRASH = Statement(lambda shelf: delete(trash).where(trash.c.shelf == shelf))
_DROP_QUEUE = Statement(
    lambda id: delete(queues).where(
        queues.c.id == id, queues.c.lookup.is_(None), ~exists().where(trash.c.queue == id)
    )
)


def has_work(session: Session) -> bool:
    """Whether `reap` has anything to do."""
    oldest = _OLDEST_CHANGES(session.cursor).fetchone()
    if oldest and _is_old(session, oldest[1], oldest[5]):
        return True
    return (
        has_final_trash(session) or shelves.is_merging(session) or actionlog.needs_review(session)
    )


def has_final_trash(session: Session) -> bool:
    """Whether a shelf that the Trash has let go is due to be deleted."""
    return _FINAL_TRASH.one(session.cursor, session.now - RETENTION_SECONDS) is not None


def reap(session: Session) -> None:
    """Does a chunk of each kind of work, since under steady traffic some change is always due."""
    _reap_changes(session)
    if shelves.merge(session) is None:
        actionlog.review(session)
        _empty_trash(session)


def backlog(session: Session) -> int:
    """The messages that the Trash has let go and that are not deleted yet."""
    return int(_FINAL_COUNT.one(session.cursor, session.now - RETENTION_SECONDS))


def _is_old(session: Session, at: float, bytes_since: int) -> bool:
    # The distance counts either way, in case the clock was set back.
    return abs(session.now - at) >= RETENTION_SECONDS or bytes_since > RETENTION_BYTES


def _reap_changes(session: Session) -> None:
    last, start, keys = None, None, []
    for rows, (id, at, kind, listed, spent, since) in enumerate(_OLDEST_CHANGES(session.cursor)):
        start = spent if start is None else start
        if not _is_old(session, at, since) or rows >= 2 * CHUNK_ROWS or spent - start > CHUNK_BYTES:
            break
        last = id
        if kind in counters.SPENDING:
            keys.append(listed[1:-1])
    if last is None:
        return
    _drop_messages(session, f"[{','.join(keys)}]")
    _DROP_CHANGES(session.cursor, last)
    _REAPED(session.cursor, last)


def _empty_trash(session: Session) -> None:
    cursor = session.cursor
    for shelf, queue_id, cause, who in _FINAL_TRASH(
        cursor, session.now - RETENTION_SECONDS
    ).fetchall():
        queue, outcome = session.known(queue_id), MessageClass(cause)
        if rows := first_chunk(_SHELVED(cursor, shelf), lambda row: row[2]):
            if cause:  # or else they were moved or edited, and live on
                gone = envelope.unseal((key, 0, 0.0, headers, None) for key, headers, _ in rows)
                nacked = [each.key for each in gone if each.acknowledge]
                _report(session, queue, gone, fetch(session, queue_id, nacked, 2**31), outcome, who)
            shelves.add(session, shelf, -len(rows), -sum(row[2] for row in rows))
            _DROP_TICKETS(cursor, shelf, rows[-1][0])
            _drop_messages(session, json.encode([row[0] for row in rows]).decode())
            return
        if rows := first_chunk(_SHELVED_LATER(cursor, shelf), lambda row: len(row[2])):
            gone = envelope.unseal((0, 0, 0.0, headers, body) for _, headers, body in rows)
            _report(session, queue, gone, gone, outcome, who)
            timers.DROP_PENDING.many(cursor, [row[:1] for row in rows])
            return
        _DROP_TRASH(cursor, shelf)
        _DROP_QUEUE(cursor, queue_id)


def _report(
    session: Session,
    queue: Record,
    gone: list[Message],
    with_bodies: list[Message],
    outcome: MessageClass,
    who: str,
) -> None:
    followups.trace(session, queue, gone, Step.DISCARDED, f"{outcome.meaning}.", who)
    for message in with_bodies:
        followups.acknowledge(session, queue, message, outcome, f"{outcome.meaning}.")


def _drop_messages(session: Session, keys: str) -> None:
    _KEEP_NUMBERING(session.cursor, session.last_arrival)
    _DROP_MESSAGES(session.cursor, keys)
