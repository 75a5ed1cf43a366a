"""Browsing by words and times, and in any order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import click
import numpy as np

from engine import Message, Queue
from engine.operations.filters import Filter, search
from engine.operations.sorting import Order, Sort
from engine.query.fields import Field, Origin
from engine.query.selectors import compile_selector
from engine.query.selectors.writing import all_of, selector_for
from engine.query.words import split_words
from explorer.text.times import parse_period

_KEYS_AT_A_TIME = 100
_SMALL_BODY_BYTES = 2**20  # longer ones are read one at a time


def find(
    queue: Queue,
    words: str | None,
    since: str | None,
    until: str | None,
    sort: Field | None,
    descending: bool,
    *,
    max_body: int | None,
    selector: str | None,
    **headers: str | None,
) -> Iterator[Message]:
    """The messages that have the words, arrived in the period, and match the other options."""
    if words is not None and not split_words(words):
        raise click.UsageError("--words is empty. Is a variable not set?")
    compile_selector(selector)  # alone, so that an error's position is right
    conditions = [
        selector_for(Field(Origin.HEADER, name), value)
        for name, value in headers.items()
        if value is not None
    ]
    wanted = Filter(
        all_of([selector or "", *conditions]),
        split_words(words or ""),
        None if since is None else parse_period(since)[0],
        None if until is None else parse_period(until)[1],
    )
    step = 1 if max_body is None or max_body > _SMALL_BODY_BYTES else _KEYS_AT_A_TIME
    pages: Iterable[Sequence[int]] = search(queue, wanted)
    if sort:
        pages = [_sorted(queue, pages, Sort(sort, descending))]
    return (
        message
        for keys in pages
        for start in range(0, len(keys), step)
        for message in queue.fetch(keys[start : start + step], max_body=max_body)
    )


def _sorted(queue: Queue, pages: Iterable[Sequence[int]], sort: Sort) -> list[int]:
    order = Order(queue, sort)
    for _ in order.arrange(np.fromiter(chain.from_iterable(pages), np.int64)):
        pass
    return list(order.keys.tolist())
