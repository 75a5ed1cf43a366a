"""Limits on a queue's depth, oldest message or dead letters, and the watch kept on them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from engine.api.node import Node
from engine.model.address import parse_address
from engine.model.errors import InvalidSetting
from engine.model.limits import MAX_SECONDS
from engine.model.queues import QueueInfo, QueueKind
from engine.service.definitions.kinds import Definition, Kind, Stored
from engine.service.poller import NodePoller

QUIET_SECONDS = 60  # one that starts again sooner than this after its end is no news


class Measure(StrEnum):
    """What an alert measures."""

    DEPTH = "depth"
    AGE = "age"  # of the oldest ready message, in seconds
    DEAD_LETTERS = "dead letters"


class Alert(Definition, frozen=True):
    """A limit on one queue, or on each queue of a node."""

    measure: Measure
    limit: float  # the alert holds while the measure is at or above it
    queue: str | None = None  # None is each queue of the node

    def __post_init__(self) -> None:
        if not 0 < self.limit <= MAX_SECONDS:
            raise InvalidSetting(f"The limit must be above 0, and at most {MAX_SECONDS:,.0f}.")
        if self.queue is not None:
            parse_address(self.queue)


ALERTS = Kind("alert", Alert)


@dataclass(frozen=True)
class Breach:
    """An alert that holds for one queue."""

    name: str
    alert: Alert
    queue: str
    since: float = field(compare=False)


@dataclass(frozen=True)
class Situation:
    """A node's alerts, and the queues for which they hold just now."""

    alerts: tuple[Stored[Alert], ...] = ()
    breaches: tuple[Breach, ...] = ()
    without_queue: frozenset[str] = frozenset()  # the names of those whose queue does not exist


class AlertWatch(NodePoller):
    """Measures the node's queues against its alerts, and changes nothing.

    `changed` runs on its thread. It also gets the breaches that are worth a notification.
    """

    def __init__(
        self,
        node: Node,
        changed: Callable[[Situation, list[Breach]], object],
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(node)
        self._changed = changed
        self._clock = clock
        self._situation = Situation()
        self._ended: dict[Breach, float] = {}

    def look(self) -> float | None:
        stored, now = tuple(ALERTS.read(self.node)), self._clock()
        alerts = {each.name: each.value for each in stored if each.value}
        measurements = _Measurements(self.node, list(alerts.values()))
        onsets = [
            Breach(name, alert, queue, since)
            for name, alert in alerts.items()
            for queue, since in measurements.onsets(alert, now)
        ]
        before = {each: each for each in self._situation.breaches}
        breaches = tuple(before.pop(each, each) for each in onsets if each.since <= now)
        without_queue = frozenset(
            name for name, alert in alerts.items() if measurements.lacks(alert)
        )
        self._ended = {each: at for each, at in self._ended.items() if now - at < QUIET_SECONDS}
        self._ended |= dict.fromkeys(before, now)
        if (situation := Situation(stored, breaches, without_queue)) != self._situation:
            known = {*self._situation.breaches, *self._ended}
            self._situation = situation
            self._changed(situation, [each for each in breaches if each not in known])
        return min((each.since - now for each in onsets if each.since > now), default=None)


class _Measurements:
    """As much of the node's present state as these alerts need."""

    def __init__(self, node: Node, alerts: list[Alert]) -> None:
        self._node = node
        self._all = node.describe() if any(each.queue is None for each in alerts) else []
        self._vitals = node.vitals() if any(each.measure is Measure.AGE for each in alerts) else {}

    def lacks(self, alert: Alert) -> bool:
        """Whether the alert names a queue that does not exist."""
        return alert.queue is not None and not self._node.exists(alert.queue)

    def onsets(self, alert: Alert, now: float) -> Iterator[tuple[str, float]]:
        """The queues for which it holds or will come to hold, and from when."""
        for info in self._measured(alert):
            if alert.measure is Measure.AGE:
                if (vitals := self._vitals.get(info.address)) and vitals.oldest_at is not None:
                    yield info.address, vitals.oldest_at + alert.limit
            elif info.depth >= alert.limit:
                owner = info.parent if alert.measure is Measure.DEAD_LETTERS else None
                yield owner or info.address, now

    def _measured(self, alert: Alert) -> list[QueueInfo]:
        is_dead = alert.measure is Measure.DEAD_LETTERS
        if alert.queue is None:
            if is_dead:
                return [info for info in self._all if info.kind is QueueKind.DEADLETTER]
            return [info for info in self._all if not info.kind.is_part]
        named = self._node.describe([alert.queue])
        holders = [info.settings.target or info.address for info in named]
        return self._node.describe(
            f"{each.partition(';')[0]};deadletter" if is_dead else each for each in holders
        )
