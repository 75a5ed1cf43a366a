"""A subscription to a topic that cannot hold up the topic's producers.

The broker keeps nothing for it beyond its prefetch, which is a small share of the broker's memory.
It drops the rest, and hangs up if the subscriber falls silent.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from engine.brokers import access
from engine.brokers.activemq import names
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import Pool
from engine.model import errors
from engine.protocols.openwire import commands as wire

SILENCE_SECONDS = 5.0  # after which the broker hangs up
_MOST_PREFETCH = 20_000
_GUESSED_BYTES = 2**13  # of a message, where there has been none yet
_SHARE_OF_MEMORY = 0.1
_ANSWERS_PER_PREFETCH = 8
_TICK_SECONDS = 0.1
_SPEAKING_SECONDS = 1.0


class Source(NamedTuple):
    """What a feed subscribes to, and the destination whose messages it then carries."""

    topic: str
    watched: wire.Destination
    selector: str | None = None


class Feed:
    """Hands each message to `keep`, for as long as one thread calls `pump`."""

    def __init__(
        self, jolokia: Jolokia, pool: Pool, source: Source, keep: Callable[[wire.Message], None]
    ) -> None:
        self._jolokia, self._pool, self._keep = jolokia, pool, keep
        self._topic = wire.Topic(source.topic)
        told = jolokia.read(names.mbean_keys(source.watched), "MemoryLimit", "MaxMessageSize") or {}
        self._room = _SHARE_OF_MEMORY * (
            told.get("MemoryLimit") or jolokia.of_broker("MemoryLimit")
        )
        self._largest = told.get("MaxMessageSize") or _GUESSED_BYTES
        self._prefetch = self._fitting()
        self._unanswered: list[wire.MessageId | None] = []
        self._spoke_at = self._heard_at = time.monotonic()
        self._behind = self._dropped = 0
        self._connection = connection = pool.borrow()
        with pool.guarding(connection):
            terms = wire.ConsumerInfo(prefetch=self._prefetch, selector=source.selector)
            self._id = connection.consumer_id(connection.subscribe(self._topic, terms, self._take))
            self._keep_nothing_pending()

    def pump(self) -> None:
        """Waits a moment for one message, and gives the broker its answers and signs of life."""
        has_come, now = self._connection.try_read(_TICK_SECONDS), time.monotonic()
        if has_come:
            self._heard_at = now
        elif now - self._heard_at > access.PATIENCE_SECONDS:
            raise errors.TimedOut(f"{self._connection.peer} has fallen silent.")
        if self._fitting() < self._prefetch:
            self._prefetch = self._fitting()
            self._say(
                wire.ConsumerControl(destination=self._topic, id=self._id, prefetch=self._prefetch)
            )
        is_due, ids = now - self._spoke_at >= _SPEAKING_SECONDS, self._unanswered
        if ids and (is_due or not has_come or len(ids) * _ANSWERS_PER_PREFETCH > self._prefetch):
            self._unanswered = []
            answer = wire.MessageAck(destination=self._topic, consumer=self._id, count=len(ids))
            answer.kind, answer.first, answer.last = wire.AckKind.RANGE, ids[0], ids[-1]
            self._say(answer)
        elif is_due:
            self._say(wire.KeepAliveInfo())

    def newly_dropped(self) -> int:
        """How many more the broker has dropped. Any thread may ask.

        It takes two readings to be sure, since one that is just being sent looks dropped.
        """
        for told in self._told("EnqueueCounter", "DispatchedCounter").values():
            before, self._behind = self._behind, told["EnqueueCounter"] - told["DispatchedCounter"]
            if (more := min(before, self._behind) - self._dropped) > 0:
                self._dropped += more
                return more
        return 0

    def close(self) -> None:
        """Ends the subscription with its connection."""
        if self._connection.is_open:
            self._connection.say_goodbye()
        self._pool.discard(self._connection)

    def _keep_nothing_pending(self) -> None:
        """Any other limit, as in the stock policy, sends what overflows to the dead letters."""
        change = {"type": "write", "attribute": "MaximumPendingQueueSize", "value": 0}
        requests = [change | {"mbean": each} for each in self._told("EnqueueCounter")]
        if [answer.status for answer in self._jolokia.ask(requests)] != [200]:
            raise errors.AccessDenied(
                "A watcher could hold up the broker's producers unless it may set "
                "MaximumPendingQueueSize of its own subscription. Allow that in jolokia-access.xml."
            )

    def _told(self, *counts: str) -> dict[str, dict[str, Any]]:
        id = names.in_mbean(f"{self._id.connection}:{self._id.session}:{self._id.value}")
        found = self._jolokia.read(f"endpoint=Consumer,consumerId={id},*", *counts) or {}
        return {k: v for k, v in found.items() if all(isinstance(v.get(x), int) for x in counts)}

    def _fitting(self) -> int:
        return min(max(int(self._room / self._largest), 1), _MOST_PREFETCH)

    def _take(self, message: wire.Message | None) -> None:
        if message:
            self._unanswered.append(message.id)
            carried = message.data if isinstance(message.data, wire.Message) else message
            self._largest = max(self._largest, size_of(carried))
            self._keep(carried)

    def _say(self, command: wire.Command) -> None:
        self._connection.tell(command)
        self._spoke_at = time.monotonic()


def size_of(message: wire.Message) -> int:
    """About how many bytes of memory a message takes, by the broker's own reckoning."""
    return 1024 + len(message.content or b"") + len(message.properties or b"")
