"""The recent past of each queue's counts, from which the charts are drawn."""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from math import inf, nan
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import QueueInfo, QueueKind

SPAN_SECONDS = 60
PACE_SECONDS = 5  # a rate in a table is the mean of this many whole seconds
WHOLE_NODE = ""

_JITTER_SECONDS = 1  # by which polling can see a step early or late
_MOST_POINTS = SPAN_SECONDS + PACE_SECONDS + 2 * _JITTER_SECONDS + 2
_COUNTS = ("depth", "arrived", "departed")  # the last two are running totals
# The second, the counts, and the beat: the second from which its totals count. NaN is unknown.
_Point = tuple[float, ...]
_TOTALS, _BEAT = slice(2, 4), 4


@dataclass(frozen=True)
class Series:
    """One value for each second of the span. NaN is unknown."""

    depth: NDArray[np.float64]
    arrived: NDArray[np.float64]
    departed: NDArray[np.float64]


class Pace(NamedTuple):
    """How fast a queue moves. NaN is unknown."""

    arriving: float = 0.0  # messages a second
    leaving: float = 0.0
    growth: float = 0  # of the depth, over the span


class Rates:
    """The last minute of each queue's counts, and of the whole node's.

    Keeps a point only for a second in which something changed, so idle queues cost nothing.
    """

    def __init__(self, smoothing: int = 1) -> None:
        """A chart's rate is the mean of `smoothing` seconds, for totals that move in steps."""
        self._smoothing = smoothing
        self._points: dict[str, deque[_Point]] = {}
        self._changed: dict[str, float] = {}  # the second, for those that did so within the span
        self._sums = [0, 0, 0]  # of the whole node's counts
        self._unknown: list[set[str]] = [set(), set(), set()]  # the queues that each sum lacks
        self._gaps: deque[tuple[int, float]] = deque(maxlen=_MOST_POINTS)  # from, and until

    def note(self, now: float, before: QueueInfo | None, after: QueueInfo | None) -> None:
        """Records a change of a queue's counts. None is a queue that is new, or is gone."""
        second = int(now)
        if after:
            counts = (nan if name in after.unknown else getattr(after, name) for name in _COUNTS)
            self._put(after.address, (second, *counts))
        elif before:
            self._points.pop(before.address, None)
            self._changed.pop(before.address, None)
        info = after or before
        if not info or info.kind is QueueKind.TOPIC or info.kind.is_part:
            return
        for at, name in enumerate(_COUNTS):
            if after or name == "depth":  # what passed through a deleted queue still passed
                self._sums[at] += getattr(after, name, 0) - getattr(before, name, 0)
            if after and name in after.unknown:
                self._unknown[at].add(info.address)
            else:
                self._unknown[at].discard(info.address)
        sums = zip(self._sums, self._unknown, strict=True)
        self._put(WHOLE_NODE, (second, *(nan if lacking else total for total, lacking in sums)))

    def lose(self, heard_at: float) -> None:
        """Starts a gap: nothing is known after that moment, until `regain`."""
        self._gaps.append((int(heard_at) + 1, inf))

    def regain(self, now: float) -> None:
        """Ends the gap.

        It lasts at least a second, so what happened in it counts toward no rate.
        """
        start, _ = self._gaps.pop()
        self._gaps.append((min(start, int(now) - 1), int(now)))

    def start(self, now: float) -> None:
        """Starts counting from what is known so far, so that it is not taken for traffic."""
        self._points.setdefault(WHOLE_NODE, deque([self._first(0)], maxlen=_MOST_POINTS))
        self._changed.clear()
        for points in self._points.values():
            last = points[-1]
            points.clear()
            points.append(self._first(int(now) - 1, last[1:_BEAT]))

    def series(self, address: str, now: float) -> Series:
        """The lines of a queue's charts.

        Rates end with the last whole second, the depth with now.
        """
        points = np.array([(-1, nan, nan, nan, -inf), *self._points.get(address, ())])
        step = self._smoothing
        seconds = np.arange(int(now) - SPAN_SECONDS - 1 - step, int(now) + 1)
        held = points[np.searchsorted(points[:, 0], seconds, "right").clip(1) - 1]
        booked = points[np.searchsorted(points[:, _BEAT], seconds, "right") - 1, _TOTALS]
        for start, end in self._gaps:
            held[(start <= seconds) & (seconds < end)] = nan
        totals = np.where(np.isnan(held[:, _TOTALS]), nan, booked)
        rates = (totals[step:-1] - totals[: -1 - step]).clip(0) / step  # a restart resets them
        return Series(held[step + 1 :, 1], rates[:, 0], rates[:, 1])

    def paces(self, now: float) -> dict[str, Pace]:
        """The pace of each queue that has changed within the span, by address."""
        second = int(now)
        self._changed = {a: at for a, at in self._changed.items() if second - at <= SPAN_SECONDS}
        return {address: self._pace(address, second) for address in self._changed}

    def _pace(self, address: str, second: int) -> Pace:
        points = self._points[address]

        def held_at(moment: int, by: int) -> _Point:
            if any(start <= moment < end for start, end in self._gaps):
                return (moment, nan, nan, nan)
            return points[max(0, bisect_right(points, moment, key=itemgetter(by)) - 1)]

        last, first = held_at(second - 1, _BEAT), held_at(second - 1 - PACE_SECONDS, _BEAT)
        growth = points[-1][1] - held_at(second - SPAN_SECONDS, 0)[1]
        # In this order, `max` keeps a NaN.
        arriving, leaving = (max(last[at] - first[at], 0) / PACE_SECONDS for at in (2, 3))
        return Pace(arriving, leaving, growth)

    def _put(self, address: str, point: _Point) -> None:
        if address not in self._points:  # a new queue starts from nothing
            self._points[address] = deque([self._first(point[0] - 1)], maxlen=_MOST_POINTS)
        points = self._points[address]
        if points[-1][0] == point[0]:
            points.pop()
        points.append((*point, self._beat(points[-1], point) if points else point[0]))
        self._changed[address] = point[0]

    def _first(self, second: float, counts: tuple[float, ...] = (0, 0, 0)) -> _Point:
        return (second, *counts, second - self._smoothing)  # a beat that no step keeps time with

    def _beat(self, last: _Point, point: _Point) -> float:
        """The second from which a new point's totals count.

        RabbitMQ's totals move every five seconds, but we see that after four to six. Booked as
        seen, a mean over five seconds would have now no step and now two. So each step waits a
        moment, and one that is nearly on the beat is booked on it.
        """
        second, due = point[0], last[_BEAT] + self._smoothing
        if point[_TOTALS] == last[_TOTALS]:
            return last[_BEAT]
        if self._smoothing == 1 or (self._gaps and self._gaps[-1][1] == inf):
            return max(second, last[_BEAT])
        if abs(due - second - _JITTER_SECONDS) <= _JITTER_SECONDS:
            return due
        return max(second + _JITTER_SECONDS, last[_BEAT])
