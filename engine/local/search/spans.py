"""Reads many messages in one row: their keys, their blobs' lengths, and the joined blobs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import json
from sqlalchemy import case, func, null, select, true

from engine.local.jobs import reading
from engine.local.search import header_columns
from engine.local.storage.schema import messages, tickets
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement, each
from engine.model.limits import ARRIVAL_MASK, MAX_PRIORITY, RANK_SHIFT

LENGTH_BITS = 16


def _columns(with_bodies: bool, key: Any, is_plain: Any) -> list[Any]:
    """The columns of a span's one row. A message that is left out has the length -1."""
    headers, body = messages.c.headers, messages.c.body
    is_plain &= func.length(headers) <= header_columns.BULKY_BYTES
    blobs, lengths = [headers], func.length(headers).op("<<")(LENGTH_BITS)
    if with_bodies:
        is_plain &= func.length(body) <= header_columns.BULKY_BYTES
        blobs, lengths = [headers, body], lengths.op("|")(func.length(body))
    return [
        func.json_group_array(key),
        func.json_group_array(case((is_plain, lengths), else_=-1)),
        *(header_columns.joined(case((is_plain, blob))) for blob in blobs),
    ]


def _in_queue_order(with_bodies: bool, *values: Any) -> Any:
    shelf, now, after, through, newest, since, until, most_deliveries = values
    columns = _columns(with_bodies, tickets.c.key, tickets.c.deliveries <= most_deliveries)
    return (
        reading.ready(shelf, now, *columns)
        .select_from(reading.TICKETED)
        .where(tickets.c.key > after, tickets.c.key <= through, messages.c.arrival <= newest)
        .where(messages.c.arrived_at >= since, messages.c.arrived_at < until)
        .order_by(None)
    )


def _in_file_order(with_bodies: bool, *values: Any) -> Any:
    """The query for a range of arrivals, whether they are ready or not."""
    queue, after_key, after, through, since, until = values
    return (
        select(*_columns(with_bodies, messages.c.key, true()))
        .where(messages.c.arrival > after, messages.c.arrival <= through)
        .where(messages.c.queue == queue, messages.c.key > after_key)
        .where(messages.c.arrived_at >= since, messages.c.arrived_at < until)
    )


def _of_keys(with_bodies: bool, with_times: bool, queue: Any, keys: Any) -> Any:
    _, lengths, *blobs = _columns(with_bodies, messages.c.key, true())
    times = header_columns.ARRIVALS if with_times else null()
    return header_columns.of_keys(queue, keys, lengths).add_columns(*blobs, times)


# By whether the bodies are wanted.
IN_QUEUE_ORDER = [Statement(partial(_in_queue_order, bodies), 8) for bodies in (False, True)]
IN_FILE_ORDER = [Statement(partial(_in_file_order, bodies), 6) for bodies in (False, True)]
_OF_KEYS = {
    (bodies, times): Statement(partial(_of_keys, bodies, times), 2)
    for bodies in (False, True)
    for times in (False, True)
}

_READY = Statement(
    lambda shelf, now, keys: reading.ready(shelf, now, tickets.c.key).where(
        tickets.c.key.in_(each(keys))
    )
)


def of_keys(
    session: Session, queue_id: int, keys: Sequence[int], with_bodies: bool, with_times: bool
) -> tuple[Any, list[Any] | None]:
    """The lengths and the joined blobs of these messages, and their times of arrival."""
    queue, listed = session.target(session.known(queue_id)), json.encode(list(keys)).decode()
    [(*row, times)] = _OF_KEYS[with_bodies, with_times](session.cursor, queue.id, listed).fetchall()
    return row, header_columns.arrival_times(times) if with_times else None


def still_ready(session: Session, queue_id: int, keys: Sequence[int]) -> list[int]:
    """Those of the keys whose messages are ready."""
    shelf = reading.source(session, queue_id).shelf
    return _READY.column(session.cursor, shelf, session.now, json.encode(list(keys)).decode())


def dense_start(session: Session, queue_id: int) -> int | None:
    """The queue's first arrival number, if most of the rows from there on are its messages."""
    heads_of_ranks = (
        reading.key_at(session, queue_id, rank << RANK_SHIFT, 0) for rank in range(MAX_PRIORITY + 1)
    )
    first = min((key & ARRIVAL_MASK for key in heads_of_ranks if key), default=None)
    if first is None:
        return None
    is_dense = 3 * reading.depth(session, queue_id) > 2 * (session.last_arrival - first)
    return first if is_dense else None
