"""The groups in a tally, largest first, and what there is to say of each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.api.queue import Queue
from engine.operations.field_values import keys_at_a_time
from engine.operations.grouping.tally import Codes, Tally, places_in
from engine.operations.grouping.timeline import Counts, Timeline, Times
from engine.operations.sorting import Rows

Values = tuple[Any, ...]  # one for each level, and None where the field is missing

_PLACE_BITS = 32
_MESSAGES_AT_A_TIME = 100_000
_GROUPS_AT_A_TIME = 20_000


class Group(NamedTuple):
    """The messages that have the same value in the first field, or the same in both."""

    code: int
    values: Values
    size: int
    first: float | None  # among the times that are known
    last: float | None
    bars: Sequence[int]  # how many lie in each bar of a timeline


class Ranking:
    """The groups at one level of a tally: the largest first, and equal ones in queue order.

    It holds one number for each, and makes a `Group` only for those that are asked for.
    """

    def __init__(self, queue: Queue, tally: Tally, level: int) -> None:
        self._queue = queue
        self._grouping = tally.grouping._replace(fields=tally.grouping.fields[: level + 1])
        self._tally = tally
        self._codes: Codes = tally.codes[level]
        self._entries = _entries(self._codes)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Group]:
        for start in range(0, len(self), _GROUPS_AT_A_TIME):
            yield from self.groups(slice(start, start + _GROUPS_AT_A_TIME))

    def groups(
        self,
        ranks: Rows | slice,
        timeline: Timeline | None = None,
        known: Mapping[int, Values] | None = None,
    ) -> list[Group]:
        """The groups of these ranks. `known` has values by code, which need not be read again."""
        entries = self._entries[ranks]
        leaders, sizes = _leaders(entries), -(entries >> _PLACE_BITS)
        codes = self._codes[leaders]
        first, last, bars = self._times(codes, timeline)
        values = self._values(codes.tolist(), self._tally.keys[leaders].tolist(), known or {})
        columns = (codes.tolist(), values, sizes.tolist(), _listed(first), _listed(last))
        return list(map(Group, *columns, bars.tolist()))

    def within(self, parents: Sequence[Group]) -> list[Rows]:
        """For each of these groups of the first level, the ranks of the groups inside it."""
        above = self._tally.codes[0][_leaders(self._entries)]
        ranks = np.argsort(above, kind="stable")
        codes = np.array([each.code for each in parents], np.int64)
        starts = np.searchsorted(above, codes, "left", ranks)
        stops = np.searchsorted(above, codes, "right", ranks)
        return [ranks[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def _values(
        self, codes: list[int], keys: list[int], known: Mapping[int, Values]
    ) -> list[Values]:
        unread = [key for code, key in zip(codes, keys, strict=True) if code not in known]
        read = self._read(unread)
        return [known[code] if code in known else next(read) for code in codes]

    def _read(self, keys: list[int]) -> Iterator[Values]:
        step = keys_at_a_time(self._grouping.fields)
        for start in range(0, len(keys), step):
            columns = self._grouping.values(self._queue, keys[start : start + step])
            yield from zip(*columns, strict=True)

    def _times(self, codes: Codes, timeline: Timeline | None) -> tuple[Times, Times, Counts]:
        first, last = np.full(len(codes), np.inf), np.full(len(codes), -np.inf)
        bars = np.zeros((len(codes), timeline.bars if timeline else 0), np.intp)
        order = np.argsort(codes)
        ascending = codes[order]
        for start in range(0, len(self._codes), _MESSAGES_AT_A_TIME):
            part = slice(start, start + _MESSAGES_AT_A_TIME)
            places, times = places_in(ascending, self._codes[part]), self._tally.times[part]
            counts = (places >= 0) & ~np.isnan(times)
            rows, times = order[places[counts]], times[counts]
            np.minimum.at(first, rows, times)
            np.maximum.at(last, rows, times)
            if timeline:
                np.add.at(bars.reshape(-1), rows * timeline.bars + timeline.bars_of(times), 1)
        return first, last, bars


def _entries(codes: Codes) -> NDArray[np.int64]:
    """For each group, minus its size above the place of its first message, which is its leader.

    As plain numbers they sort into the ranking, quickly and in little room.
    """
    if not len(codes):
        return np.empty(0, np.int64)
    order = np.argsort(codes)
    starts = np.flatnonzero(_differs_from_last(codes[order]))
    entries = np.minimum.reduceat(order, starts).astype(np.int64, copy=False)
    del order
    entries -= np.diff(starts, append=len(codes)) << _PLACE_BITS
    entries.sort()
    return entries


def _differs_from_last(codes: Codes) -> NDArray[np.bool_]:
    return np.concatenate([[True], codes[1:] != codes[:-1]])


def _leaders(entries: NDArray[np.int64]) -> Rows:
    leaders: Rows = entries & (2**_PLACE_BITS - 1)
    return leaders


def _listed(times: Times) -> list[float | None]:
    return [each if math.isfinite(each) else None for each in times.tolist()]
