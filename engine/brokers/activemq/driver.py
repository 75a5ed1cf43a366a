"""The driver of ActiveMQ Classic."""

import time
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

from msgspec.structs import replace

from engine.brokers.access import Login
from engine.brokers.activemq import (
    addresses,
    backlog,
    clients,
    head,
    mapping,
    ports,
    reading,
    relaying,
    topics,
)
from engine.brokers.activemq.feed import SILENCE_SECONDS
from engine.brokers.activemq.hold import ActiveHold
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.mapping import MARKS_OF_DEATH
from engine.brokers.activemq.pool import Pool
from engine.brokers.activemq.scheduler import Scheduler
from engine.brokers.activemq.stomp_readers import StompReaders
from engine.brokers.activemq.tap import ActiveTap
from engine.brokers.driver import Driver, MessageHold, QueueStats, RawMessage, Tap
from engine.brokers.location import trash_path
from engine.failures.revival import Revival
from engine.model import errors
from engine.model.activity import Held
from engine.model.capabilities import Capability
from engine.model.clients import Alarm, Client, Clients
from engine.model.message import Message
from engine.model.queues import QueueKind, QueueSettings

_COUNTS = {
    "InFlightCount": "locked",
    "StoreMessageSize": "size",
    "ConsumerCount": "consumers",
    "EnqueueCount": "arrived",
    "DequeueCount": "departed",
}
_ATTRIBUTES = ("Paused", *_COUNTS)
_PAGE_MESSAGES, _PAGE_BYTES = 1000, 2**23
_SLOWEST_PURGE = 100  # messages a second


class ActiveDriver(Driver):
    """The `Driver` for ActiveMQ Classic."""

    capabilities = frozenset(
        {
            Capability.HARMLESS_LOOKS,
            Capability.TRANSACTIONS,
            Capability.DELAYS,
            Capability.SCHEDULER,
            Capability.TOPICS,
            Capability.TAPS,
        }
    )

    def __init__(self, login: Login) -> None:
        self._jolokia = Jolokia(login)
        self._pool = Pool(login, self._jolokia.bind)
        self._tap_pool = Pool(login, self._jolokia.bind, SILENCE_SECONDS)
        notes = trash_path(login.location.guid).with_suffix(".stomp")
        self._stomp_readers = StompReaders(self._jolokia, notes)
        self._scheduler = Scheduler(self._jolokia, self._pool)
        with ExitStack() as undo:
            undo.push(self)
            with ports.naming_the_right_one(login.location, self._jolokia):
                self.ping(login.timeout)
            ports.adopt_old_trash(login.location, self._jolokia)
            undo.pop_all()

    def ping(self, timeout: float) -> None:
        self._pool.give_back(self._pool.borrow(timeout))

    def queues(self) -> list[QueueStats]:
        queues = list(map(_stats, self._jolokia.of_queues(*_ATTRIBUTES, "QueueSize")))
        self._stomp_readers.look()
        taken = {each.name for each in queues}  # a queue may have any name
        others = (x for x in topics.all_stats(self._jolokia) if x.name not in taken)
        return self._with_delayed([*queues, *others])

    def queue(self, name: str) -> QueueStats | None:
        if place := topics.resolve(self._jolokia, name):
            stats = topics.stats(self._jolokia, place)
        else:
            told = self._jolokia.of_mbean(name, *_ATTRIBUTES)
            stats = _stats(told) if told and told["Name"] == name else None
        return stats and self._with_delayed([stats])[0]

    def create(self, name: str, settings: Mapping[str, Any]) -> None:
        _refuse_settings(settings, "queue")
        if addresses.parse(name):
            raise errors.InvalidAddress(f"“{name}” is the address of a topic or a subscription.")
        self.recreate(name, "")

    def create_topic(self, name: str, settings: Mapping[str, Any]) -> str:
        _refuse_settings(settings, "topic")
        return str(topics.create(self._jolokia, name))

    def subscribe(self, topic: str, name: str, selector: str | None) -> str:
        place = addresses.parse(topic)
        assert place is not None
        return str(topics.subscribe(self._jolokia, place.topic, name, selector))

    def definition(self, name: str) -> str:
        self._jolokia.of_queue(name)
        return ""

    def recreate(self, name: str, definition: str) -> None:
        if twin := self._jolokia.of_mbean(name):
            if twin["Name"] == name:
                raise errors.QueueExists(f"The broker already has a queue “{name}”.")
            raise errors.InvalidAddress(f"Jolokia could not tell “{name}” from “{twin['Name']}”.")
        self._jolokia.run(None, "addQueue", name)

    def delete(self, name: str) -> None:
        if place := topics.resolve(self._jolokia, name):
            topics.delete(self._jolokia, place)
            return
        size = self._jolokia.of_queue(name)["QueueSize"]
        self._jolokia.run(None, "removeQueue", name, longer=size / _SLOWEST_PURGE)

    def purge(self, name: str) -> int:
        size: int = self._jolokia.of_queue(name)["QueueSize"]
        self._jolokia.run(name, "purge", longer=size / _SLOWEST_PURGE)
        return size

    def look(self, name: str, limit: int | None) -> Generator[list[RawMessage], None, None]:
        if place := topics.resolve(self._jolokia, name):
            if page := backlog.read(self._jolokia, place)[:limit]:
                yield page
            return
        has_dead_letters = reading.survey(self._jolokia, name).has_dead_letters
        with self._pool.lent() as connection:
            page, size = [], 0
            for message in islice(connection.browse(name), limit):
                page.append(raw := head.pack(message, has_dead_letters))
                size += len(raw.body)
                if len(page) == _PAGE_MESSAGES or size > _PAGE_BYTES:
                    yield page
                    page, size = [], 0
        if page:
            yield page

    def doubt_about_look(self, name: str) -> str:
        place = topics.resolve(self._jolokia, name)
        return backlog.doubt(self._jolokia, place) if place else ""

    def scheduled(self, name: str, limit: int) -> list[Held]:
        return self._scheduler.held(name, limit)

    def unschedule(self, name: str, jobs: Collection[str] | None) -> int:
        return self._scheduler.remove(name, jobs)

    def visible(self, stats: QueueStats) -> int:
        return stats.ready + stats.unacknowledged

    def hold(self, for_a_job: bool, in_order: bool = False) -> MessageHold:
        return ActiveHold(self._jolokia, self._pool, self._stomp_readers, for_a_job)

    def publish(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        with self.hold(for_a_job=True) as hold:
            hold.commit((), [(name, raw) for raw in raw_messages])
        if any(mapping.DELAY.encode() in raw.head for raw in raw_messages):
            self._scheduler.touch()

    def message(self, raw: RawMessage) -> Message:
        return mapping.message_of(raw)

    def raw_message(self, message: Message) -> RawMessage:
        now = time.time()
        delay = max((message.sent_at or now) + message.delay - now, 0) if message.delay else 0
        if delay and not self._jolokia.of_broker("JMSJobScheduler"):
            raise errors.InvalidMessage("This broker's scheduler is off, so it cannot delay.")
        return mapping.raw_message_of(message, delay)

    def clients(self, queue: str | None) -> Clients:
        jolokia = self._jolokia
        return clients.everyone(jolokia) if queue is None else clients.of_queue(jolokia, queue)

    def close_client(self, client: Client) -> bool:
        return clients.close(self._jolokia, client)

    def alarms(self) -> list[Alarm]:
        return clients.alarms(self._jolokia)

    def revived(self, raw: RawMessage, revival: Revival | None) -> RawMessage:
        return mapping.changed(mapping.revived(raw), revival) if revival else mapping.revived(raw)

    def suffices(self, revival: Revival | None) -> bool:
        return revival is None or (not revival.reset and {*revival.removed} <= {*MARKS_OF_DEATH})

    def relay(self, name: str, raw_messages: Iterable[RawMessage], to: str) -> list[bool]:
        with self.hold(for_a_job=True) as hold:
            return relaying.relay(self._jolokia, self._pool, hold, name, list(raw_messages), to)

    def tap(self, address: str) -> Tap:
        return ActiveTap(self._jolokia, self._tap_pool, address)

    def close(self) -> None:
        self._pool.close()
        self._tap_pool.close()
        self._jolokia.close()

    def _with_delayed(self, listed: list[QueueStats]) -> list[QueueStats]:
        counts = self._scheduler.counts()

        def completed(stats: QueueStats) -> QueueStats:
            if stats.kind is QueueKind.SUBSCRIPTION:
                return stats
            if counts is None:
                return replace(stats, unknown=(*stats.unknown, "delayed"))
            return replace(stats, delayed=counts[stats.name])

        return list(map(completed, listed))


def _refuse_settings(settings: Mapping[str, Any], kind: str) -> None:
    usual = QueueSettings()
    chosen = usual.changed(dict(settings))
    for setting in settings:
        if getattr(chosen, setting) != getattr(usual, setting):
            raise errors.InvalidSetting(
                f"An ActiveMQ {kind} has no setting “{setting}”; the broker's policies rule it."
            )


def _stats(told: dict[str, Any]) -> QueueStats:
    in_flight, size, consumers, arrived, departed = (
        max(told[name], 0) if isinstance(told[name], int) else 0 for name in _COUNTS
    )
    depth = max(told["QueueSize"], 0)
    held = min(in_flight, depth)  # what is on its way to a browser counts as in flight too
    settings = {"receive_paused": True} if told["Paused"] is True else None
    unknown = [own for name, own in _COUNTS.items() if not isinstance(told[name], int)]
    counts = depth - held, held, size, consumers, arrived, departed
    return QueueStats(told["Name"], *counts, settings, unknown=tuple(unknown))
