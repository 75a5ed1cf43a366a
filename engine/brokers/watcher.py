"""Events of a broker: what this connection did, what polling finds, and what a tap copies."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from engine.api.deadline import Deadline
from engine.api.watcher import Watcher
from engine.brokers.driver import Copy, QueueStats, RawMessage, Tap
from engine.model.errors import ConnectionLost
from engine.model.events import Arrived, BlindSpots, Change, Event, Missed, QueueChanged, Unrouted
from engine.model.message import Message

PERIOD_SECONDS = 1.0
_REST_FACTOR = 5  # a broker that is slow to answer is asked less often
_MOST_POSTED = 10_000
_READ_SECONDS = 0.1  # at a time, so that closing need not wait longer


class BrokerWatcher(Watcher):
    """A `Watcher` of one queue or all, which calls `survey` about once a second."""

    def __init__(self, survey: Callable[[], dict[str, QueueStats]], queue: str | None) -> None:
        self._survey = survey
        self._queue = queue
        self._posted: list[Event] = []
        self._woken = threading.Condition()
        self._is_closed = False
        self._took = 0.0
        self._known = self._ask()

    def post(self, queue: str, event: Event) -> None:
        """Adds an event that this connection has caused, if it concerns this watcher."""
        with self._woken:
            if self._queue in (None, queue) and self._posted[-1:] != [event]:
                self._posted = [*self._posted[-_MOST_POSTED:], event]
                self._woken.notify_all()

    def poll(self, timeout: float | None = 0) -> list[Event]:
        deadline = Deadline(timeout)
        while True:
            with self._woken:
                wait = min(deadline.remaining, self._due - time.monotonic())
                self._woken.wait_for(lambda: self._posted or self._is_closed, max(0, wait))
                events, self._posted = self._posted, []
            if self._is_closed:
                return []
            if time.monotonic() >= self._due:
                before, self._known = self._known, self._ask()
                events += _differences(before, self._known)
            if events or not deadline.remaining:
                return events

    def close(self) -> None:
        with self._woken:
            self._is_closed = True
            self._woken.notify_all()

    def _ask(self) -> dict[str, QueueStats]:
        start = time.monotonic()
        known = self._survey()
        now = time.monotonic()
        # One slow answer is a stall, after which fresh counts are most wanted.
        self._due = now + max(PERIOD_SECONDS, _REST_FACTOR * min(now - start, self._took))
        self._took = now - start
        return known


class TapWatcher(BrokerWatcher):
    """A watcher of one address, or of all, that also reports the arrivals which a tap copies."""

    def __init__(
        self,
        survey: Callable[[], dict[str, QueueStats]],
        address: str,
        open_tap: Callable[[str], Tap],
        convert: Callable[[RawMessage], Message],
    ) -> None:
        super().__init__(survey, address or None)
        self._address = address
        self._convert = convert
        self._told: tuple[str, ...] = ()  # the blind spots last reported
        self._reading = threading.Lock()
        self._tap = open_tap(address)

    def poll(self, timeout: float | None = 0) -> list[Event]:
        deadline = Deadline(timeout)
        while True:
            events = self._changes()
            with self._reading:
                if self._is_closed:
                    return []
                if (reasons := self._tap.blind_spots) != self._told:
                    self._told = reasons
                    events.append(BlindSpots(self._address, reasons))
                if not events:  # which go first, since reading raises once the tap has ended
                    copies = self._tap.read(min(deadline.remaining, _READ_SECONDS))
                    events = list(map(self._event, copies))
            if events or not deadline.remaining:
                return events

    def close(self) -> None:
        super().close()
        with self._reading:
            self._tap.close()

    def _changes(self) -> list[Event]:
        with suppress(ConnectionLost):  # the tap outlasts a break, and reports it
            return super().poll()
        self._due = time.monotonic() + PERIOD_SECONDS
        return []

    def _event(self, copy: Copy | Missed) -> Event:
        if isinstance(copy, Missed):
            return copy
        kind = Arrived if copy.is_routed else Unrouted
        return kind(copy.address or self._address, self._convert(copy.raw))


def _differences(before: dict[str, QueueStats], after: dict[str, QueueStats]) -> Iterator[Event]:
    gone: Iterable[str] = before.keys() - after.keys()
    yield from (QueueChanged(name, Change.DELETED) for name in gone)
    for name, stats in after.items():
        if stats != before.get(name):
            yield QueueChanged(name, Change.USED if name in before else Change.CREATED)
