"""Jobs that look at ready messages and change nothing."""

from collections.abc import Iterable
from functools import reduce
from operator import length_hint
from typing import Any

from msgspec import Struct, json
from msgspec.structs import force_setattr, replace
from sqlalchemy import ColumnElement, Select, case, func, or_, select

from engine.api.arguments import count_of
from engine.api.queue import Where
from engine.local.storage.chunks import first_chunk
from engine.local.storage.schema import locks, messages, queues, tickets
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model import envelope
from engine.model.errors import AccessDenied
from engine.model.limits import ARRIVAL_MASK, MAX_BODY_BYTES
from engine.model.message import Message
from engine.model.queues import QueueKind
from engine.query.selectors import Predicate, body_needed, compile_selector

LAST_KEY = 2**62
_LARGE_BODY_BYTES = 2**20
_DECODED_SPAN = 256  # messages whose bodies one read decodes

TICKETED = tickets.join(messages, messages.c.arrival == tickets.c.key.op("&")(ARRIVAL_MASK))


def body_within(limit: ColumnElement[int], table: Any = messages) -> ColumnElement[bytes]:
    """SQL for a message's body, or NULL if that is longer than `limit`."""
    return case((func.length(table.c.body) <= limit, table.c.body))


def ready(shelf: Any, now: Any, *columns: Any) -> Select[Any]:
    """A query for a shelf's unexpired tickets, in queue order."""
    unexpired = or_(tickets.c.expires_at <= 0, tickets.c.expires_at > now)
    return select(*columns).where(tickets.c.shelf == shelf, unexpired).order_by(tickets.c.key)


def ready_rows(shelf: Any, now: Any, body: Any, taking: int = 0) -> Select[Any]:
    """A query for the rows that `envelope.unseal` takes. `taking` adds to the deliveries."""
    deliveries = tickets.c.deliveries + taking if taking else tickets.c.deliveries
    columns = (tickets.c.key, deliveries, messages.c.arrived_at, messages.c.headers, body)
    return ready(shelf, now, *columns).select_from(TICKETED)


def _key_page(shelf: Any, now: Any, after: Any, limit: Any) -> Any:
    return ready(shelf, now, tickets.c.key).where(tickets.c.key > after).limit(limit).subquery()


_PAGE = Statement(
    lambda shelf, now, max_body, after, through, limit: (
        ready_rows(shelf, now, body_within(max_body))
        .where(tickets.c.key > after, tickets.c.key <= through)
        .limit(limit)
    )
)
_CHOSEN = Statement(
    lambda shelf, now, max_body, keys: ready_rows(shelf, now, body_within(max_body)).where(
        tickets.c.key.in_(each(keys))
    )
)
_MENTIONING = Statement(
    lambda shelf, now, after, through, needle: (
        ready(
            shelf,
            now,
            tickets.c.key,
            tickets.c.deliveries,
            messages.c.arrived_at,
            messages.c.headers,
        )
        .select_from(TICKETED)
        .where(tickets.c.key > after, tickets.c.key <= through)
        .where(func.instr(messages.c.headers, needle) > 0)
    )
)
_KEYS = Statement(
    lambda shelf, now, after, limit: select(
        func.json_group_array(_key_page(shelf, now, after, limit).c.key)
    )
)
_KEY_AT = Statement(
    lambda shelf, now, after, offset: (
        ready(shelf, now, tickets.c.key).where(tickets.c.key > after).limit(1).offset(offset)
    )
)
_FETCH = Statement(
    lambda shelf, queue, max_body, keys: select(
        messages.c.key,
        func.coalesce(
            select(tickets.c.deliveries)
            .where(tickets.c.shelf == shelf, tickets.c.key == messages.c.key)
            .scalar_subquery(),
            select(locks.c.deliveries).where(locks.c.key == messages.c.key).scalar_subquery(),
            0,
        ),
        messages.c.arrived_at,
        messages.c.headers,
        body_within(max_body),
    ).where(messages.c.arrival.in_(each(keys, ARRIVAL_MASK)), messages.c.queue == queue)
)
_DEPTH = Statement(lambda id: select(queues.c.depth).where(queues.c.id == id))
_EXPIRED = Statement(
    lambda now: (
        select(tickets.c.shelf, func.count())
        .where(tickets.c.expires_at > 0, tickets.c.expires_at <= now)
        .group_by(tickets.c.shelf + 0)  # the sum keeps the planner on the index of expiry times
    )
)


class Filter(Struct, frozen=True):
    """`Where`, checked and compiled."""

    after: int = 0
    through: int = LAST_KEY
    test: Predicate | None = None
    needle: bytes = b""  # headers without these bytes need no decoding
    max_body: int = 0  # how long a body the test may have to read

    @classmethod
    def of(cls, where: Where) -> "Filter":
        """Checks and compiles the keywords of a receive, peek or browse."""
        if unknown := where.keys() - Where.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        tests: list[Predicate] = [test] if (test := compile_selector(where.get("selector"))) else []
        id, correlation_id = where.get("id"), where.get("correlation_id")
        if id is not None:
            tests.append(lambda message: message.id == id)
        if correlation_id is not None:
            tests.append(lambda message: message.correlation_id == correlation_id)
        after, through = whole_number(where.get("after") or 0, "A key"), LAST_KEY
        if (key := where.get("key")) is not None:
            through = whole_number(key, "A key")
            after = max(after, through - 1)
        needle = str(id or correlation_id or "").encode(errors="replace")
        max_body = body_needed(where.get("selector"))
        return cls(after, through, reduce(_both, tests) if tests else None, needle, max_body)


def _both(first: Predicate, second: Predicate) -> Predicate:
    return lambda message: first(message) and second(message)


def whole_number(value: int, name: str) -> int:
    """Checks a caller's count or key, and caps it at what SQLite can hold."""
    return min(count_of(value, name), LAST_KEY)


def body_limit(max_body: int | None) -> int:
    """Checks a caller's `max_body`, in which None stands for no limit."""
    return MAX_BODY_BYTES if max_body is None else whole_number(max_body, "max_body")


def source(session: Session, queue_id: int) -> Record:
    """The queue that a read of `queue_id` is about. Its tickets are up to date."""
    session.require_settled()
    queue = session.target(session.live(queue_id))
    if queue.kind is QueueKind.TOPIC:
        raise AccessDenied(f"“{queue.address}” is a topic; read one of its subscriptions.")
    return queue


def page(
    session: Session, queue_id: int, after: int, through: int, limit: int, max_body: int
) -> list[Message]:
    """The ready messages with keys after `after` and up to `through`, as far as fit a chunk."""
    shelf = source(session, queue_id).shelf
    return _chunk(_PAGE(session.cursor, shelf, session.now, max_body, after, through, limit))


def chosen(session: Session, queue_id: int, keys: list[int], max_body: int) -> list[Message]:
    """The ready messages with these keys, in queue order, as far as fit a chunk."""
    shelf = source(session, queue_id).shelf
    return _chunk(_CHOSEN(session.cursor, shelf, session.now, max_body, json.encode(keys).decode()))


def _chunk(rows: Iterable[envelope.Row]) -> list[Message]:
    # Unlike `len`, this takes a body that was left out, and headers that damage has made NULL.
    return envelope.unseal(first_chunk(rows, lambda row: length_hint(row[3]) + length_hint(row[4])))


def newest_arrival(session: Session, queue_id: int) -> int:
    """The node's last arrival number. Raises if the queue cannot be read."""
    source(session, queue_id)
    return session.last_arrival


def scan(
    session: Session, queue_id: int, where: Filter, after: int, span: int
) -> tuple[list[int], int | None]:
    """The keys that match among the next `span`, and where to go on, if anywhere."""
    place = (session.cursor, source(session, queue_id).shelf, session.now, after)
    if where.test is None:
        keys = json.decode(_KEYS.one(*place, span))
        more = len(keys) == span and keys[-1] < where.through
        return sorted(key for key in keys if key <= where.through), max(keys) if more else None
    span = min(span, _DECODED_SPAN) if where.max_body else span
    through = min(_KEY_AT.one(*place, span - 1) or LAST_KEY, where.through)
    onward = through if through < where.through else None
    if where.max_body:
        shelf = place[1]
        rows = _PAGE(session.cursor, shelf, session.now, where.max_body, after, through, span)
        return [row[0] for row in rows if where.test(envelope.unseal([row])[0])], onward
    rows = _MENTIONING(*place, through, where.needle or b"id")  # every blob holds "id"
    keys, checked, matches = [], envelope.checked, where.test
    for key, deliveries, arrived_at, headers in rows:
        message = checked(headers) or envelope.unseal([(key, 0, 0.0, headers, None)])[0]
        force_setattr(message, "key", key)
        force_setattr(message, "arrived_at", arrived_at)
        if deliveries:
            message = replace(message, delivery_count=message.delivery_count + deliveries)
        if matches(message):
            keys.append(key)
    return keys, onward


def key_at(session: Session, queue_id: int, after: int, offset: int) -> int | None:
    """The key of the ready message that lies `offset` places beyond the first after `after`."""
    shelf = source(session, queue_id).shelf
    key: int | None = _KEY_AT.one(session.cursor, shelf, session.now, after, offset)
    return key


def fetch(session: Session, queue_id: int, keys: list[int], max_body: int) -> list[Message]:
    """The messages with these keys, in that order. They need not be ready, only still stored."""
    queue = session.target(session.known(queue_id))
    listed, in_row = json.encode(keys).decode(), min(max_body, _LARGE_BODY_BYTES)
    rows = _FETCH(session.cursor, queue.shelf, queue.id, in_row, listed).fetchall()
    found = {message.key: message for message in envelope.unseal(rows)}
    for key, deliveries, arrived_at, headers, _ in rows:
        message = found[key]
        if message.headers_only and message.size <= max_body:
            # Unlike a query, this makes one copy, and lets other threads run meanwhile.
            blob = session.connection.blobopen(
                "messages", "body", key & ARRIVAL_MASK, readonly=True
            )
            with blob:
                (found[key],) = envelope.unseal(
                    [(key, deliveries, arrived_at, headers, blob.read())]
                )
    return [found[key] for key in keys if key in found]


def expired_by_shelf(session: Session) -> dict[int, int]:
    """What has expired but is not swept yet, which counts leave out."""
    return dict(_EXPIRED(session.cursor, session.now)) if session.next_due <= session.now else {}


def depth(session: Session, queue_id: int) -> int:
    """The number of ready messages in a queue."""
    session.require_settled()
    queue = session.target(session.live(queue_id))
    return int(_DEPTH.one(session.cursor, queue.id) - expired_by_shelf(session).get(queue.shelf, 0))
