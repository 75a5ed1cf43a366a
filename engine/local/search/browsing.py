"""Walks a queue in many short reads, so that a slow reader never holds a snapshot."""

from array import array
from collections.abc import Iterator
from itertools import chain, islice, repeat

from engine.local.jobs import reading
from engine.local.jobs.reading import Filter
from engine.local.runtime.database import Database
from engine.model.limits import ARRIVAL_MASK
from engine.model.message import Message

_FIRST_KEY_PAGE_ROWS = 1000  # so that a list can show its first rows at once
_KEY_PAGE_ROWS = 50_000


def spans() -> Iterator[int]:
    """How many messages each read looks at: few at first, as what is sought is often near."""
    return chain((4, 16, 64, 256, 1024), repeat(4096))


def all_keys(database: Database, queue_id: int) -> Iterator["array[int]"]:
    """The keys of a queue's ready messages, in order, a page at a time."""
    after: int | None = 0
    lengths = chain([_FIRST_KEY_PAGE_ROWS], repeat(_KEY_PAGE_ROWS))
    while after is not None:
        keys, after = database.read(reading.scan, queue_id, Filter(), after, next(lengths))
        yield array("q", keys)


def _matching_keys(database: Database, queue_id: int, where: Filter) -> Iterator[int]:
    after: int | None = where.after
    lengths = spans()
    while after is not None:
        keys, after = database.read(reading.scan, queue_id, where, after, next(lengths))
        yield from keys


def browse(
    database: Database, queue_id: int, where: Filter, offset: int, limit: int, max_body: int
) -> Iterator[Message]:
    """The ready messages that match, in order.

    It leaves out what arrives meanwhile, so that it ends even if the caller keeps sending.
    """
    newest = database.read(reading.newest_arrival, queue_id)
    found = _walk(database, queue_id, where, offset, limit, max_body)
    return islice((message for message in found if message.key & ARRIVAL_MASK <= newest), limit)


def _walk(
    database: Database, queue_id: int, where: Filter, offset: int, page_size: int, max_body: int
) -> Iterator[Message]:
    if where.test:
        keys = islice(_matching_keys(database, queue_id, where), offset, None)
        while some := list(islice(keys, min(page_size, 100))):
            while page := database.read(reading.chosen, queue_id, some, max_body):
                yield from page
                some = some[some.index(page[-1].key) + 1 :]
        return
    after: int | None = where.after
    if offset:
        after = database.read(reading.key_at, queue_id, where.after, offset - 1)
    while after is not None:
        page = database.read(reading.page, queue_id, after, where.through, page_size, max_body)
        yield from page
        after = page[-1].key if page else None
