"""Reads fields of many messages, on any kind of node."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import repeat
from typing import Any

from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.operations.reading import messages_at
from engine.query.fields import Field
from engine.query.values import values_of


def field_values(
    queue: Queue, keys: Sequence[int], fields: Sequence[Field], choice: Choice = AUTOMATIC
) -> list[list[Any]]:
    """For each field, its value in each key's message. None where it is missing or gone.

    Ask for `keys_at_a_time` keys in one call, and run the calls through `map_ahead`.
    """
    bodies = any(field.reads_body for field in fields)
    if bodies and choice != AUTOMATIC:  # of which the queue knows nothing
        columns: list[list[Any]] = [[...] * len(keys) for _ in fields]
    else:
        columns = queue.quick_values(keys, fields)
    unread = {row for column in columns if ... in column for row in _rows_left(column)}
    messages = messages_at(queue, [keys[row] for row in sorted(unread)], bodies)
    found = {each.key: values_of(each, fields, choice) for each in messages}
    for row in unread:
        for column, value in zip(columns, found.get(keys[row]) or repeat(None), strict=False):
            column[row] = value
    return columns


def _rows_left(column: list[Any]) -> list[int]:
    return [row for row, value in enumerate(column) if value is ...]


def field_rows(
    queue: Queue, keys: Sequence[int], fields: Sequence[Field], choice: Choice = AUTOMATIC
) -> Iterator[list[Any]]:
    """A row of values for each of the messages that is still there, as a table shows them.

    A header's time is a `datetime` in UTC. `field_text` gives the text of a value.
    """
    is_time = [field.is_time for field in fields]
    for message in messages_at(queue, keys, any(field.reads_body for field in fields)):
        values = zip(values_of(message, fields, choice), is_time, strict=True)
        yield [_moment(value) if timed else value for value, timed in values]


def _moment(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def keys_at_a_time(fields: Sequence[Field]) -> int:
    """How many messages to ask `field_values` for, so that the caller can soon stop."""
    return 500 if any(field.reads_body for field in fields) else 4000
