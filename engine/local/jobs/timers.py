"""What happens when time passes: delayed messages arrive, and expired ones die."""

from functools import partial
from itertools import groupby
from operator import itemgetter

from sqlalchemy import delete, func, select, update

from engine.local.jobs import arriving, followups, receiving
from engine.local.jobs.reading import TICKETED
from engine.local.storage import counters
from engine.local.storage.chunks import first_chunk
from engine.local.storage.schema import NEVER, messages, pending, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import envelope
from engine.model.activity import Step
from engine.model.classes import MessageClass
from engine.model.message import Message
from engine.model.queues import QueueKind

_DUE = Statement(
    lambda now: (
        select(*pending.c["queue", "shelf", "id", "headers", "body"])
        .where(pending.c.due_at <= now)
        .order_by(pending.c.due_at, pending.c.id)
    )
)
DROP_PENDING = Statement(lambda id: delete(pending).where(pending.c.id == id))
_NEVER_DUE = Statement(lambda id: update(pending).where(pending.c.id == id).values(due_at=None))
_EXPIRED = Statement(
    lambda now: (
        select(
            messages.c.queue,
            *tickets.c["shelf", "key", "deliveries"],
            *messages.c["arrived_at", "headers", "body"],
        )
        .select_from(TICKETED)
        .where(tickets.c.expires_at > 0, tickets.c.expires_at <= now)
        .order_by(tickets.c.expires_at)
    )
)
_STOP_EXPIRING = Statement(
    lambda shelf, key: (
        update(tickets)
        .where(tickets.c.shelf == shelf, tickets.c.key == key)
        .values(expires_at=-tickets.c.expires_at)
    )
)
_NEXT_DUE = Statement(
    lambda: select(
        select(func.min(pending.c.due_at)).scalar_subquery(),
        select(func.min(tickets.c.expires_at)).where(tickets.c.expires_at > 0).scalar_subquery(),
    )
)


def sweep(session: Session) -> None:
    """Releases a chunk of delayed messages, and expires a chunk. The next transaction goes on."""
    release_delayed(session)
    _expire(session)
    times = _NEXT_DUE(session.cursor).fetchone()
    session.set_due(min((at for at in times if at is not None), default=NEVER))


def release_delayed(session: Session) -> bool:
    """Lets a chunk of what is due arrive, and says whether there was any."""
    due = first_chunk(_DUE(session.cursor, session.now), lambda row: len(row[-1]))
    for (queue_id, shelf), group in groupby(due, itemgetter(0, 1)):
        queue, rows = session.known(queue_id), list(group)
        if shelf != queue.shelf:  # purged meanwhile
            _NEVER_DUE.many(session.cursor, [(row[2],) for row in rows])
            continue
        DROP_PENDING.many(session.cursor, [(row[2],) for row in rows])
        counters.count(
            session, queue_id, delayed=-len(rows), size=-sum(len(row[-1]) for row in rows)
        )
        arriving.arrive(session, queue, [envelope.stored(*row[3:]) for row in rows])
    return bool(due)


def _expire(session: Session) -> None:
    expired = first_chunk(_EXPIRED(session.cursor, session.now), lambda row: len(row[-1]))
    for (queue_id, shelf), group in groupby(expired, itemgetter(0, 1)):
        queue, rows = session.known(queue_id), list(group)
        places = [row[1:3] for row in rows]
        if shelf != queue.shelf:
            _STOP_EXPIRING.many(session.cursor, places)
            continue
        receiving.DROP_TICKET.many(session.cursor, places)
        dead = envelope.unseal(row[2:] for row in rows)
        followups.trace(session, queue, dead, Step.EXPIRED, who=followups.THE_NODE)
        for cause, same in groupby(dead, partial(_cause_of_death, queue)):
            buried = list(same)
            receiving.bury(session, queue, buried, cause, depth=-len(buried))


def _cause_of_death(queue: Record, message: Message) -> MessageClass:
    if queue.kind is not QueueKind.OUTGOING:
        return MessageClass.NACK_RECEIVE_TIMEOUT
    if (message.time_to_reach_queue or NEVER) <= (message.time_to_live or NEVER):
        return MessageClass.NACK_REACH_QUEUE_TIMEOUT
    return MessageClass.NACK_RECEIVE_TIMEOUT_AT_SENDER
