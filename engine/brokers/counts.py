"""The queues of a broker, with counts that are as current as they can cheaply be."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from engine.brokers.driver import Driver, QueueStats
from engine.model.errors import InvalidAddress

_FEW = 16  # so many are asked about one by one, which gives current counts
_MANY = 500  # so many take the broker too long to list twice in a row
_LAG_SECONDS = 12.0  # of a broker's own statistics
_FRESH_SECONDS = 2.0


class QueueCounts:
    """Caches a broker's list of queues, and corrects the counts that are known to lag."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._listed: tuple[float, dict[str, QueueStats]] = (-_FRESH_SECONDS, {})
        self._touched: dict[str, float] = {}

    def touch(self, name: str) -> None:
        """Notes that this connection has changed the queue, which statistics show only later."""
        self._touched[name] = time.monotonic()

    def survey(self) -> dict[str, QueueStats]:
        """Lists the queues afresh, by name."""
        listed = {each.name: each for each in self._driver.queues()}
        now, touched = time.monotonic(), self._touched.copy()
        recent = sorted(touched, key=touched.__getitem__)[-_FEW:]
        stale = [name for name in recent if now - touched[name] < _LAG_SECONDS]
        uncounted = [name for name, stats in listed.items() if "depth" in stats.unknown]
        self._correct(listed, {*stale, *uncounted[:_FEW]})
        self._listed = time.monotonic(), listed
        return listed

    def recent(self, seconds: float = _FRESH_SECONDS) -> dict[str, QueueStats]:
        """The last list, or a new one if that is too old or this connection has made a change."""
        at, listed = self._listed
        is_fresh = time.monotonic() - at < seconds
        is_untouched = at > max(self._touched.copy().values(), default=0)
        return listed if is_fresh and is_untouched else self.survey()

    def all(self) -> list[QueueStats]:
        """Every queue, sorted by name. If there are few, their counts are current."""
        listed = dict(self.recent() if len(self._listed[1]) > _MANY else self.survey())
        if len(listed) <= _FEW:
            self._correct(listed, list(listed))
        return sorted(listed.values(), key=lambda each: each.name)

    def some(self, names: Collection[str]) -> list[QueueStats]:
        """The named queues that exist. If there are few, their counts are current."""
        found = map(self.recent().get if len(names) > _FEW else self._one, names)
        return list(filter(None, found))

    def _one(self, name: str) -> QueueStats | None:
        with suppress(InvalidAddress):
            return self._driver.queue(name)
        return None

    def _correct(self, listed: dict[str, QueueStats], names: Iterable[str]) -> None:
        for name in names:
            with suppress(InvalidAddress):  # it can be listed, but not addressed
                if stats := self._driver.queue(name):
                    listed[name] = stats
                else:
                    listed.pop(name, None)
