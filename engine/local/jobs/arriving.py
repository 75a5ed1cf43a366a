"""The one way in which a message becomes ready, and the ways into a journal or the dead letters."""

import math
from collections.abc import Sequence
from typing import Any

from sqlalchemy import insert, literal, select

from engine.local.jobs import followups
from engine.local.storage import counters, settling
from engine.local.storage.schema import NEVER, messages, queues, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import envelope
from engine.model.activity import Step
from engine.model.address import SYSTEM, Part
from engine.model.classes import MessageClass
from engine.model.envelope import Envelope
from engine.model.limits import MAX_PRIORITY, RANK_SHIFT
from engine.model.message import Message
from engine.model.queues import QueueKind

_OUTGOING = QueueKind.OUTGOING
_SMALL_BODY = 16 * 2**10  # up to here, copying into a bytearray costs less than binding bytes

_COLUMNS = ("arrival", "queue", "key", "arrived_at", "expires_at", "headers", "body")
_STORE = Statement.insert(messages, *_COLUMNS)
_STORE_IMPORTED = Statement.insert(messages, *_COLUMNS, "imported_on")
_ISSUE_TICKETS = Statement(
    lambda shelf, after: insert(tickets).from_select(
        tickets.c.keys(),
        select(shelf, messages.c.key, messages.c.expires_at, literal(0)).where(
            messages.c.arrival > after
        ),
    )
)
_USAGE = Statement(
    lambda id: select(
        queues.c.depth + queues.c.locked + queues.c.staged + queues.c.delayed, queues.c.size
    ).where(queues.c.id == id)
)


def usage(session: Session, queue: Record) -> tuple[int, int]:
    """The messages and bytes that count towards a quota."""
    count, size = _USAGE(session.cursor, queue.id).fetchone()
    return count, size


def arrive(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    """Makes messages ready in a queue, counts them, and follows up their arrival."""
    rows, size, followed = shelve(session, queue, envelopes)
    counters.count(session, queue.id, depth=len(rows), size=size, arrived=len(rows))
    if (followed or queue.settings.trace) and not queue.is_part:
        _follow_up(session, queue, envelopes if queue.settings.trace else followed)


def append(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    """Makes messages ready that need no follow-up, and leaves their tickets and counts to later."""
    tail = session.tail or settling.begin_tail(session)
    _store(session, queue, envelopes, 0)
    session.touched.add(queue.id)
    if session.last_arrival - tail.after_arrival >= settling.MOST_ROWS:
        settling.settle(session)


def shelve(
    session: Session, queue: Record, envelopes: Sequence[Envelope], imported_on: int = 0
) -> tuple[list[tuple[Any, ...]], int, list[Envelope]]:
    """Stores messages with their tickets, on the queue's shelf or an import's, uncounted.

    Returns the new rows, their bodies' bytes, and the messages whose senders want to hear of them.
    """
    before = session.last_arrival
    stored = _store(session, queue, envelopes, imported_on)
    _ISSUE_TICKETS(session.cursor, imported_on or queue.shelf, before)
    return stored


def _store(
    session: Session, queue: Record, envelopes: Sequence[Envelope], imported_on: int
) -> tuple[list[tuple[Any, ...]], int, list[Envelope]]:
    arrival = session.last_arrival
    ordinary = not queue.is_part
    outgoing = queue.kind is _OUTGOING
    ranked = ordinary and not (outgoing or queue.settings.transactional)
    queue_id, now, size = queue.id, session.now, 0
    rows: list[tuple[Any, ...]] = []
    followed: list[Envelope] = []
    for each in envelopes:
        message, body = each.message, each.body
        arrival += 1
        size += len(body)
        key = (MAX_PRIORITY - message.priority) << RANK_SHIFT | arrival if ranked else arrival
        expires_at = 0.0
        if message.time_to_live and ordinary:
            expires_at = message.sent_at + message.time_to_live
            session.falls_due(expires_at)
        if outgoing and message.time_to_reach_queue:
            expires_at = min(expires_at or NEVER, message.sent_at + message.time_to_reach_queue)
            session.falls_due(expires_at)
        if message.acknowledge or message.trace or message.journal:
            followed.append(each)
        content = bytearray(body) if len(body) < _SMALL_BODY else body
        rows.append((arrival, queue_id, key, now, expires_at, each.headers, content))
    if imported_on:
        _STORE_IMPORTED.many(session.cursor, [(*row, imported_on) for row in rows])
    else:
        _STORE.many(session.cursor, rows)
    session.last_arrival = arrival
    return rows, size, followed


def copy_to_journal(
    session: Session, queue: Record, journal: Record, originals: Sequence[tuple[Message, bytes]]
) -> None:
    """Copies messages into a journal.

    As in MSMQ, a full journal skips the copy rather than hold up its queue.
    """
    settings = (queue if journal.parent else journal).settings
    count, size = usage(session, journal)
    most_messages = settings.journal_max_messages or math.inf
    most_bytes = settings.journal_max_bytes or math.inf
    copies = []
    for message, body in originals:
        if count < most_messages and size + len(body) <= most_bytes:
            count, size = count + 1, size + len(body)
            copies.append(envelope.reseal(message, body, destination=queue.address))
    if copies:
        arrive(session, journal, copies)


def dead_letter(
    session: Session,
    queue: Record,
    dead: Sequence[Message],
    outcome: MessageClass,
    reason: str | None = None,
    who: str | None = followups.THE_NODE,
) -> None:
    """Makes dead letters of messages that have left `queue` or could not enter it.

    They must have their bodies. Those whose senders want no dead letter are dropped.
    """
    reason = reason or f"{outcome.meaning}."
    for message in dead:
        followups.acknowledge(session, queue, message, outcome, reason)
    kept = [message for message in dead if message.dead_letter]
    dropped = [message for message in dead if not message.dead_letter]
    followups.trace(session, queue, kept, Step.DEAD_LETTERED, reason, who)
    followups.trace(session, queue, dropped, Step.DISCARDED, reason, who)
    if kept:
        own = None if queue.deleted else session.part(queue, Part.DEADLETTER)
        target = own or system_queue(session, Part.DEADLETTER)
        marks: dict[str, Any] = {"message_class": outcome, "reason": reason}
        if not queue.is_part:  # or else each already says where it was sent
            marks["destination"] = queue.address
        arrive(session, target, [envelope.reseal(each, each.body, **marks) for each in kept])
        followups.trace(session, queue, kept, Step.MOVED, f"To {target.address}.", who)


def system_queue(session: Session, part: Part) -> Record:
    """The node's own journal or dead-letter queue."""
    return session.require(f"{SYSTEM};{part}")


def _follow_up(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> None:
    arrived = [each.message for each in envelopes]
    followups.trace(session, queue, arrived, Step.ARRIVED, who=followups.THE_NODE)
    if queue.kind is _OUTGOING:  # they are only setting out
        return
    for message in arrived:
        followups.acknowledge(session, queue, message, MessageClass.ACK_REACH_QUEUE)
    own = (each for each in envelopes if not each.message.route)  # or else their source has a copy
    if journaled := [(each.message, each.body) for each in own if each.message.journal]:
        copy_to_journal(session, queue, system_queue(session, Part.JOURNAL), journaled)
