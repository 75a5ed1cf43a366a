"""Searches a whole queue, in short reads on several threads.

Each read settles most of its messages in bulk. The few that it leaves in doubt are read again one
by one, and judged by the definition.
"""

import math
from array import array
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from msgspec import DecodeError, json
from numpy.typing import NDArray

from engine.api.ahead import map_ahead
from engine.local.jobs import reading
from engine.local.runtime.database import Database
from engine.local.search import field_columns, header_columns, spans
from engine.local.search.batch import BlobBatch
from engine.local.search.haystack import Haystack, Marks
from engine.local.storage.session import Session
from engine.model.limits import ARRIVAL_MASK, MAX_BODY_BYTES
from engine.model.message import Message
from engine.query.fields import BODY
from engine.query.selectors import Selector, compile_selector
from engine.query.values import Values
from engine.query.words import compile_words, contains

_LEAST_ROWS, _MOST_ROWS = 500, 4000  # of one read
_SPAN_BYTES = 2 * 2**20
_DOUBTS_AT_A_TIME = 50
_HEAD_SPANS = 8  # read in queue order in any case, so that early matches come at once
_SMALL_BODY_BYTES = 2**16

Span = tuple[int, int]  # after this key or arrival number, and through that
Read = Callable[[Session, int, int], Any]


class QueueSearch:
    """One search of a queue by selector, words and times of arrival."""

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
        self._attributes = self._selects.attributes if self._selects else frozenset()
        self._selects_by_body = bool(self._selects and self._selects.reads_body)
        # The stored headers do not keep up with that count; only the tickets have it.
        self._counts_deliveries = "delivery_count" in self._attributes
        self._words = compile_words((words,) if isinstance(words, str) else tuple(words))
        self._reads_bodies = bool(self._words) or self._selects_by_body
        self._times = (-math.inf if since is None else since, math.inf if until is None else until)
        self._rows = _LEAST_ROWS  # of the next read, which follows the size of the last
        # What arrives meanwhile is left out, so that it ends however fast others send.
        self._newest = database.read(reading.newest_arrival, queue_id)

    def keys(self) -> Iterator["array[int]"]:
        """The keys of the matches in queue order, in pages that may be empty."""
        # Once it has freed a block of this size, glibc reuses the reads' buffers instead of
        # mapping fresh pages for each, which would take a third of the time.
        bytes(2**24)
        in_queue_order = self._spans()
        head = list(islice(in_queue_order, _HEAD_SPANS))
        yield from self._matches_in(head, self._read_in_queue_order)
        after = head[-1][1]
        first = None
        if not self._counts_deliveries:
            first = self._database.read(spans.dense_start, self._queue_id)
        if first is None or after >= reading.LAST_KEY:
            yield from self._matches_in(in_queue_order, self._read_in_queue_order)
        else:
            yield from self._rest_in_file_order(first, after)

    def _matches_in(self, ranges: Iterable[Span], read: Read) -> Iterator["array[int]"]:
        for sure, doubtful in map_ahead(partial(self._search_span, read), ranges):
            yield from self._settle(sure, doubtful)

    def _rest_in_file_order(self, first: int, after: int) -> Iterator["array[int]"]:
        """Searches the rest in one pass, not in one for each priority.

        The matches of later priorities wait for its end.
        """

        def read(session: Session, start: int, end: int) -> Any:
            queue = reading.source(session, self._queue_id).id
            statement = spans.IN_FILE_ORDER[self._reads_bodies]
            return statement(session.cursor, queue, after, start, end, *self._times).fetchall()[0]

        later: list[NDArray[np.int64]] = [np.empty(0, np.int64)]
        for page in self._matches_in(self._arrival_spans(first), read):
            ready = self._database.read(spans.still_ready, self._queue_id, page) if page else []
            keys = np.array(ready, np.int64)
            is_next = keys <= after | ARRIVAL_MASK
            later.append(keys[~is_next])
            yield array("q", keys[is_next].tobytes())
        yield array("q", np.sort(np.concatenate(later)).tobytes())

    def _arrival_spans(self, first: int) -> Iterator[Span]:
        start = first - 1
        while start < self._newest:
            end = min(start + self._rows, self._newest)
            yield start, end
            start = end

    def _spans(self) -> Iterator[Span]:
        after = 0
        while after < reading.LAST_KEY:
            last = self._database.read(reading.key_at, self._queue_id, after, self._rows - 1)
            end = last or reading.LAST_KEY
            yield after, end
            after = end
            if after & ARRIVAL_MASK > self._newest:  # as is all the rest of this priority
                after |= ARRIVAL_MASK

    def _read_in_queue_order(self, session: Session, after: int, through: int) -> Any:
        shelf = reading.source(session, self._queue_id).shelf
        most_deliveries = 0 if self._counts_deliveries else math.inf
        place = (shelf, session.now, after, through, self._newest, *self._times, most_deliveries)
        return spans.IN_QUEUE_ORDER[self._reads_bodies](session.cursor, *place).fetchall()[0]

    def _search_span(self, read: Read, span: Span) -> tuple[list[int], list[int]]:
        """The keys that match, and those that may."""
        listed, packed, *blobs = self._database.read(read, *span)
        keys, lengths = (np.array(json.decode(each), np.int64) for each in (listed, packed))
        left_out, keys, lengths = keys[lengths < 0], keys[lengths >= 0], lengths[lengths >= 0]
        fitting = _SPAN_BYTES * len(keys) // sum(map(len, filter(None, blobs)), 1)
        self._rows = min(max(fitting, _LEAST_ROWS), _MOST_ROWS)
        try:
            possible, doubtful = self._judge(keys.tolist(), blobs, lengths)
        except (DecodeError, ValueError):  # one is damaged, and reading each will set it aside
            possible = doubtful = np.ones(len(keys), np.bool_)
        unsure = np.concatenate([keys[possible & doubtful], left_out])
        return np.sort(keys[possible & ~doubtful]).tolist(), np.sort(unsure).tolist()

    def _judge(
        self, keys: list[int], blobs: list[Any], lengths: NDArray[np.int64]
    ) -> tuple[Marks, Marks]:
        """Which of the messages may match, and which of those are not sure to."""
        count = len(lengths)
        possible, doubtful = np.ones(count, np.bool_), np.zeros(count, np.bool_)
        if self._selects:
            heads = field_columns.heads_of(blobs[0], self._attributes, keys, self._arrivals(keys))
            if self._selects_by_body:
                possible, doubtful = _judge_bodies(self._selects, heads, blobs, lengths)
            else:
                possible = np.fromiter(map(self._selects, heads), np.bool_, count)
        if self._words and possible.any():
            batch = BlobBatch(*map(Haystack, blobs, np.divmod(lengths, 2**spans.LENGTH_BITS)))
            for word in self._words:
                holds, may_hold = batch.look_for(word, possible)
                possible &= holds | may_hold
                doubtful |= ~holds
        return possible, doubtful

    def _arrivals(self, keys: list[int]) -> list[Any]:
        """When these messages arrived, if the selector asks."""
        if "arrived_at" not in self._attributes:
            return []
        return self._database.read(header_columns.values, self._queue_id, keys, "arrived_at") or []

    def _settle(self, sure: list[int], doubtful: list[int]) -> Iterator["array[int]"]:
        """Judges the doubtful messages one by one, and merges them with the sure ones.

        It gives a page after each few doubts and each large body, so that the caller can stop.
        """
        done = 0
        for start in range(0, len(doubtful), _DOUBTS_AT_A_TIME):
            page = array("q")
            for message in self._fetch(
                doubtful[start : start + _DOUBTS_AT_A_TIME], _SMALL_BODY_BYTES
            ):
                before = bisect(sure, message.key)
                page.extend(sure[done:before])
                done = before
                is_large = message.headers_only and self._reads_bodies
                if self._matches(message):
                    page.append(message.key)
                if is_large:
                    yield page
                    page = array("q")
            yield page
        yield array("q", sure[done:])

    def _matches(self, message: Message) -> bool:
        selects = self._selects or bool
        if not (self._selects_by_body or selects(message)):
            return False
        is_cut = message.headers_only and self._reads_bodies
        wholes = self._fetch([message.key], MAX_BODY_BYTES) if is_cut else [message]
        return any(
            (not self._selects_by_body or selects(whole)) and contains(whole, self._words)
            for whole in wholes
        )

    def _fetch(self, keys: list[int], max_body: int) -> list[Message]:
        return self._database.read(reading.fetch, self._queue_id, keys, max_body)


def _judge_bodies(
    selects: Selector, heads: list[Any], blobs: list[Any], lengths: NDArray[np.int64]
) -> tuple[Marks, Marks]:
    """Which messages may match a selector that reads bodies, and which of those are in doubt."""
    if BODY in selects.fields:
        return np.ones(len(lengths), np.bool_), np.ones(len(lengths), np.bool_)
    paths = tuple(field for field in selects.fields if field.steps)
    rows = zip(*field_columns.in_bodies(paths, blobs, lengths), strict=True)
    values, verdicts = Values(None, paths), []
    for head, row in zip(heads, rows, strict=True):
        values.message, values.in_body = head, dict(zip(paths, row, strict=True))
        verdicts.append(... if row[0] is ... else selects.condition(values))
    doubtful = np.array([each is ... for each in verdicts], np.bool_)
    return doubtful | np.array([each is True for each in verdicts], np.bool_), doubtful
