"""Jobs that end a transaction's hold on messages, and show what is held."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Select, delete, insert, literal, select, update

from engine.local.jobs import actionlog, arriving, followups, receiving, sending, unread
from engine.local.storage import counters
from engine.local.storage.chunks import first_chunk
from engine.local.storage.schema import holders, locks, messages, owners, pending, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model import envelope
from engine.model.actions import Verb
from engine.model.activity import Held, HeldState, Step
from engine.model.classes import MessageClass
from engine.model.envelope import Envelope
from engine.model.errors import MessageNotFound, TransactionAborted
from engine.model.events import Change
from engine.model.limits import ARRIVAL_MASK
from engine.model.message import Message

NOT_HELD = "That message is not held by this transaction or consumer."

_LOCKED = locks.join(messages, messages.c.arrival == locks.c.key.op("&")(ARRIVAL_MASK))


def _locked_rows(holder: Any) -> Select[Any]:
    columns = (*locks.c["queue", "key", "deliveries"], *messages.c["arrived_at", "headers", "body"])
    return select(*columns).select_from(_LOCKED).where(locks.c.holder == holder)


def _who(holder: Any) -> Any:
    owned = holders.join(owners, owners.c.id == holders.c.owner)
    return select(owners.c.who).select_from(owned).where(holders.c.id == holder).scalar_subquery()


def _showing(column: str) -> tuple[Statement, Statement, Statement]:
    """Statements for the locked, staged and delayed messages with a given queue or holder."""
    locked = select(
        *locks.c["queue", "since", "holder"],
        _who(locks.c.holder),
        literal(None),
        *locks.c["key", "deliveries"],
        *messages.c["arrived_at", "headers"],
    ).select_from(_LOCKED)
    waiting = select(
        *pending.c["queue", "since", "holder"],
        _who(pending.c.holder),
        pending.c.due_at,
        literal(0),
        literal(0),
        literal(0.0),
        pending.c.headers,
    )
    return (
        Statement(lambda value, limit: locked.where(locks.c[column] == value).limit(limit)),
        Statement(
            lambda value, limit: waiting.where(
                pending.c[column] == value, pending.c.holder.is_not(None)
            ).limit(limit)
        ),
        Statement(lambda shelf, limit: waiting.where(pending.c.shelf == shelf).limit(limit)),
    )


_WHO = Statement(lambda holder: select(_who(holder)))
_BEGIN = Statement.insert(holders, "id", "owner")
_IS_OPEN = Statement(lambda holder: select(holders.c.id).where(holders.c.id == holder))
_END = Statement(lambda holder: delete(holders).where(holders.c.id == holder))
ALL_LOCKED = Statement(lambda holder: _locked_rows(holder).order_by(locks.c.key))
_SOME_LOCKED = Statement(
    lambda holder, keys: _locked_rows(holder).where(locks.c.key.in_(each(keys)))
)
_HOLDER_OF = Statement(lambda key: select(locks.c.holder).where(locks.c.key == key))
_UNLOCK = Statement(lambda key: delete(locks).where(locks.c.key == key))
_UNLOCK_THROUGH = Statement(
    lambda holder, key: delete(locks).where(locks.c.holder == holder, locks.c.key <= key)
)
_UNSTAGE_THROUGH = Statement(
    lambda holder, id: delete(pending).where(pending.c.holder == holder, pending.c.id <= id)
)
_HAND_OVER = Statement(
    lambda taker, giver, key: (
        update(locks).values(holder=taker).where(locks.c.holder == giver, locks.c.key == key)
    )
)
_PUT_BACK = Statement(
    lambda shelf, deliveries, key: insert(tickets).from_select(
        tickets.c.keys(),
        select(shelf, messages.c.key, messages.c.expires_at, deliveries).where(
            messages.c.arrival == key.op("&")(ARRIVAL_MASK)
        ),
    )
)
_STAGED = Statement(
    lambda holder: (
        select(*pending.c["queue", "id", "headers", "body"])
        .where(pending.c.holder == holder)
        .order_by(pending.c.id)
    )
)
_LOCKED_IN, _STAGED_IN, _DELAYED_ON = _showing("queue")
_LOCKED_BY, _STAGED_BY, _ = _showing("holder")


def begin(session: Session, holder: int, owner: int) -> None:
    """Records a transaction as open. `holder` is its number."""
    _BEGIN(session.cursor, holder, owner)


def check(session: Session, holder: int) -> None:
    """Raises `TransactionAborted` unless the transaction is still open."""
    if _IS_OPEN.one(session.cursor, holder) is None:
        raise TransactionAborted(
            "An administrator released this transaction. Its messages went back to their queues, "
            "and its sends were dropped."
        )


def is_locked(session: Session, holder: int, key: int) -> bool:
    """Whether that transaction has locked that message."""
    return bool(_HOLDER_OF.one(session.cursor, key) == holder)


def hand_over(session: Session, giver: int, keys: list[int], taker: int) -> None:
    """Passes locked messages from one transaction to another."""
    check(session, giver)
    if not all(_HAND_OVER(session.cursor, taker, giver, key).rowcount for key in keys):
        raise MessageNotFound(NOT_HELD)


def commit(
    session: Session,
    holder: int,
    only: list[int] | None,
    rejected: dict[int, str | None],
    keeper: int | None = None,
) -> list[int]:
    """Commits a transaction, or `only` some of its locked messages.

    With a `keeper`, that transaction keeps what was received, and the keys of those are returned.
    """
    check(session, holder)
    kept = []
    for queue, rows in _unlock(session, holder, only):
        taken = envelope.unseal(rows)
        good = [message for message in taken if message.key not in rejected]
        if good and keeper and queue.owner is None:  # nothing could return to a temporary queue
            kept += unread.consume(session, queue, good, keeper)
        elif good:
            receiving.consume(session, queue, good, [each.key for each in good], locked=-len(good))
        for message in taken:
            if message.key in rejected:
                session.require_sync()
                outcome, reason = MessageClass.NACK_RECEIVE_REJECTED, rejected[message.key]
                receiving.bury(session, queue, [message], outcome, reason, who=None, locked=-1)
    if only is None:
        for queue, staged in _unstage(session, holder):
            _publish(session, queue, staged)
        unread.let_all_go(session, holder)
        _END(session.cursor, holder)
    return kept


def roll_back(
    session: Session, holder: int, only: list[int] | None, why: str = "", who: str | None = None
) -> int:
    """Rolls back a transaction, or `only` some locked messages. Counts those unlocked."""
    released = 0
    if only is not None:
        check(session, holder)
    for queue, rows in _unlock(session, holder, only):
        released += len(rows)
        _put_back(session, queue, rows, why, who)
    if only is None:
        for queue, staged in _unstage(session, holder):
            dropped = (each.message for each in staged)
            followups.trace(session, queue, dropped, Step.DISCARDED, why or "Rolled back.", who)
        if unread.is_keeping(session, holder):
            unread.put_in_trash(session, holder, _WHO.one(session.cursor, holder) or "")
        _END(session.cursor, holder)
    return released


def release(session: Session, holder: int) -> int:
    """Rolls back someone's transaction for an administrator, and logs that."""
    who = _WHO.one(session.cursor, holder)
    count = roll_back(session, holder, None, "An administrator released it.")
    if who:
        actionlog.begin(session, Verb.RELEASE, "", who, count=count)
    return count


def let_go(session: Session, holder: int, keys: list[int]) -> None:
    """Puts messages back without a word, for a job that then takes them away."""
    check(session, holder)
    for queue, rows in _unlock(session, holder, keys):
        session.live(queue.id)
        _PUT_BACK.many(session.cursor, [(queue.shelf, row[1], row[0]) for row in rows])
        counters.count(session, queue.id, depth=len(rows), locked=-len(rows))


def held_in(session: Session, queue_id: int, limit: int) -> list[Held]:
    """A queue's locked, staged and delayed messages, up to `limit` of each."""
    queue = session.target(session.live(queue_id))
    return [
        *_held(session, HeldState.LOCKED, _LOCKED_IN, queue.id, limit),
        *_held(session, HeldState.STAGED, _STAGED_IN, queue.id, limit),
        *_held(session, HeldState.DELAYED, _DELAYED_ON, queue.shelf, limit),
    ]


def held_by(session: Session, holder: int, limit: int) -> list[Held]:
    """A transaction's locked and staged messages, up to `limit` of each."""
    check(session, holder)
    return [
        *_held(session, HeldState.LOCKED, _LOCKED_BY, holder, limit),
        *_held(session, HeldState.STAGED, _STAGED_BY, holder, limit),
    ]


def _held(
    session: Session, state: HeldState, statement: Statement, value: int, limit: int
) -> Iterator[Held]:
    for queue_id, since, holder, who, due_at, *row in statement(
        session.cursor, value, limit
    ).fetchall():
        (message,) = envelope.unseal([(row[0], row[1], row[2], row[3], None)])
        if holder and holder < 0:  # which nobody may release
            holder, who = None, "a channel, until the next node confirms it"
        yield Held(session.known(queue_id).address, state, message, since, holder, who, due_at)


def _by_queue(session: Session, rows: list[Any]) -> Iterator[tuple[Record, list[Any]]]:
    for queue_id, group in groupby(sorted(rows, key=itemgetter(0)), itemgetter(0)):
        yield session.known(queue_id), [row[1:] for row in group]


def _unlock(
    session: Session, holder: int, only: list[int] | None
) -> Iterator[tuple[Record, list[Any]]]:
    cursor = session.cursor
    if only is not None:
        rows = _SOME_LOCKED(cursor, holder, json.encode(only).decode()).fetchall()
        if len(rows) < len(set(only)):
            raise MessageNotFound(NOT_HELD)
        _UNLOCK.many(cursor, [(row[1],) for row in rows])
        yield from _by_queue(session, rows)
        return
    while rows := first_chunk(ALL_LOCKED(cursor, holder), lambda row: len(row[-1])):
        _UNLOCK_THROUGH(cursor, holder, rows[-1][1])
        yield from _by_queue(session, rows)


def _unstage(session: Session, holder: int) -> Iterator[tuple[Record, list[Envelope]]]:
    while rows := first_chunk(_STAGED(session.cursor, holder), lambda row: len(row[-1])):
        _UNSTAGE_THROUGH(session.cursor, holder, rows[-1][1])
        for queue, own in _by_queue(session, rows):
            size = sum(len(body) for _, _, body in own)
            counters.count(session, queue.id, staged=-len(own), size=-size)
            counters.log(session, queue.id, Change.USED)
            yield queue, [envelope.stored(headers, body) for _, headers, body in own]


def _publish(session: Session, queue: Record, staged: list[Envelope]) -> None:
    if not all(each.message.express for each in staged):
        session.require_sync()
    on_time, late = [], []
    for sealed in staged:
        allowed = sealed.message.time_to_reach_queue
        if queue.deleted or (allowed and sealed.message.sent_at + allowed < session.now):
            late.append(replace(sealed.message, body=sealed.body))
        else:
            on_time.append(sealed)
    sending.publish(session, queue, on_time)
    cause = MessageClass.NACK_BAD_DST_Q if queue.deleted else MessageClass.NACK_REACH_QUEUE_TIMEOUT
    arriving.dead_letter(session, queue, late, cause)


def _put_back(session: Session, queue: Record, rows: list[Any], why: str, who: str | None) -> None:
    taken = envelope.unseal(rows)
    followups.trace(session, queue, taken, Step.ROLLED_BACK, why, who)
    if queue.deleted:
        receiving.bury(session, queue, taken, MessageClass.NACK_Q_DELETED, locked=-len(taken))
        return
    limit = queue.settings.max_deliveries
    returning: list[tuple[int, int, int]] = []
    poison: list[Message] = []
    for (key, deliveries, *_), message in zip(rows, taken, strict=True):
        if limit and deliveries >= limit:
            poison.append(message)
        else:
            returning.append((queue.shelf, deliveries, key))
            if message.expires_at and not queue.is_part:
                session.falls_due(message.expires_at)
    if returning:
        _PUT_BACK.many(session.cursor, returning)
        counters.note_return(session, queue.id)
        counters.count(session, queue.id, depth=len(returning), locked=-len(returning))
        counters.log(session, queue.id, counters.RETURNED, [key for _, _, key in returning])
    if poison:
        reason = f"It reached the queue's limit of {limit} deliveries without being acknowledged."
        outcome = MessageClass.NACK_RECEIVE_REJECTED
        receiving.bury(session, queue, poison, outcome, reason, locked=-len(poison))
