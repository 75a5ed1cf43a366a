"""Walks a queue in many short reads, so that a slow reader never holds a snapshot."""

from collections.abc import Iterator
from itertools import islice

from engine.local import reading
from engine.local.database import Database
from engine.local.reading import Filter
from engine.local.schema import ARRIVAL_MASK
from engine.model.message import Message

_FIRST_SPAN = 16
_LONGEST_SPAN = 4096


def matching_keys(database: Database, queue_id: int, where: Filter) -> Iterator[int]:
    """Starts with small steps, since what is sought often lies near the head."""
    after: int | None = where.after
    span = _FIRST_SPAN
    while after is not None:
        keys, after = database.read(reading.scan, queue_id, where, after, span)
        yield from keys
        span = min(span * 4, _LONGEST_SPAN)


def browse(
    database: Database, queue_id: int, where: Filter, offset: int, limit: int, max_body: int
) -> Iterator[Message]:
    """Leaves out what arrives meanwhile, so that it ends even if the caller keeps sending."""
    if limit == 1:
        return islice(_walk(database, queue_id, where, offset, limit, max_body), 1)
    newest = database.read(reading.newest_arrival, queue_id)
    found = _walk(database, queue_id, where, offset, limit, max_body)
    return islice((message for message in found if message.key & ARRIVAL_MASK <= newest), limit)


def _walk(
    database: Database, queue_id: int, where: Filter, offset: int, page_size: int, max_body: int
) -> Iterator[Message]:
    if where.tests:
        keys = islice(matching_keys(database, queue_id, where), offset, None)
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
