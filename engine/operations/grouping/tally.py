"""Notes the time of each message, and a code for the group that it is in.

A code is a 64-bit hash of the values, so a million long values take no more room than short ones.
Codes hold only within one process.
"""

import time
from array import array
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.api.ahead import map_ahead
from engine.api.queue import Queue
from engine.model.limits import ARRIVAL_MASK
from engine.operations.field_values import keys_at_a_time
from engine.operations.filters import Filter, search
from engine.operations.grouping.fields import Grouping, suggest
from engine.operations.grouping.timeline import Times
from engine.operations.sorting import Keys, Rows
from engine.query.fields import Field

Codes = NDArray[np.int64]

_STEP_SECONDS, _MOST_STEP = 0.03, 4000  # steps grow up to these, where messages are quick to read
_MIXER = 0x2545F4914F6CDD1D  # any large odd number


class Tally(NamedTuple):
    """The keys of messages in queue order, with the time and the codes of each."""

    grouping: Grouping
    keys: Keys
    times: Times
    codes: Codes  # a row for each level

    def members(self, codes: Sequence[int]) -> NDArray[np.bool_]:
        """For each message, whether it is in one of these groups, of whichever level."""
        marks, ascending = np.zeros(len(self.keys), np.bool_), np.sort(np.array(codes, np.int64))
        for level in self.codes:
            marks |= places_in(ascending, level) >= 0
        return marks

    def part(self, places: Rows | slice) -> "Tally":
        """The tally of only the messages at these places."""
        return Tally(self.grouping, self.keys[places], self.times[places], self.codes[:, places])

    def without(self, keys: Sequence[int]) -> "Tally":
        """The same but for these messages, so that they are read again."""
        rows = places_in(self.keys, np.array(keys, np.int64))
        return self.part(np.delete(np.arange(len(self.keys)), rows[rows >= 0]))


def count(
    queue: Queue, grouping: Grouping, keys: Keys, known: Tally | None = None
) -> Iterator[Tally]:
    """Tallies keys that are in queue order. It reads only the messages that `known` lacks.

    Yields ever longer tallies of the first keys, so the caller can stop. The last has them all.
    """
    codes = np.empty((len(grouping.fields), len(keys)), np.int64)
    tally = Tally(grouping, keys, np.empty(len(keys)), codes)
    for end in _fill(queue, tally, _copy_known(known, tally)):
        yield tally.part(slice(end))
    yield tally


def count_matches(queue: Queue, fields: tuple[Field, ...], wanted: Filter) -> Iterator[Tally]:
    """Tallies the messages that match a filter, with the time that suits the first of them.

    It yields as `count` does, and looks at a broker's queue only once.
    """
    pages = filter(None, search(queue, wanted))
    found = array("q", next(pages, ()))
    grouping = suggest(queue, found)._replace(fields=fields)
    *_, first = count(queue, grouping, np.array(found, np.int64))
    for page in pages:
        yield first  # so that the first groups need not wait for the search
        found += page
    yield from count(queue, grouping, np.frombuffer(found, np.int64), first)


def places_in(ascending: NDArray[np.int64], sought: NDArray[np.int64]) -> Rows:
    """Where each of the sought numbers is among the ascending ones, or -1."""
    if not len(ascending):
        return np.full(len(sought), -1, np.intp)
    places = np.searchsorted(ascending, sought)
    places[ascending.take(places, mode="clip") != sought] = -1
    return places


def _copy_known(known: Tally | None, tally: Tally) -> Rows:
    """Copies what is known into a new tally, and returns the places that are left to read."""
    if known is None or not len(known.keys):
        return np.arange(len(tally.keys))
    sources = places_in(known.keys, tally.keys)
    for old, new in zip((known.times, *known.codes), (tally.times, *tally.codes), strict=True):
        old.take(sources, out=new, mode="clip")
    return np.flatnonzero(sources < 0)


def _fill(queue: Queue, tally: Tally, unread: Rows) -> Iterator[int]:
    """Reads the messages at these places. Between steps, yields how far the tally is filled."""

    def read(places: Rows) -> None:
        keys = tally.keys[places].tolist()
        columns, tally.times[places] = tally.grouping.values_and_times(queue, keys)
        codes = np.zeros(len(keys), np.int64)
        for level, values in enumerate(columns):
            # `repr` tells "1", 1, 1.0 and True apart.
            own = np.fromiter(map(hash, map(repr, values)), np.int64, len(keys))
            tally.codes[level, places] = codes = codes * _MIXER + own

    step = keys_at_a_time(tally.grouping.fields)
    first, later, began = unread[:step], unread[step:], time.thread_time()
    if len(first):
        read(first)
    if not len(later):
        return
    quicker = _STEP_SECONDS / max(time.thread_time() - began, 0.001)
    step = max(step, min(int(step * quicker), _MOST_STEP))
    yield int(later[0])
    # They are read as they lie in a file, rather than in a pass for each priority.
    later = later[np.argsort(tally.keys[later] & ARRIVAL_MASK, kind="stable")]
    steps = [later[at : at + step] for at in range(0, len(later), step)]
    first_unread = np.minimum.accumulate([each.min() for each in steps[:0:-1]])[::-1]
    for _, end in zip_longest(map_ahead(read, steps), first_unread):
        if end is not None:
            yield int(end)
