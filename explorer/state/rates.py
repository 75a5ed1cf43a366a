"""The recent past of each queue's counts, from which the charts are drawn."""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import QueueInfo, QueueKind

SPAN_SECONDS = 60
PACE_SECONDS = 5  # a rate in a table is the mean of this many whole seconds
WHOLE_NODE = ""

_MOST_POINTS = SPAN_SECONDS + PACE_SECONDS + 2
_Point = tuple[int, int, int, int]  # the second, the depth, and the running totals in and out


@dataclass(frozen=True)
class Series:
    """One value for each second of the span. NaN is before the queue was seen."""

    depth: NDArray[np.float64]
    arrived: NDArray[np.float64]
    departed: NDArray[np.float64]


class Pace(NamedTuple):
    arriving: float = 0.0  # messages a second
    leaving: float = 0.0
    growth: int = 0  # of the depth, over the span


class Rates:
    """Keeps a point only for a second in which something changed, so idle queues cost nothing."""

    def __init__(self, smoothing: int = 1) -> None:
        """A chart's rate is the mean of `smoothing` seconds, for totals that move in steps."""
        self._smoothing = smoothing
        self._points: dict[str, deque[_Point]] = {}
        self._changed: dict[str, int] = {}  # the second, for those that did so within the span

    def note(self, now: float, before: QueueInfo | None, after: QueueInfo | None) -> None:
        second = int(now)
        if after:
            self._put(after.address, (second, after.depth, after.arrived, after.departed))
        elif before:
            self._points.pop(before.address, None)
            self._changed.pop(before.address, None)
        info = after or before
        if info and info.kind is not QueueKind.TOPIC and not info.kind.is_part:
            _, depth, arrived, departed = self._points.get(WHOLE_NODE, [(0, 0, 0, 0)])[-1]
            depth += (after.depth if after else 0) - (before.depth if before else 0)
            if after:
                arrived += after.arrived - (before.arrived if before else 0)
                departed += after.departed - (before.departed if before else 0)
            self._put(WHOLE_NODE, (second, depth, arrived, departed))

    def start(self, now: float) -> None:
        """What is known so far is where counting begins, rather than a burst of traffic."""
        self._points.setdefault(WHOLE_NODE, deque([(0, 0, 0, 0)], maxlen=_MOST_POINTS))
        self._changed.clear()
        for points in self._points.values():
            last = points[-1]
            points.clear()
            points.append((int(now) - 1, *last[1:]))

    def series(self, address: str, now: float) -> Series:
        """Rates end with the last whole second; the depth ends with the present."""
        points = np.array([(-1, np.nan, np.nan, np.nan), *self._points.get(address, ())])
        step = self._smoothing
        seconds = np.arange(int(now) - SPAN_SECONDS - 1 - step, int(now) + 1)
        held = points[np.searchsorted(points[:, 0], seconds, "right").clip(1) - 1]
        rates = (held[step:-1] - held[: -1 - step]).clip(0) / step  # a restart resets the totals
        return Series(held[step + 1 :, 1], rates[:, 2], rates[:, 3])

    def paces(self, now: float) -> dict[str, Pace]:
        """Of the queues that have changed within the span."""
        second = int(now)
        self._changed = {a: at for a, at in self._changed.items() if second - at <= SPAN_SECONDS}
        return {address: _pace(self._points[address], second) for address in self._changed}

    def _put(self, address: str, point: _Point) -> None:
        if address not in self._points:  # a new queue starts from nothing
            self._points[address] = deque([(point[0] - 1, 0, 0, 0)], maxlen=_MOST_POINTS)
        points = self._points[address]
        if points[-1][0] == point[0]:
            points.pop()
        points.append(point)
        self._changed[address] = point[0]


def _pace(points: deque[_Point], second: int) -> Pace:
    def held_at(moment: int) -> _Point:
        return points[max(0, bisect_right(points, moment, key=itemgetter(0)) - 1)]

    last, first = held_at(second - 1), held_at(second - 1 - PACE_SECONDS)
    growth = points[-1][1] - held_at(second - SPAN_SECONDS)[1]
    arriving, leaving = (max(0, last[at] - first[at]) / PACE_SECONDS for at in (2, 3))
    return Pace(arriving, leaving, growth)
