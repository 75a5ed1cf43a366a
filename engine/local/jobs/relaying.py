"""Jobs that delete, move, replace and import chosen messages. Each is one step of an action."""

from collections.abc import Mapping, Sequence

from msgspec import json
from sqlalchemy import func, insert, select

from engine.failures.revival import Revival
from engine.local.jobs import (
    actionlog,
    arriving,
    followups,
    holds,
    reading,
    receiving,
    sending,
    shelves,
    signatures,
)
from engine.local.storage import counters
from engine.local.storage.chunks import first_chunk
from engine.local.storage.schema import batches, messages, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model import envelope
from engine.model.activity import Step
from engine.model.classes import MessageClass
from engine.model.envelope import Envelope
from engine.model.errors import AccessDenied, QueuePaused
from engine.model.message import Message
from engine.model.queues import QueueKind

_READY = Statement(
    lambda shelf, now, keys: reading.ready_rows(shelf, now, messages.c.body).where(
        tickets.c.key.in_(each(keys))
    )
)
_SIZES = Statement(
    lambda shelf, now, keys: (
        reading.ready(shelf, now, tickets.c.key, func.length(messages.c.body))
        .select_from(reading.TICKETED)
        .where(tickets.c.key.in_(each(keys)))
    )
)
_NOTE = Statement(
    lambda action, old_queue, new_queue, old_keys, new_keys: insert(batches).values(
        action=action,
        number=select(func.coalesce(func.max(batches.c.number) + 1, 0))
        .where(batches.c.action == action)
        .scalar_subquery(),
        old_queue=old_queue,
        new_queue=new_queue,
        old_keys=old_keys,
        new_keys=new_keys,
    )
)


def remove(
    session: Session, action: int, queue_id: int, keys: list[int], holder: int | None = None
) -> int:
    """Puts messages in the Trash, and counts them. With a holder, they are locked by that."""
    queue = reading.source(session, queue_id)
    if holder:
        holds.let_go(session, holder, keys)
        sizes = shelves.present(session, queue.shelf, keys)
    else:
        sizes = dict(_SIZES(session.cursor, queue.shelf, session.now, _listed(keys)))
    if sizes:
        _trash(session, action, queue, sizes, lives_on=bool(holder))
        _note(session, action, queue, None, keys if holder else list(sizes), [])
    return len(sizes)


def remove_copied(session: Session, action: int, queue: Record, keys: list[int]) -> set[int]:
    """Records a step whose copies are on another node. Gives the keys that were still there."""
    sizes = dict(_SIZES(session.cursor, queue.shelf, session.now, _listed(keys)))
    if sizes:
        _trash(session, action, queue, sizes, lives_on=True)
        _NOTE(session.cursor, action, queue.id, None, _listed(keys), _listed([]))
        actionlog.count(session, action, len(sizes))
    return set(sizes)


def note_received(session: Session, action: int, queue: Record, keys: list[int]) -> None:
    """Records a step for messages that were received, and that lie on the action's shelf."""
    _note(session, action, queue, None, keys, [])


def relay(
    session: Session,
    action: int,
    queue_id: int,
    keys: list[int],
    target_id: int,
    revivals: Mapping[int, Revival],
) -> tuple[int, int]:
    """Moves a chunk of messages. Returns how many keys it dealt with, and how many it moved."""
    queue, target = reading.source(session, queue_id), _single(destination(session, target_id))
    if target.id == queue.id:
        raise AccessDenied(f"The messages are in “{queue.address}” already.")
    rows, looked_at = _first_ready(session, queue, keys)
    if rows:
        moved = envelope.unseal(rows)
        envelopes = [
            _relayed(session, row, message, revivals.get(message.key))
            for row, message in zip(rows, moved, strict=True)
        ]
        _exchange(session, action, queue, moved, target, envelopes)
        followups.trace(session, queue, moved, Step.MOVED, f"To {target.address}.")
    return looked_at, len(rows)


def replace(
    session: Session, action: int, queue_id: int, new: dict[int, Envelope], target_id: int
) -> tuple[int, list[str]]:
    """Trashes a chunk of messages, and stores their edited forms in the target.

    Returns how many keys it dealt with, and the ids of the new messages.
    """
    queue, target = reading.source(session, queue_id), _single(destination(session, target_id))
    rows, looked_at = _first_ready(session, queue, list(new))
    old = envelope.unseal(rows)
    sent = [signatures.without_stale(new[message.key]) for message in old]
    if old:
        _exchange(session, action, queue, old, target, sent)
    ids = [each.message.id for each in sent]
    for message, id in zip(old, ids, strict=True):
        followups.trace(session, queue, [message], Step.DISCARDED, f"Edited, and sent as {id}.")
    return looked_at, ids


def hold(session: Session, queue_id: int, keys: list[int], holder: int) -> list[Message]:
    """Locks a chunk of the messages for a transaction, without counting a delivery."""
    queue = reading.source(session, queue_id)
    rows, _ = _first_ready(session, queue, keys)
    if rows:
        receiving.DROP_TICKET.many(session.cursor, [(queue.shelf, row[0]) for row in rows])
        receiving.lock(session, queue, rows, holder)
    return envelope.unseal(rows)


def put(session: Session, action: int, queue_id: int, envelopes: Sequence[Envelope]) -> None:
    """Stores messages from elsewhere as a step of an action, undoably while that is open."""
    queue = destination(session, queue_id)
    actionlog.require_unclosed(session, action)
    if actionlog.is_open(session, action):
        signatures.check(session, queue, envelopes)
        keys = _admit(session, _single(queue), envelopes)
        shelves.shelf_for(session, action, queue)
        _note(session, action, None, queue, [], keys)
        return
    deliver(session, queue_id, envelopes)
    actionlog.count(session, action, len(envelopes))


def deliver(session: Session, queue_id: int, envelopes: Sequence[Envelope]) -> None:
    """Stores messages in a queue or a topic's subscriptions, under no action."""
    for target, accepted in sending.shares(session, destination(session, queue_id), envelopes):
        _admit(session, target, accepted)


def stage(
    session: Session, action: int, queue_id: int, envelopes: Sequence[Envelope], owner: int
) -> None:
    """Stores a step of an import on the action's shelves, where no receiver sees it."""
    for target, accepted in sending.shares(session, destination(session, queue_id), envelopes):
        shelf = shelves.shelf_for(session, action, target, owner=owner)
        rows, size, _ = arriving.shelve(session, target, _fitting(target, accepted), shelf)
        shelves.add(session, shelf, len(rows), size)
    for staged in shelves.of_action(session, action):  # so that a hopeless import ends early
        sending.check_quota(session, session.live(staged.queue), staged.depth, staged.size)


def publish(session: Session, action: int, count: int) -> None:
    """Makes all that an import has staged ready, if the quotas allow it."""
    for shelf in shelves.of_action(session, action):
        queue = destination(session, shelf.queue)
        sending.check_quota(session, queue, shelf.depth, shelf.size)
        counters.count(session, queue.id, arrived=shelf.depth)
        counters.log(
            session,
            queue.id,
            counters.IMPORTED,
            [shelf.id, actionlog.last_arrival(session, action)],
        )
        shelves.put_back_all(session, queue, shelf)
    actionlog.count(session, action, count)
    actionlog.make_final(session, action)


def destination(session: Session, queue_id: int) -> Record:
    """The queue that takes an administrator's messages, which may be a subscription."""
    named = session.live(queue_id)
    queue = session.target(named)
    if named.settings.send_paused or queue.settings.send_paused:
        raise QueuePaused(f"Sending to “{named.address}” is paused.")
    if queue.is_part:
        raise AccessDenied(f"“{queue.address}” takes no messages; only the node fills it.")
    return queue


def _relayed(
    session: Session, row: envelope.Row, message: Message, revival: Revival | None
) -> Envelope:
    if revival:
        new = envelope.readmit(revival.applied(message), session.now, renewed=True)
        return signatures.without_stale(new)
    if row[1] or message.destination:
        return envelope.readmit(message, session.now)
    return Envelope(message, bytearray(row[3]), message.body)


def _single(queue: Record) -> Record:
    if queue.kind is QueueKind.TOPIC:
        raise AccessDenied(
            f"“{queue.address}” is a topic, which keeps nothing itself. "
            "Copy the messages to it, or move them to one of its subscriptions."
        )
    return queue


def _first_ready(
    session: Session, queue: Record, keys: list[int]
) -> tuple[list[envelope.Row], int]:
    """A chunk of the ready rows, and how many of the keys, which must rise, it covers."""
    found = _READY(session.cursor, queue.shelf, session.now, _listed(keys))
    rows = first_chunk(found, lambda row: len(row[3]) + len(row[4]))
    return rows, keys.index(rows[-1][0]) + 1 if found.fetchone() else len(keys)


def _exchange(
    session: Session,
    action: int,
    queue: Record,
    old: Sequence[Message],
    target: Record,
    new: Sequence[Envelope],
) -> None:
    signatures.check(session, target, new)
    sizes = {message.key: message.size for message in old}
    _trash(session, action, queue, sizes, lives_on=True)
    shelves.shelf_for(session, action, target)  # for when it is undone
    _note(session, action, queue, target, list(sizes), _admit(session, target, new))


def _trash(
    session: Session, action: int, queue: Record, sizes: dict[int, int], lives_on: bool
) -> None:
    actionlog.require_open(session, action)
    cause = MessageClass.NORMAL if lives_on else MessageClass.NACK_Q_PURGED
    shelves.take_off(session, queue, shelves.shelf_for(session, action, queue, cause), sizes, True)


def _admit(session: Session, queue: Record, envelopes: Sequence[Envelope]) -> list[int]:
    """Stores messages and returns their keys. Their senders do not hear of this second arrival."""
    sending.check_room(session, queue, envelopes)
    rows, size, _ = arriving.shelve(session, queue, _fitting(queue, envelopes))
    counters.count(session, queue.id, depth=len(rows), size=size, arrived=len(rows))
    followups.trace(session, queue, (each.message for each in envelopes), Step.ARRIVED)
    return [row[2] for row in rows]


def _fitting(queue: Record, envelopes: Sequence[Envelope]) -> Sequence[Envelope]:
    return list(map(sending.recoverable, envelopes)) if queue.settings.transactional else envelopes


def _note(
    session: Session,
    action: int,
    source: Record | None,
    target: Record | None,
    old_keys: list[int],
    new_keys: list[int],
) -> None:
    queues = (source.id if source else None, target.id if target else None)
    _NOTE(session.cursor, action, *queues, _listed(old_keys), _listed(new_keys))
    actionlog.count(session, action, len(old_keys or new_keys))


def _listed(keys: list[int]) -> str:
    return json.encode(keys).decode()
