"""Reads fields of many messages, on any kind of node."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.operations.reading import messages_at
from engine.query.fields import Field, Origin
from engine.query.values import values_of

_AS_STORED = ("@id", "@label", "@size", "@priority", "@sent_at", "@arrived_at", "@reason", "@type")


def field_values(
    queue: Queue, keys: Sequence[int], fields: Sequence[Field], choice: Choice = AUTOMATIC
) -> list[list[Any]]:
    """For each field, its value in each key's message. None where it is missing or gone.

    Ask for `keys_at_a_time` keys in one call, and run the calls through `map_ahead`.
    """
    if all(field.origin is Origin.PROPERTY for field in fields):
        held = queue.header_values(keys, "properties")
        return [[each.get(field.name) if each else None for each in held] for field in fields]
    if all(str(field) in _AS_STORED for field in fields):
        return [queue.header_values(keys, field.name) for field in fields]
    bodies = any(field.reads_body for field in fields)
    rows = {each.key: values_of(each, fields, choice) for each in messages_at(queue, keys, bodies)}
    found = [rows.get(key) for key in keys]
    return [[row[at] if row else None for row in found] for at in range(len(fields))]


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
    return 250 if any(field.reads_body for field in fields) else 2000
