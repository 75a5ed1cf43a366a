"""Turns the arrivals and the change log into events, in the order in which they happened."""

import threading
from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import case, func, literal, literal_column, select

from engine.api.deadline import Deadline
from engine.api.node import Node
from engine.api.watcher import Watcher
from engine.local.jobs.reading import body_within
from engine.local.runtime.database import Database
from engine.local.storage import counters
from engine.local.storage.chunks import first_chunk
from engine.local.storage.schema import changes, messages, queues
from engine.local.storage.session import Record, Session
from engine.local.storage.statement import Statement, each
from engine.model import envelope
from engine.model.errors import NodeClosed
from engine.model.events import (
    Arrived,
    Change,
    Departed,
    Departure,
    Event,
    Missed,
    QueueChanged,
    Returned,
)
from engine.model.limits import ARRIVAL_MASK
from engine.model.queues import QueueKind

_ARRIVALS = Statement(
    lambda max_body, after: (
        select(
            *messages.c["arrival", "queue", "key", "arrived_at"],
            case((messages.c.imported_on == 0, messages.c.headers), else_=literal_column("x''")),
            case((messages.c.imported_on == 0, body_within(max_body))),
        )
        .where(messages.c.arrival > after)
        .order_by(messages.c.arrival)
    )
)
_IMPORTED = Statement(
    lambda max_body, shelf, after, last: (
        select(
            messages.c.key, literal(0), *messages.c["arrived_at", "headers"], body_within(max_body)
        )
        .where(messages.c.arrival > after, messages.c.arrival <= last)
        .where(messages.c.imported_on == shelf)
        .order_by(messages.c.arrival)
    )
)
_CHANGES = Statement(
    lambda after: (
        select(*changes.c["after_arrival", "queue", "id", "kind", "message_keys"])
        .where(changes.c.id > after)
        .order_by(changes.c.id)
    )
)
_LAST_CHANGE = Statement(lambda: select(func.coalesce(func.max(changes.c.id), 0)))
_ARRIVED_IN = Statement(
    lambda ids: select(func.total(queues.c.arrived)).where(queues.c.id.in_(each(ids)))
)
_STORED_IN = Statement(
    lambda after, ids: select(func.count()).where(
        messages.c.arrival > after, messages.c.queue.in_(each(ids))
    )
)
_STORED = Statement(lambda after: select(func.count()).where(messages.c.arrival > after))


class _Import(NamedTuple):
    """What is left to report of an import that has been published."""

    queue: str
    shelf: int
    after: int
    last: int


class _Position(NamedTuple):
    """How far a watcher has read the arrivals and the change log."""

    arrival: int
    change: int
    accounted: int  # arrivals in scope that were before the start, reported or missed
    importing: _Import | None = None


class LocalWatcher(Watcher):
    """A watcher of a node file, or of one queue in it. It keeps no more than its position."""

    def __init__(self, node: Node, database: Database, queue_id: int | None, max_body: int) -> None:
        self._node = node  # a node that nothing refers to closes itself
        self._database = database
        self._max_body = max_body
        self._queue_id = queue_id
        self._polling = threading.Lock()
        self._position = database.read(self._start)
        self._waiter = database.doorbell.waiter()

    def poll(self, timeout: float | None = 0) -> list[Event]:
        deadline = Deadline(timeout)
        with self._polling:
            if self._waiter.cancelled:
                return []
            try:
                return self._database.wait_for(self._next_events, deadline, self._waiter, None)
            except NodeClosed:
                return []

    def close(self) -> None:
        self._waiter.cancel()
        with self._polling:
            self._waiter.close()

    def _start(self, session: Session) -> _Position:
        if self._queue_id is not None:
            self._queue_id = session.target(session.live(self._queue_id)).id
        return _Position(
            session.last_arrival, _LAST_CHANGE.one(session.cursor), self._total(session)
        )

    def _next_events(self) -> list[Event]:
        while True:
            before = self._position
            events, self._position = self._database.read(self._read)
            if events or self._position == before:
                return events

    def _read(self, session: Session) -> tuple[list[Event], _Position]:
        arrival, change, accounted, importing = self._position
        if importing:
            return self._read_import(session, importing)
        arrivals, logged, horizon = self._rows(session, arrival, change)
        events: list[Event] = []
        lost_changes = bool(logged) and logged[0][2] != change + 1
        if lost_changes or len(arrivals) < horizon - arrival:
            missed = max(0, self._total(session) - accounted - self._stored(session, arrival))
            accounted += missed
            if missed or lost_changes:
                events.append(Missed(missed))
        # A change comes after the arrival whose number it carries; the sort is stable.
        for row in sorted(arrivals + logged, key=lambda row: row[0]):
            queue = session.record(row[1])
            if queue is None or not self._concerns(queue):
                continue
            if len(row) == 6:
                accounted += 1
                if row[4]:  # or else its import is not whole yet
                    (message,) = envelope.unseal([(row[2], 0, row[3], row[4], row[5])])
                    events.append(Arrived(queue.address, message))
            elif row[3] == counters.IMPORTED:
                shelf, after = json.decode(row[4])
                importing = _Import(queue.address, shelf, after, row[0])
                return events, _Position(row[0], row[2], accounted, importing)
            else:
                events.append(_change_event(queue.address, row[3], row[4]))
        return events, _Position(horizon, logged[-1][2] if logged else change, accounted)

    def _read_import(self, session: Session, left: _Import) -> tuple[list[Event], _Position]:
        found = _IMPORTED(session.cursor, self._max_body, left.shelf, left.after, left.last)
        rows = first_chunk(found, lambda row: len(row[3]) + len(row[4] or b""))
        rest = left._replace(after=rows[-1][0] & ARRIVAL_MASK) if rows else None
        events: list[Event] = [Arrived(left.queue, each) for each in envelope.unseal(rows)]
        return events, self._position._replace(importing=rest)

    def _rows(
        self, session: Session, arrival: int, change: int
    ) -> tuple[list[Any], list[Any], int]:
        """Reads a chunk of each log, cut at an arrival up to which both are complete."""
        cursor, horizon = session.cursor, session.last_arrival
        rows = _ARRIVALS(cursor, self._max_body, arrival)
        arrivals = first_chunk(rows, lambda row: len(row[4]) + len(row[5] or b""))
        if rows.fetchone():
            horizon = arrivals[-1][0]
        logged = first_chunk(_CHANGES(cursor, change), lambda row: 8 * len(row[4]))
        if cursor.fetchone():
            horizon = min(horizon, logged[-1][0])
        return (
            [row for row in arrivals if row[0] <= horizon],
            [row for row in logged if row[0] <= horizon],
            horizon,
        )

    def _concerns(self, queue: Record) -> bool:
        return self._queue_id in (None, queue.id) or (
            queue.kind is QueueKind.SUBSCRIPTION and queue.parent == self._queue_id
        )

    def _scope(self, session: Session, queue_id: int) -> str:
        """The ids of the queues in which the watched messages arrive, as JSON."""
        queue = session.record(queue_id)
        if queue and queue.kind is QueueKind.TOPIC:
            return str([subscription.id for subscription in session.children(queue)])
        return str([queue_id])

    def _total(self, session: Session) -> int:
        if self._queue_id is None:
            return session.last_arrival
        counted = int(_ARRIVED_IN.one(session.cursor, self._scope(session, self._queue_id)))
        return counted + (self._stored(session, session.tail.after_arrival) if session.tail else 0)

    def _stored(self, session: Session, after: int) -> int:
        if self._queue_id is None:
            return int(_STORED.one(session.cursor, after))
        return int(_STORED_IN.one(session.cursor, after, self._scope(session, self._queue_id)))


def _change_event(queue: str, kind: str, keys: str) -> Event:
    if kind == counters.RETURNED:
        return Returned(queue, json.decode(keys))
    if kind == counters.SPARED:
        return Departed(queue, json.decode(keys), Departure.RECEIVED)
    if keys == "[]":
        return QueueChanged(queue, Change(kind))
    return Departed(queue, json.decode(keys), Departure(kind))
