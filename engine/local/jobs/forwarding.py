"""Jobs that hand the messages of outgoing queues to a neighbour, a numbered batch at a time."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Any

from msgspec.structs import replace
from sqlalchemy import delete, select, update

from engine.api.channels import MAX_BATCH_MESSAGES, Batch, BatchNumbers, ChannelMessage
from engine.local.jobs import arriving, followups, holds, reading, receiving
from engine.local.storage import counters, schema
from engine.local.storage.chunks import CHUNK_BYTES, first_chunk
from engine.local.storage.schema import channels, locks, messages, queues, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement
from engine.model import envelope
from engine.model.activity import Step
from engine.model.address import Part, fold, parse_address
from engine.model.classes import MessageClass
from engine.model.errors import InvalidAddress
from engine.model.events import Departure
from engine.model.message import Hop, Message
from engine.model.queues import QueueKind

ABANDONED = -1  # in place of the number of the last batch sent

_IS_OUTGOING = queues.c.kind == QueueKind.OUTGOING.value
_CHANNEL = Statement(
    lambda neighbour: select(*channels.c["id", "name", "sent", "received"]).where(
        channels.c.neighbour == neighbour
    )
)
_OPEN = Statement.insert(channels, "neighbour", "name")
_SENT = Statement(
    lambda number, name, id: (
        update(channels).where(channels.c.id == id).values(sent=number, name=name)
    )
)
_WAITING = Statement(
    lambda: select(queues.c.id, queues.c.address).where(_IS_OUTGOING, queues.c.depth > 0)
)
_HOLDING_BEFORE = Statement(
    lambda mark: select(queues.c.address).where(
        _IS_OUTGOING,
        select(tickets).where(tickets.c.shelf == queues.c.shelf, tickets.c.key <= mark).exists()
        | select(locks).where(locks.c.queue == queues.c.id, locks.c.key <= mark).exists(),
    )
)
_HEAD = Statement(lambda shelf, now: reading.ready_rows(shelf, now, messages.c.body))
_DOUBTFUL_THROUGH = Statement(lambda: select(schema.node.c.doubtful_through))
_DOUBT = Statement(lambda arrival: update(schema.node).values(doubtful_through=arrival))
_IN_DOUBT = Statement(lambda holder: select(locks.c.queue).where(locks.c.holder == holder))
_UNLOCK = Statement(lambda holder: delete(locks).where(locks.c.holder == holder))


def channel(session: Session, neighbour: str) -> tuple[int, str, int, int]:
    """The channel to a neighbour, which is made on first use.

    That is its id, the neighbour's name, and the numbers of the last batches sent and received.
    """
    if (row := _CHANNEL(session.cursor, neighbour).fetchone()) is None:
        _OPEN(session.cursor, neighbour, "")
        return channel(session, neighbour)
    id, name, sent, received = row
    return id, name, sent, received


def numbers(session: Session, neighbour: str) -> BatchNumbers | None:
    """The batch numbers of a neighbour's channel, or None if it was abandoned."""
    _, _, sent, received = _CHANNEL(session.cursor, neighbour).fetchone() or (0, "", 0, 0)
    if sent == ABANDONED:
        return None
    settled = sent - 1 if in_doubt(session, neighbour) else sent
    return BatchNumbers(settled, sent, received)


def has_left(session: Session, node: str, mark: int) -> bool:
    """Whether no message for `node` that had arrived by `mark` is still here."""
    return fold(node) not in map(_node_of, _HOLDING_BEFORE.column(session.cursor, mark))


def has_work(session: Session, neighbour: str, nodes: Sequence[str]) -> bool:
    """Whether a batch is in doubt, or a message waits for one of the nodes."""
    return bool(in_doubt(session, neighbour) or _waiting(session, nodes))


def take(session: Session, neighbour: str, name: str, nodes: Sequence[str]) -> Batch | None:
    """The batch that is in doubt, or else a new one, whose messages it locks."""
    id, _, number, _ = channel(session, neighbour)
    if not in_doubt(session, neighbour):
        if number == ABANDONED:
            return None
        _set_doubtful_aside(session, nodes)
        if not _lock_some(session, -id, nodes):
            return None
        number += 1
        _SENT(session.cursor, number, name, id)
    outgoing = [
        ChannelMessage(queue.address, bytes(_leaving(session, message).headers), message.body)
        for queue, held in _locked(session, -id)
        for message in held
    ]
    return Batch(number, outgoing)


def settle(session: Session, neighbour: str, number: int) -> None:
    """Removes the messages of the last batch, which the neighbour has confirmed."""
    id, name, sent, _ = channel(session, neighbour)
    if number != sent:
        return
    for queue, held in list(_locked(session, -id)):
        size = sum(message.size for message in held)
        counters.count(session, queue.id, locked=-len(held), size=-size, departed=len(held))
        counters.log(session, queue.id, Departure.RECEIVED, [each.key for each in held], size)
        followups.trace(
            session, queue, held, Step.FORWARDED, f"To node {name}.", followups.THE_NODE
        )
        for message in held:
            followups.report(session, message, f"Node {session.node_name} passed it to {name}.")
        if journaled := [(each, each.body) for each in held if each.journal and not each.route]:
            journal = arriving.system_queue(session, Part.JOURNAL)
            arriving.copy_to_journal(session, queue, journal, journaled)
    _UNLOCK(session.cursor, -id)


def in_doubt(session: Session, neighbour: str) -> dict[str, int]:
    """How many messages of the unconfirmed batch are meant for each node."""
    id = _CHANNEL.one(session.cursor, neighbour)
    counts = Counter[str]()
    for queue_id, count in Counter(_IN_DOUBT.column(session.cursor, -id) if id else ()).items():
        counts[_node_of(session.known(queue_id).address)] += count
    return dict(counts)


def abandon(session: Session, neighbour: str) -> int:
    """Ends a channel for good. Its messages in doubt become dead letters, and are counted."""
    id, name, _, _ = channel(session, neighbour)
    reason = f"The link to {name} was removed while this was in doubt, so it may have arrived."
    held = list(_locked(session, -id))
    _SENT(session.cursor, ABANDONED, name, id)
    _UNLOCK(session.cursor, -id)
    for queue, dead in held:
        receiving.bury(session, queue, dead, MessageClass.NACK_BAD_DST_Q, reason, locked=-len(dead))
    return sum(len(dead) for _, dead in held)


def doubt(session: Session, through: int) -> None:
    """Notes that outgoing messages up to that arrival may have left, as in a restored node."""
    _DOUBT(session.cursor, through)


def _set_doubtful_aside(session: Session, nodes: Sequence[str]) -> None:
    """Dead-letters what was waiting when this node was backed up or copied."""
    through = _DOUBTFUL_THROUGH.one(session.cursor)
    if not through:
        return
    reason = "This node was restored or copied while this was waiting, so it may have arrived."
    for queue in _waiting(session, nodes):
        while (reading.key_at(session, queue.id, 0, 0) or reading.LAST_KEY) <= through:
            found = _HEAD(session.cursor, queue.shelf, session.now)
            rows = first_chunk(
                takewhile(lambda row: row[0] <= through, found), lambda row: len(row[4])
            )
            receiving.DROP_TICKET.many(session.cursor, [(queue.shelf, row[0]) for row in rows])
            dead = [replace(each, dead_letter=True) for each in envelope.unseal(rows)]
            receiving.bury(
                session, queue, dead, MessageClass.NACK_BAD_DST_Q, reason, depth=-len(dead)
            )


def _waiting(session: Session, nodes: Sequence[str]) -> list[Record]:
    wanted = set(map(fold, nodes))
    found = [
        id for id, address in _WAITING(session.cursor).fetchall() if _node_of(address) in wanted
    ]
    return [queue for queue in map(session.known, found) if not queue.settings.receive_paused]


def _lock_some(session: Session, holder: int, nodes: Sequence[str]) -> bool:
    """Locks the messages of a new batch, and says whether there were any.

    Each queue gets a share of the batch, so that a long backlog holds up no other.
    """
    waiting = _waiting(session, nodes)
    secrets.SystemRandom().shuffle(waiting)
    room, size = MAX_BATCH_MESSAGES, 0
    for number, queue in enumerate(waiting):
        found = _HEAD(session.cursor, queue.shelf, session.now)
        share = zip(range(max(1, room // (len(waiting) - number))), found, strict=False)
        rows = first_chunk((row for _, row in share), lambda row: len(row[3]) + len(row[4]))
        if rows:
            receiving.DROP_TICKET.many(session.cursor, [(queue.shelf, row[0]) for row in rows])
            receiving.lock(session, queue, rows, holder)
        room, size = room - len(rows), size + sum(len(row[3]) + len(row[4]) for row in rows)
        if room <= 0 or size >= CHUNK_BYTES:
            break
    return room < MAX_BATCH_MESSAGES


def _locked(session: Session, holder: int) -> Iterator[tuple[Record, list[Message]]]:
    rows: list[Any] = sorted(holds.ALL_LOCKED(session.cursor, holder), key=itemgetter(0))
    for queue_id, own in groupby(rows, itemgetter(0)):
        yield session.known(queue_id), envelope.unseal(row[1:] for row in own)


def _leaving(session: Session, message: Message) -> envelope.Envelope:
    """A message as it leaves: with one more hop, and with this node's name in its addresses."""
    return envelope.reseal(
        message,
        message.body,
        route=(*message.route, Hop(session.node_name, message.arrived_at)),
        reply_to=_qualified(session, message.reply_to),
        admin_queue=_qualified(session, message.admin_queue),
    )


def _qualified(session: Session, text: str | None) -> str | None:
    with suppress(InvalidAddress):
        if text and session.is_here(address := parse_address(text)):
            queue = session.find(text)
            if path := queue.address if queue else address.path:
                return f"{session.node_name}\\{path}"
    return text


def _node_of(address: str) -> str:
    return fold(address.partition("\\")[0])
