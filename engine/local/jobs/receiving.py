"""Takes ready messages: for good, or under the lock of a transaction."""

from collections.abc import Sequence
from typing import Any

from msgspec import json
from sqlalchemy import delete, func, select

from engine.local.jobs import arriving, followups, reading
from engine.local.storage import counters, settling
from engine.local.storage.schema import changes, locks, messages, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model import envelope
from engine.model.activity import Step
from engine.model.address import Part
from engine.model.classes import MessageClass
from engine.model.errors import AccessDenied, QueuePaused
from engine.model.events import Departure
from engine.model.message import Message
from engine.model.queues import QueueKind

_OUTGOING = QueueKind.OUTGOING
_HEAD = Statement(
    lambda shelf, now, limit: reading.ready_rows(shelf, now, messages.c.body, taking=1).limit(limit)
)
_HEAD_PAST_TAIL = Statement(
    lambda shelf, now, queue, after_change, limit: (
        reading.ready_rows(shelf, now, messages.c.body, taking=1)
        .where(tickets.c.key > func.coalesce(_last_taken(queue, after_change), 0))
        .limit(limit)
    )
)
_CHOSEN = Statement(
    lambda shelf, now, keys: reading.ready_rows(shelf, now, messages.c.body, taking=1).where(
        tickets.c.key.in_(each(keys))
    )
)
DROP_TICKET = Statement(
    lambda shelf, key: delete(tickets).where(tickets.c.shelf == shelf, tickets.c.key == key)
)
_LOCK = Statement.insert(locks, *locks.c.keys())


def _last_taken(queue: Any, after_change: Any) -> Any:
    in_tail = select(settling.LAST_TAKEN).where(
        changes.c.id > after_change, changes.c.queue == queue
    )
    return in_tail.order_by(changes.c.id.desc()).limit(1).scalar_subquery()


def receive_alone(session: Session, queue_id: int, count: int) -> list[Message]:
    """Takes the first messages as a job that starts unsettled. It may commit only its log row."""
    queue, tail = session.live(queue_id), session.tail
    if (
        not queue.is_plain
        or count > settling.MOST_AT_ONCE
        or not settling.pays(session, settling.RECEIVE)
        or (tail and session.last_arrival > tail.after_arrival)
        or session.next_due <= session.now
    ):
        settling.settle(session)
        return receive(session, queue_id, count, None)
    cursor, after_change = session.cursor, tail.after_change if tail else reading.LAST_KEY
    rows = _HEAD_PAST_TAIL(
        cursor, queue.shelf, session.now, queue_id, after_change, count
    ).fetchall()
    if not rows:
        return []
    taken = envelope.unseal(rows)
    tail = tail or settling.begin_tail(session)
    change, _ = _depart(session, queue, taken, [row[0] for row in rows])
    if (change - tail.after_change) * len(rows) >= settling.MOST_ROWS:
        settling.settle(session)
    return taken


def receive(
    session: Session, queue_id: int, wanted: int | list[int], holder: int | None
) -> list[Message]:
    """Takes the first `wanted` messages or, given keys, those of them that are still ready."""
    named, queue = session.live(queue_id), reading.source(session, queue_id)
    if named.settings.receive_paused or queue.settings.receive_paused:
        raise QueuePaused(f"Receiving from “{named.address}” is paused.")
    if queue.kind is _OUTGOING:
        raise AccessDenied(f"“{queue.address}” is on another node; receive from it there.")
    cursor, shelf = session.cursor, queue.shelf
    if isinstance(wanted, int):
        rows = _HEAD(cursor, shelf, session.now, wanted).fetchall()
    else:
        rows = _CHOSEN(cursor, shelf, session.now, json.encode(wanted).decode()).fetchall()
    if not rows:
        return []
    taken = envelope.unseal(rows)
    keys = [row[0] for row in rows]
    if isinstance(wanted, int) and session.next_due > session.now:  # so no expired one lies between
        settling.DROP_HEAD(cursor, shelf, keys[-1])
    else:
        DROP_TICKET.many(cursor, [(shelf, key) for key in keys])
    if holder is None:
        consume(session, queue, taken, keys, depth=-len(keys))
    else:
        lock(session, queue, rows, holder)
        followups.trace(session, queue, taken, Step.LOCKED)
    return taken


def lock(session: Session, queue: Record, rows: Sequence[envelope.Row], holder: int) -> None:
    """Locks messages for a transaction. Their tickets are gone already."""
    _LOCK.many(session.cursor, [(row[0], holder, queue.id, session.now, row[1]) for row in rows])
    counters.count(session, queue.id, depth=-len(rows), locked=len(rows))
    counters.log(session, queue.id, Departure.LOCKED, [row[0] for row in rows])


def consume(
    session: Session,
    queue: Record,
    taken: Sequence[Message],
    keys: Sequence[int],
    depth: int = 0,
    locked: int = 0,
) -> None:
    """Ends a successful receive: counts, logs, acknowledges and journals the messages.

    Their tickets or locks are gone already.
    """
    _, size = _depart(session, queue, taken, keys)
    counters.count(session, queue.id, depth=depth, locked=locked, size=-size, departed=len(keys))
    if queue.settings.journal and (journal := session.part(queue, Part.JOURNAL)):
        arriving.copy_to_journal(session, queue, journal, [(each, each.body) for each in taken])


def _depart(
    session: Session, queue: Record, taken: Sequence[Message], keys: Sequence[int]
) -> tuple[int, int]:
    """Logs and acknowledges received messages. Returns the log row's id, and the bodies' bytes."""
    size, express, followed = 0, True, queue.settings.trace or queue.is_part
    for message in taken:
        size += message.size
        if not message.express:
            express = False
        if message.acknowledge or message.trace:
            followed = True
    if not express:
        session.require_sync()
    change = counters.log(session, queue.id, Departure.RECEIVED, keys, size)
    if followed:
        followups.trace(session, queue, taken, Step.RECEIVED)
        for message in taken:
            followups.acknowledge(session, queue, message, MessageClass.ACK_RECEIVE)
    return change, size


def bury(
    session: Session,
    queue: Record,
    dead: Sequence[Message],
    outcome: MessageClass,
    reason: str | None = None,
    who: str | None = followups.THE_NODE,
    depth: int = 0,
    locked: int = 0,
) -> None:
    """Counts failed messages as gone, and dead-letters them. Their tickets or locks are gone."""
    size = sum(message.size for message in dead)
    counters.count(session, queue.id, depth=depth, locked=locked, size=-size, departed=len(dead))
    counters.log(session, queue.id, Departure.DIED, [message.key for message in dead], size)
    arriving.dead_letter(session, queue, dead, outcome, reason, who)
