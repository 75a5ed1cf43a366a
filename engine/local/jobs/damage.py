"""Jobs that find messages which have changed on disk, and set them aside as dead letters."""

import logging
import sqlite3
from operator import length_hint  # `len`, but 0 where damage has left a number or NULL

from sqlalchemy import delete, func, literal, select, update

from engine.local.jobs import arriving, followups, receiving, shelves
from engine.local.storage import counters
from engine.local.storage.chunks import first_chunk
from engine.local.storage.schema import locks, messages, node, pending, queues, tickets, trash
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import envelope
from engine.model.activity import Finding, Step
from engine.model.address import Part
from engine.model.classes import MessageClass
from engine.model.errors import QueueNotFound
from engine.model.events import Change, Departure
from engine.model.limits import ARRIVAL_MASK
from engine.model.message import Message

_log = logging.getLogger(__name__)

_ROW = Statement(
    lambda arrival: select(*messages.c["queue", "headers", "body"]).where(
        messages.c.arrival == arrival
    )
)
_DROP_ROW = Statement(lambda arrival: delete(messages).where(messages.c.arrival == arrival))
_KEEP_NUMBERING = Statement(lambda arrival: update(node).values(arrival_floor=arrival))
_UNLOCK = Statement(lambda key: delete(locks).where(locks.c.key == key))
_TRASH_SHELVES = Statement(lambda queue: select(trash.c.shelf).where(trash.c.queue == queue))
_PENDING = Statement(
    lambda headers: select(*pending.c["id", "queue", "shelf", "body"]).where(
        pending.c.headers == headers
    )
)
_DROP_PENDING = Statement(lambda id: delete(pending).where(pending.c.id == id))
_UNCOUNT_DELAYED = Statement(
    lambda size, shelf: (
        update(trash)
        .where(trash.c.shelf == shelf)
        .values(delayed=trash.c.delayed - 1, size=trash.c.size - size)
    )
)

_ROWS_AFTER = Statement(
    lambda after: (
        select(*messages.c["arrival", "queue", "key", "headers", "body"])
        .where(messages.c.arrival > after)
        .order_by(messages.c.arrival)
    )
)
_PENDING_AFTER = Statement(
    lambda after: (
        select(*pending.c["id", "queue"], literal(0), *pending.c["headers", "body"])
        .where(pending.c.id > after)
        .order_by(pending.c.id)
    )
)
_COUNT = Statement(
    lambda: select(
        select(func.count()).select_from(messages).scalar_subquery()
        + select(func.count()).select_from(pending).scalar_subquery()
    )
)
_ITS_ROW = select(messages).where(
    messages.c.arrival == tickets.c.key.op("&")(ARRIVAL_MASK), messages.c.key == tickets.c.key
)
_ON_SHELF = select(func.count()).where(tickets.c.shelf == queues.c.shelf)
_INCONSISTENT = Statement(
    lambda: select(queues.c.address).where(
        (queues.c.depth != _ON_SHELF.scalar_subquery())
        | (_ON_SHELF.where(~_ITS_ROW.correlate(tickets).exists()).scalar_subquery() > 0)
    )
)


def set_aside(session: Session, suspects: list[tuple[int, bytes]]) -> int:
    """Checks again what a `ChecksumMismatch` names, and counts what it takes away."""
    session.require_sync()
    return sum(
        _set_aside_arrived(session, key) if key else _set_aside_pending(session, headers)
        for key, headers in suspects
    )


def count_stored(session: Session) -> int:
    """The number of message rows in the file, in any state."""
    return int(_COUNT.one(session.cursor))


def check_some(session: Session, arrived: bool, after: int) -> tuple[list[Finding], int, int]:
    """Reads a chunk of the messages that have `arrived`, or of those that have not.

    Gives the damaged ones, how many it read, and where to go on.
    """
    found = (_ROWS_AFTER if arrived else _PENDING_AFTER)(session.cursor, after)
    rows = first_chunk(found, lambda row: length_hint(row[3]) + length_hint(row[4]))
    if rows and rows[-1][0] <= after:  # going on from there would never end
        raise sqlite3.DatabaseError("its messages are out of order")
    if not all(isinstance(row[2], int) for row in rows):
        raise sqlite3.DatabaseError("a message has lost its key")
    findings = []
    read = envelope.unseal((key, 0, 0.0, headers, body) for _, _, key, headers, body in rows)
    for row, message in zip(rows, read, strict=True):
        if message.message_class is MessageClass.NACK_DAMAGED:
            queue = _queue_of(session, row[1])
            if message.lacks or shelves.present(session, queue.shelf, [message.key]):
                findings.append(Finding(message.reason or "", queue.address, message.id))
    return findings, len(rows), rows[-1][0] if rows else after


def check_structure(session: Session) -> list[Finding]:
    """Runs SQLite's own check, and checks that each queue's messages are all there."""
    verdicts = session.cursor.execute("PRAGMA integrity_check(10)").fetchall()
    if verdicts != [("ok",)]:
        return [Finding(f"The file is damaged: {text.splitlines()[-1]}.") for (text,) in verdicts]
    return [
        Finding(f"The list of the messages in “{address}” is damaged.", address)
        for address in _INCONSISTENT.column(session.cursor)
    ]


def _queue_of(session: Session, queue_id: int) -> Record:
    """The queue that a damaged row names. If there is none, more than a message is damaged."""
    try:
        return session.known(queue_id)
    except QueueNotFound:
        raise sqlite3.DatabaseError("a message belongs to no queue") from None


def _set_aside_arrived(session: Session, key: int) -> bool:
    cursor = session.cursor
    row = _ROW(cursor, key & ARRIVAL_MASK).fetchone()
    if row is None or envelope.checked(row[1], row[2]):
        return False
    queue, size = _queue_of(session, row[0]), length_hint(row[2])
    _KEEP_NUMBERING(cursor, session.last_arrival)
    _DROP_ROW(cursor, key & ARRIVAL_MASK)
    ready = receiving.DROP_TICKET(cursor, queue.shelf, key).rowcount
    locked = _UNLOCK(cursor, key).rowcount
    if ready or locked:
        counters.count(session, queue.id, depth=-ready, locked=-locked, size=-size, departed=1)
        counters.log(session, queue.id, Departure.REMOVED, [key])
        _keep(session, queue, row[1], row[2])
    for shelf in _TRASH_SHELVES.column(cursor, queue.id):
        if receiving.DROP_TICKET(cursor, shelf, key).rowcount:
            shelves.add(session, shelf, -1, -size)
            _keep(session, queue, row[1], row[2])
    return True  # what was consumed already just goes


def _set_aside_pending(session: Session, headers: bytes) -> int:
    rows = _PENDING(session.cursor, headers).fetchall()
    damaged = [row for row in rows if not envelope.checked(headers, row[3])]
    for id, queue_id, shelf, body in damaged:
        queue = _queue_of(session, queue_id)
        _DROP_PENDING(session.cursor, id)
        if shelf is None:
            counters.count(session, queue.id, staged=-1, size=-length_hint(body))
        elif shelf == queue.shelf:
            counters.count(session, queue.id, delayed=-1, size=-length_hint(body))
        else:
            _UNCOUNT_DELAYED(session.cursor, length_hint(body), shelf)
        counters.log(session, queue.id, Change.USED)
        _keep(session, queue, headers, body)
    return len(damaged)


def _keep(session: Session, queue: Record, headers: bytes, body: bytes) -> None:
    """Makes a dead letter of what is left.

    It has no destination, so that no replay sends it back.
    """
    found: Message = envelope.salvage(headers, queue.address)
    content = body if isinstance(body, bytes) else str(body).encode()
    own = None if queue.deleted else session.part(queue, Part.DEADLETTER)
    letters = own or arriving.system_queue(session, Part.DEADLETTER)
    arriving.arrive(session, letters, [envelope.reseal(found, content, size=len(content))])
    followups.trace(session, queue, [found], Step.DEAD_LETTERED, found.reason or "")
    _log.warning("%s It is now in “%s”.", found.reason, letters.address)
