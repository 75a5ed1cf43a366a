"""The driver of ActiveMQ Classic."""

import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

from engine.brokers.access import Login
from engine.brokers.activemq import head, mapping, ports, reading, relaying
from engine.brokers.activemq.hold import ActiveHold
from engine.brokers.activemq.jolokia import Jolokia
from engine.brokers.activemq.pool import Pool
from engine.brokers.driver import Driver, MessageHold, QueueStats, RawMessage
from engine.model import errors
from engine.model.capabilities import Capability
from engine.model.message import Message
from engine.model.queues import QueueSettings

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
        {Capability.HARMLESS_LOOKS, Capability.TRANSACTIONS, Capability.DELAYS}
    )

    def __init__(self, login: Login) -> None:
        self._jolokia = Jolokia(login)
        self._pool = Pool(login, self._jolokia.bind)
        with ExitStack() as undo:
            undo.push(self)
            with ports.naming_the_right_one(login.location, self._jolokia):
                self.ping(login.timeout)
            ports.adopt_old_trash(login.location, self._jolokia)
            undo.pop_all()

    def ping(self, timeout: float) -> None:
        self._pool.give_back(self._pool.borrow(timeout))

    def queues(self) -> list[QueueStats]:
        return list(map(_stats, self._jolokia.of_queues(*_ATTRIBUTES, "QueueSize")))

    def queue(self, name: str) -> QueueStats | None:
        try:
            return _stats(self._jolokia.of_queue(name, *_ATTRIBUTES))
        except errors.QueueNotFound:
            return None

    def create(self, name: str, settings: Mapping[str, Any]) -> None:
        usual = QueueSettings()
        chosen = usual.changed(dict(settings))
        for setting in settings:
            if getattr(chosen, setting) != getattr(usual, setting):
                raise errors.InvalidSetting(
                    f"An ActiveMQ queue has no setting “{setting}”; the broker's policies rule it."
                )
        if twin := self._jolokia.of_mbean(name):
            if twin["Name"] == name:
                raise errors.QueueExists(f"The broker already has a queue “{name}”.")
            raise errors.InvalidAddress(f"Jolokia could not tell “{name}” from “{twin['Name']}”.")
        self._jolokia.run(None, "addQueue", name)

    def definition(self, name: str) -> str:
        self._jolokia.of_queue(name)
        return ""

    def recreate(self, name: str, definition: str) -> None:
        self.create(name, {})

    def delete(self, name: str) -> None:
        size = self._jolokia.of_queue(name)["QueueSize"]
        self._jolokia.run(None, "removeQueue", name, longer=size / _SLOWEST_PURGE)

    def purge(self, name: str) -> int:
        size: int = self._jolokia.of_queue(name)["QueueSize"]
        self._jolokia.run(name, "purge", longer=size / _SLOWEST_PURGE)
        return size

    def look(self, name: str, limit: int | None) -> Generator[list[RawMessage], None, None]:
        has_dead_letters = reading.survey(self._jolokia, name).has_dead_letters
        with self._pool.lent() as connection:
            page: list[RawMessage] = []
            size = 0
            for message in islice(connection.browse(name), limit):
                page.append(raw := head.pack(message, has_dead_letters))
                size += len(raw.body)
                if len(page) == _PAGE_MESSAGES or size > _PAGE_BYTES:
                    yield page
                    page, size = [], 0
        if page:
            yield page

    def visible(self, stats: QueueStats) -> int:
        return stats.ready + stats.unacknowledged

    def hold(self, for_a_job: bool, in_order: bool = False) -> MessageHold:
        return ActiveHold(self._jolokia, self._pool, for_a_job)

    def publish(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        with self.hold(for_a_job=True) as hold:
            hold.commit((), [(name, raw) for raw in raw_messages])

    def message(self, raw: RawMessage) -> Message:
        return mapping.message_of(raw)

    def raw_message(self, message: Message) -> RawMessage:
        now = time.time()
        delay = max((message.sent_at or now) + message.delay - now, 0) if message.delay else 0
        if delay and not self._jolokia.of_broker("JMSJobScheduler"):
            raise errors.InvalidMessage("This broker's scheduler is off, so it cannot delay.")
        return mapping.raw_message_of(message, delay)

    def revived(self, raw: RawMessage) -> RawMessage:
        return mapping.revived(raw)

    def relay(self, name: str, raw_messages: Iterable[RawMessage], to: str) -> list[bool]:
        return relaying.relay(self._jolokia, self._pool, name, list(raw_messages), to)

    def close(self) -> None:
        self._pool.close()
        self._jolokia.close()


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
