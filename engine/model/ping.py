"""The figures of a series of pings."""

from statistics import fmean

from msgspec import Struct


class PingReport(Struct, frozen=True):
    """`seconds` has one round-trip time for each ping, or None where it was lost."""

    seconds: tuple[float | None, ...] = ()

    def plus(self, seconds: float | None) -> "PingReport":
        return PingReport((*self.seconds, seconds))

    @property
    def answered(self) -> list[float]:
        return [seconds for seconds in self.seconds if seconds is not None]

    @property
    def loss(self) -> float:
        """From 0 to 1."""
        return self.seconds.count(None) / len(self.seconds) if self.seconds else 0.0

    @property
    def minimum(self) -> float | None:
        return min(self.answered, default=None)

    @property
    def mean(self) -> float | None:
        return fmean(self.answered) if self.answered else None

    @property
    def maximum(self) -> float | None:
        return max(self.answered, default=None)
