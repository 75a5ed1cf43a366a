"""The figures of a series of pings."""

from statistics import fmean

from msgspec import Struct


class PingReport(Struct, frozen=True):
    """The results of a series of pings.

    `seconds` has one round-trip time for each ping, or None where it was lost.
    """

    seconds: tuple[float | None, ...] = ()

    def plus(self, seconds: float | None) -> "PingReport":
        """A report with one more ping."""
        return PingReport((*self.seconds, seconds))

    @property
    def answered(self) -> list[float]:
        """The times of the pings that were answered."""
        return [seconds for seconds in self.seconds if seconds is not None]

    @property
    def loss(self) -> float:
        """The share of the pings that were lost, from 0 to 1."""
        return self.seconds.count(None) / len(self.seconds) if self.seconds else 0.0

    @property
    def minimum(self) -> float | None:
        """The shortest time, or None if no ping was answered."""
        return min(self.answered, default=None)

    @property
    def mean(self) -> float | None:
        """The mean time, or None if no ping was answered."""
        return fmean(self.answered) if self.answered else None

    @property
    def maximum(self) -> float | None:
        """The longest time, or None if no ping was answered."""
        return max(self.answered, default=None)
