"""Which matching messages wait in a queue, kept current from its events."""

import heapq
import math
import threading
import time
from collections.abc import Iterable

from engine.api.queue import Queue
from engine.model.events import (
    Arrived,
    Change,
    Departed,
    Departure,
    Event,
    Missed,
    QueueChanged,
    Returned,
)
from engine.model.message import Message
from engine.operations.reading import messages_at
from engine.query.selectors import compile_selector
from engine.service.triggers.model import Trigger

SPARE_KEYS = 10_000  # beyond the threshold; the rest are read when these have gone


class WaitingMessages:
    """The keys of the waiting messages that match a trigger.

    Only `set_aside` may be called from another thread.
    """

    def __init__(self, queue: Queue, trigger: Trigger) -> None:
        self._queue = queue
        self._trigger = trigger
        self._matches = compile_selector(trigger.selector)
        self._keys: set[int] = set()
        self._horizon: float = 0  # the key up to which all that match are known
        self._mutex = threading.Lock()
        self._aside: set[int] = set()
        self._due: list[tuple[float, int]] = []
        self._top_up()

    @property
    def reached(self) -> bool:
        """Whether there are enough for the trigger to fire."""
        return len(self._keys) >= self._trigger.threshold

    def note(self, event: Event) -> None:
        """Takes in one of the queue's events."""
        match event:
            case Arrived():
                self._admit([event.message])
            case Returned():
                bodies = bool(self._matches and self._matches.reads_body)
                self._admit(messages_at(self._queue, event.keys, bodies))
            case Departed(cause=Departure.LOCKED):
                # To an onlooker it is still there, or each rollback would make a first arrival.
                if self._trigger.takes:
                    self._keys.difference_update(event.keys)
            case Departed():
                self._keys.difference_update(event.keys)
                self._aside.difference_update(event.keys)
            case QueueChanged(change=Change.PURGED):
                self._keys, self._aside, self._horizon = set(), set(), math.inf
            case Missed() | QueueChanged(change=Change.REFILLED):
                self._keys, self._horizon = set(), 0
        self._top_up()

    def pop(self, count: int) -> list[int]:
        """Returns the first few keys in queue order, and forgets them."""
        while True:
            self._top_up()
            keys = heapq.nsmallest(count, self._keys)
            self._keys.difference_update(keys)
            if (free := [key for key in keys if key not in self._aside]) or not keys:
                return free

    def set_aside(self, key: int, seconds: float) -> None:
        """Leaves out a message that could not be dealt with, so that the others get their turn."""
        with self._mutex:
            self._aside.add(key)
            if seconds < math.inf:
                heapq.heappush(self._due, (time.monotonic() + seconds, key))

    def readmit(self) -> float:
        """Counts again those whose time aside is up. Returns the seconds until the next one's."""
        with self._mutex:
            while self._due and self._due[0][0] <= time.monotonic():
                _, key = heapq.heappop(self._due)
                if key in self._aside:
                    self._aside.remove(key)
                    self._add([key])
            return max(0, self._due[0][0] - time.monotonic()) if self._due else math.inf

    def _admit(self, messages: Iterable[Message]) -> None:
        self._add(each.key for each in messages if not self._matches or self._matches(each))

    def _add(self, keys: Iterable[int]) -> None:
        self._keys.update(key for key in keys if key <= self._horizon and key not in self._aside)
        if len(self._keys) > self._trigger.threshold + 2 * SPARE_KEYS:
            first = sorted(self._keys)[: self._trigger.threshold + SPARE_KEYS]
            self._keys, self._horizon = set(first), first[-1]

    def _top_up(self) -> None:
        if self._horizon < math.inf and not self.reached:
            self._horizon = math.inf
            for page in self._queue.keys(self._trigger.selector):
                self._add(page)
                if self._horizon < math.inf:
                    return
