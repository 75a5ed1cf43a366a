"""Divides a stretch of time into bars of a round length, and counts the times in each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]  # in seconds since 1970, with NaN for unknown
Counts = NDArray[np.intp]

_SECOND, _MINUTE, _HOUR, _DAY = 1000, 60_000, 3_600_000, 86_400_000
_ROUND_LENGTHS = (
    [1, 2, 5, 10, 20, 50, 100, 200, 500]
    + [unit * each for unit in (_SECOND, _MINUTE) for each in (1, 2, 5, 10, 15, 30)]
    + [_HOUR * each for each in (1, 2, 3, 6, 12)]
    + [_DAY * 2**power for power in range(20)]
)


class Timeline(NamedTuple):
    """Bars of equal length, side by side. Each has its first moment, but not its last."""

    start_ms: int
    step_ms: int
    bars: int

    @staticmethod
    def over(times: Times, most_bars: int, zone_seconds: int = 0) -> "Timeline | None":
        """The finest one that holds the times, or None if none is known.

        Its bars begin at round times in the zone that is `zone_seconds` ahead of UTC.
        """
        first, last = (each.reduce(times, initial=np.nan) for each in (np.fmin, np.fmax))
        if math.isnan(first):
            return None
        first, last = (_millisecond(float(each)) for each in (first, last))
        step = next(each for each in _ROUND_LENGTHS if (last - first) / each < most_bars - 1)
        start = first - (first + zone_seconds * _SECOND) % step
        return Timeline(start, step, (last - start) // step + 1)

    def edge(self, bar: int) -> float:
        """When a bar begins, which is when the one before it ends."""
        return (self.start_ms + bar * self.step_ms) / _SECOND

    def coarser(self, most_bars: int) -> "Timeline":
        """The same stretch, with neighbours joined so that there are at most so many bars."""
        joined = math.ceil(self.bars / most_bars)
        return Timeline(self.start_ms, self.step_ms * joined, math.ceil(self.bars / joined))

    def bars_of(self, known: Times) -> Counts:
        """The bar that each of these times lies in."""
        return np.searchsorted(list(map(self.edge, range(1, self.bars))), known, side="right")

    def counts(self, times: Times) -> Counts:
        """How many of the times lie in each bar. Those that are unknown lie in none."""
        return np.bincount(self.bars_of(times[~np.isnan(times)]), minlength=self.bars)


def _millisecond(seconds: float) -> int:
    """The one that a time lies in. Plain rounding down would miss those on its very edge."""
    nearest = round(seconds * _SECOND)
    return nearest if nearest / _SECOND <= seconds else nearest - 1
