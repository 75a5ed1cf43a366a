"""Searches a whole queue, in short reads on several threads.

Each read settles most of its messages in bulk. The few that it leaves in doubt are read again one
by one, and judged by the definition.
"""

import math
from array import array
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import json
from sqlalchemy import case, func

from engine.api.ahead import map_ahead
from engine.api.words import (
    compile_words,
    contains,
)
from engine.local import heads, reading
from engine.local.batch import Batch
from engine.local.database import Database
from engine.local.haystack import Haystack
from engine.local.schema import ARRIVAL_MASK, messages, tickets
from engine.local.session import Session
from engine.local.statement import Statement
from engine.model.limits import MAX_BODY_BYTES
from engine.model.message import Message
from engine.selectors import attributes_read, compile_selector

_LEAST_ROWS, _MOST_ROWS = 500, 4000  # of one read
_SPAN_BYTES = 2 * 2**20
_DOUBTS_AT_A_TIME = 50
_LENGTH_BITS = 16
_SMALL_BODY_BYTES = 2**16


def _span(with_bodies: bool) -> Statement:
    """The keys, the blobs' lengths, and the joined blobs. A row that is left out has -1."""

    def build(
        shelf: Any,
        now: Any,
        after: Any,
        through: Any,
        newest: Any,
        since: Any,
        until: Any,
        most: Any,
    ) -> Any:
        headers, body = messages.c.headers, messages.c.body
        is_plain = (func.length(headers) <= heads.BULKY_BYTES) & (tickets.c.deliveries <= most)
        blobs, lengths = [headers], func.length(headers).op("<<")(_LENGTH_BITS)
        if with_bodies:
            is_plain &= func.length(body) <= heads.BULKY_BYTES
            blobs, lengths = [headers, body], lengths.op("|")(func.length(body))
        columns = (
            func.json_group_array(tickets.c.key),
            func.json_group_array(case((is_plain, lengths), else_=-1)),
            *(heads.joined(case((is_plain, blob))) for blob in blobs),
        )
        return (
            reading.ready(shelf, now, *columns)
            .select_from(reading.TICKETED)
            .where(tickets.c.key > after, tickets.c.key <= through, messages.c.arrival <= newest)
            .where(messages.c.arrived_at >= since, messages.c.arrived_at < until)
            .order_by(None)
        )

    return Statement(build)


_HEADERS, _HEADERS_AND_BODIES = _span(with_bodies=False), _span(with_bodies=True)


class Sieve:
    def __init__(
        self,
        database: Database,
        queue_id: int,
        selector: str | None,
        words: Sequence[str],
        since: float | None,
        until: float | None,
    ) -> None:
        self._database = database
        self._queue_id = queue_id
        self._selects = compile_selector(selector)
        self._attributes = frozenset(attributes_read(selector or ""))
        self._words = compile_words((words,) if isinstance(words, str) else tuple(words))
        self._times = (-math.inf if since is None else since, math.inf if until is None else until)
        self._rows = _LEAST_ROWS  # of the next read, which follows the size of the last
        # What arrives meanwhile is left out, so that it ends however fast others send.
        self._newest = database.read(reading.newest_arrival, queue_id)

    def keys(self) -> Iterator["array[int]"]:
        # Once it has freed a block of this size, glibc reuses the reads' buffers instead of
        # mapping fresh pages for each, which would take a third of the time.
        bytes(2**24)
        for sure, doubtful in map_ahead(self._sift, self._spans()):
            yield from self._settle(sure, doubtful)

    def _spans(self) -> Iterator[tuple[int, int]]:
        after = 0
        while after < reading.LAST_KEY:
            last = self._database.read(reading.key_at, self._queue_id, after, self._rows - 1)
            yield after, (after := last or reading.LAST_KEY)
            if after & ARRIVAL_MASK > self._newest:  # as is all the rest of this priority
                after |= ARRIVAL_MASK

    def _read(self, session: Session, after: int, through: int) -> Any:
        shelf = reading.source(session, self._queue_id).shelf
        statement = _HEADERS_AND_BODIES if self._words else _HEADERS
        # The stored headers do not keep up with the count of deliveries.
        most_deliveries = 0 if "delivery_count" in self._attributes else math.inf
        place = (shelf, session.now, after, through, self._newest, *self._times, most_deliveries)
        with heads.mapped(session):
            return statement(session.cursor, *place).fetchall()[0]

    def _sift(self, span: tuple[int, int]) -> tuple[list[int], list[int]]:
        """The keys that match, and those that may."""
        listed, packed, *blobs = self._database.read(self._read, *span)
        keys, lengths = (np.array(json.decode(each), np.int64) for each in (listed, packed))
        left_out, keys, lengths = keys[lengths < 0], keys[lengths >= 0], lengths[lengths >= 0]
        fitting = _SPAN_BYTES * len(keys) // sum(map(len, filter(None, blobs)), 1)
        self._rows = min(max(fitting, _LEAST_ROWS), _MOST_ROWS)
        possible, doubtful = np.ones(len(keys), np.bool_), np.zeros(len(keys), np.bool_)
        if self._selects:
            found = map(self._selects, heads.decode(blobs[0], len(keys), self._attributes))
            possible = np.fromiter(found, np.bool_, len(keys))
        if self._words and possible.any():
            batch = Batch(*map(Haystack, blobs, np.divmod(lengths, 2**_LENGTH_BITS)))
            for word in self._words:
                holds, may_hold = batch.look_for(word, possible)
                possible &= holds | may_hold
                doubtful |= ~holds
        unsure = np.concatenate([keys[possible & doubtful], left_out])
        return np.sort(keys[possible & ~doubtful]).tolist(), np.sort(unsure).tolist()

    def _settle(self, sure: list[int], doubtful: list[int]) -> Iterator["array[int]"]:
        """A page after each few doubts and each large body, so that the caller can stop."""
        done = 0
        for start in range(0, len(doubtful), _DOUBTS_AT_A_TIME):
            page = array("q")
            for message in self._fetch(
                doubtful[start : start + _DOUBTS_AT_A_TIME], _SMALL_BODY_BYTES
            ):
                before = bisect(sure, message.key)
                page.extend(sure[done:before])
                done = before
                is_large = bool(message.headers_only and self._words)
                if self._matches(message):
                    page.append(message.key)
                if is_large:
                    yield page
                    page = array("q")
            yield page
        yield array("q", sure[done:])

    def _matches(self, message: Message) -> bool:
        if self._selects and not self._selects(message):
            return False
        is_cut = message.headers_only and self._words
        wholes = self._fetch([message.key], MAX_BODY_BYTES) if is_cut else [message]
        return any(contains(whole, self._words) for whole in wholes)

    def _fetch(self, keys: list[int], max_body: int) -> list[Message]:
        return self._database.read(reading.fetch, self._queue_id, keys, max_body)
