"""Browsing by words and times."""

from collections.abc import Iterator

import click

from engine import Message, Queue
from engine.operations.filters import Filter, search
from engine.query.fields import Field, Origin, typed_value
from engine.query.words import split_words
from explorer.text.times import parse_period

_KEYS_AT_A_TIME = 100


def find(
    queue: Queue,
    words: str | None,
    since: str | None,
    until: str | None,
    *,
    max_body: int | None,
    selector: str | None,
    **headers: str | None,
) -> Iterator[Message]:
    """The messages that have the words, arrived in the period, and match the other options."""
    if words is not None and not split_words(words):
        raise click.UsageError("--words is empty. Is a variable not set?")
    wanted = Filter(
        selector or "",
        tuple(
            (Field(Origin.HEADER, name), typed_value(value))
            for name, value in headers.items()
            if value is not None
        ),
        split_words(words or ""),
        None if since is None else parse_period(since)[0],
        None if until is None else parse_period(until)[1],
    )
    step = 1 if max_body is None else _KEYS_AT_A_TIME  # whole bodies may be huge
    return (
        message
        for keys in search(queue, wanted)
        for start in range(0, len(keys), step)
        for message in queue.fetch(keys[start : start + step], max_body=max_body)
    )
