"""Copies of what arrives at a topic, by a subscription, or at a queue, by its advisories."""

import threading
import time
from contextlib import suppress
from xml.sax.saxutils import quoteattr

from msgspec.structs import replace

from engine.brokers.activemq import head, topics
from engine.brokers.activemq.addresses import TopicAddress
from engine.brokers.activemq.feed import Feed, Source, size_of
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import Pool
from engine.brokers.driver import Copy, Tap
from engine.model import errors
from engine.model.events import Missed
from engine.model.message import ITS_BODY
from engine.protocols.openwire import commands as wire

MOST_WAITING_BYTES = 2**26
_CHECK_SECONDS = 1.0
_DELIVERED = f"{topics.ADVISORIES}MessageDelivered.Queue."


class ActiveTap(Tap):
    """A `Tap` whose own thread reads, so that a slow watcher costs the broker nothing."""

    def __init__(self, jolokia: Jolokia, pool: Pool, address: str) -> None:
        self._jolokia, self._pool, self._address = jolokia, pool, address
        self._place = topics.resolve(jolokia, address)
        self._changed = threading.Condition()
        self._waiting: list[wire.Message | Missed] = []
        self._waiting_bytes = 0
        self._failure: errors.MessagingError | None = None
        self._closed = threading.Event()
        self._has_bodies = False  # known of the advisories
        source = self._source()
        if self._place is None and not _has_had_messages(jolokia, source.topic):
            self.blind_spots = (_no_advisories(address),)
        self._feed = Feed(jolokia, pool, source, self._keep)
        self._checked_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="ActiveMQ tap", daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> list[Copy | Missed]:
        if time.monotonic() - self._checked_at >= _CHECK_SECONDS:
            with suppress(errors.NodeError):  # the thread deals with a break
                self._miss(self._feed.newly_dropped())
            self._checked_at = time.monotonic()
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._failure, timeout)
            come, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if self._failure and not come:
            raise self._failure
        return [each if isinstance(each, Missed) else self._copy(each) for each in come]

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_CHECK_SECONDS)  # longer only while the broker is out of reach

    def _source(self) -> Source:
        """Raises `QueueNotFound`, since a subscription would create a missing topic."""
        if (place := self._place) is None:
            self._jolokia.of_queue(self._address)
            return Source(_DELIVERED + self._address, wire.Queue(self._address))
        if place.subscriber:
            selector = topics.subscription(self._jolokia, place).selector
            return Source(place.topic, wire.Topic(place.topic), selector)
        if topics.stats(self._jolokia, place) is None:
            raise topics.missing(place)
        return Source(place.topic, wire.Topic(place.topic))

    def _run(self) -> None:
        try:
            while not self._closed.is_set():
                try:
                    self._feed.pump()
                except (errors.ConnectionLost, errors.ProtocolError):
                    self._feed.close()
                    self._reconnect()
        except errors.MessagingError as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()
        finally:
            self._feed.close()

    def _reconnect(self) -> None:
        while not self._closed.wait(_CHECK_SECONDS):
            self._pool.check_open()
            with suppress(errors.ConnectionLost, errors.NotANode):  # as while a broker starts
                self._feed = Feed(self._jolokia, self._pool, self._source(), self._keep)
                with self._changed:
                    self._waiting.append(Missed(0))
                    self._changed.notify_all()
                return

    def _keep(self, message: wire.Message) -> None:
        with self._changed:
            if self._waiting_bytes >= MOST_WAITING_BYTES:
                self._miss(1)
                return
            self._waiting.append(message)
            self._waiting_bytes += size_of(message)
            self._changed.notify_all()

    def _miss(self, count: int) -> None:
        with self._changed:
            last = self._waiting[-1] if self._waiting else None
            if isinstance(last, Missed) and last.count:
                self._waiting[-1] = Missed(last.count + count)
            elif count:
                self._waiting.append(Missed(count))

    def _copy(self, message: wire.Message) -> Copy:
        raw = head.pack(message)
        if self._place:
            topic = message.destination and message.destination.name
            return Copy(
                raw, str(TopicAddress(topic)) if topic and topic != self._place.topic else ""
            )
        self._has_bodies |= bool(message.content)
        if self._has_bodies or type(message) is wire.Message:
            self.blind_spots = ()
            return Copy(raw)
        self.blind_spots = (_no_bodies(self._address),)
        return Copy(replace(raw, lacks=ITS_BODY))


def _has_had_messages(jolokia: Jolokia, topic: str) -> bool:
    return bool(jolokia.read(topics.mbean(topic), "EnqueueCount"))


def _no_advisories(queue: str) -> str:
    return (
        "Nothing has been reported yet. ActiveMQ reports a queue's arrivals only with "
        f"advisoryForDelivery in its policy: {_policy(queue)}"
    )


def _no_bodies(queue: str) -> str:
    return f"ActiveMQ withholds the bodies without includeBodyForAdvisory: {_policy(queue)}"


def _policy(queue: str) -> str:
    settings = 'advisoryForDelivery="true" includeBodyForAdvisory="true"'
    settings += ' maxBrowsePageSize="100000"'  # since any entry would cap lists at 400
    return f"<policyEntry queue={quoteattr(queue)} {settings}/> in activemq.xml."
