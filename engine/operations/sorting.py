"""Orders messages by one of their fields, and keeps that order while messages come and go."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.api.ahead import map_ahead
from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.bodies.glimpse import glimpse, plain_glimpse
from engine.model.message import Message
from engine.operations.field_values import field_values, keys_at_a_time
from engine.operations.ranks import RankStore, Spans, ranks_of
from engine.operations.reading import messages_at
from engine.query.fields import BODY, Field, Origin

Keys = NDArray[np.int64]
Rows = NDArray[np.intp]

_ID = Field(Origin.HEADER, "id")


class Sort(NamedTuple):
    """What to sort by, and in which direction."""

    field: Field
    descending: bool = False


class Shift(NamedTuple):
    """How the rows have moved: some are gone, and then others came in before these."""

    gone: Rows
    came: Rows

    @classmethod
    def of(cls, gone: Rows, places: Rows) -> "Shift":
        """The shift for new rows whose places are given among the old rows."""
        return cls(gone, places - np.searchsorted(gone, places))

    def apply(self, old: NDArray[Any], new: Any) -> NDArray[Any]:
        """Moves the items of an array that has one for each row, and puts in the `new` ones."""
        kept = np.delete(old, self.gone) if len(self.gone) else old
        return np.insert(kept, self.came, new) if len(self.came) else kept


class Order:
    """The keys of a queue's messages in sorted order.

    Numbers come by value, then texts in any letter case, then missing values. Ties are in queue
    order.
    """

    def __init__(self, queue: Queue, sort: Sort, choice: Choice = AUTOMATIC) -> None:
        self.sort = sort
        self.keys: Keys = np.empty(0, np.int64)
        self.sources: Rows = np.empty(0, np.intp)  # where `arrange` was given each of the keys
        self._spans: Spans = np.empty(0, np.int64)
        self._store = RankStore(sort.descending)
        self._values = partial(_values, queue, sort.field, choice)
        self._step = keys_at_a_time([sort.field])

    def arrange(self, keys: Keys) -> Iterator[float]:
        """Sorts keys that are in queue order. Yields the share done, so the caller can stop."""
        spans = [np.empty(0, np.int64)]
        for some in self._read(keys):
            spans.append(some)
            yield min(1, (len(spans) - 1) * self._step / len(keys))
        unsorted = np.concatenate(spans)
        self.sources = self._store.order(unsorted)
        self.keys, self._spans = keys[self.sources], unsorted[self.sources]

    def change(self, gone: Sequence[int], ready: Sequence[int]) -> Shift:
        """Takes out the keys that are gone, and puts the ready ones in their places.

        Keys that are already gone, or already here, do no harm.
        """
        leaving, coming = np.array(gone, np.int64), np.unique(np.array(ready, np.int64))
        rows = rows_among(self.keys, np.concatenate([leaving, coming]))
        coming = coming[~np.isin(coming, self.keys[rows])]
        gone_rows = rows[np.isin(self.keys[rows], leaving)]
        spans = np.concatenate([np.empty(0, np.int64), *self._read(coming)])
        by = self._store.order(spans)
        coming, spans = coming[by], spans[by]
        places = self._places(coming, spans)
        shift = Shift.of(gone_rows, places)
        self.keys = shift.apply(self.keys, coming)
        self._spans = self._store.keep_only(shift.apply(self._spans, spans))
        return shift

    def _read(self, keys: Keys) -> Iterator[Spans]:
        parts = (keys[at : at + self._step].tolist() for at in range(0, len(keys), self._step))
        for ranks, lengths in map_ahead(lambda some: ranks_of(self._values(some)), parts):
            yield self._store.add(ranks, lengths)

    def _places(self, keys: Keys, spans: Spans) -> Rows:
        """The row at which each new key belongs, by a binary search for all of them at once."""
        places = np.zeros(len(keys), np.intp)
        for power in reversed(range(len(self.keys).bit_length())):
            onward = np.minimum(places + 2**power, len(self.keys))
            compared = onward - 1
            is_behind = self._store.precede(
                self._spans[compared], spans, self.keys[compared] < keys
            )
            places = np.where(is_behind, onward, places)
        return places


def rows_among(keys: Keys, sought: Keys) -> Rows:
    """The rows of `keys`, in any order, that hold one of a few keys. It spares sorting them."""
    is_possible = np.zeros(2**16, np.bool_)
    is_possible[sought.astype(np.uint16)] = True
    rows = np.flatnonzero(is_possible[keys.astype(np.uint16)])
    return rows[np.isin(keys[rows], sought)]


def _values(queue: Queue, field: Field, choice: Choice, keys: list[int]) -> list[Any]:
    if field == BODY:  # by its preview, which binary bodies have too
        found = {each.key: _preview(each, choice) for each in messages_at(queue, keys)}
        return list(map(found.get, keys))
    [values] = field_values(queue, keys, [field], choice)
    if field == _ID:
        return list(map(_counter, values))
    return [each and each[0] for each in values] if ... in field.steps else values


def _counter(id: str | None) -> int | str | None:
    """The part of a message's id that it sorts by: what follows the node's GUID."""
    if id is None:
        return None
    counter = id.rpartition("\\")[2]
    return int(counter) if counter.isdecimal() and len(counter) < 19 else counter


def _preview(message: Message, choice: Choice) -> str:
    return (plain_glimpse(message) if choice == AUTOMATIC else None) or glimpse(message, choice)
