"""The driver of RabbitMQ."""

import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any
from weakref import WeakSet

from msgspec import Struct, json
from msgspec.structs import replace
from pika import spec

from engine.api.routing import Binding, Routing
from engine.brokers.access import Login
from engine.brokers.driver import Driver, QueueStats, RawMessage
from engine.brokers.location import trash_path
from engine.brokers.rabbitmq import arguments, deaths, failures, mapping, names, reading, spent
from engine.brokers.rabbitmq.addressing import Addresser
from engine.brokers.rabbitmq.clients import RabbitClients
from engine.brokers.rabbitmq.consent import Consent
from engine.brokers.rabbitmq.hold import RabbitHold
from engine.brokers.rabbitmq.management import Management
from engine.brokers.rabbitmq.pool import AmqpPool
from engine.brokers.rabbitmq.profiles import QueueProfile, QueueProfiles
from engine.brokers.rabbitmq.publishing import Publisher
from engine.brokers.rabbitmq.routing import RabbitRouting, binding_of
from engine.brokers.rabbitmq.taps.firehose import RabbitFirehose
from engine.brokers.rabbitmq.taps.tap import RabbitTap
from engine.failures.revival import Revival
from engine.model import errors
from engine.model.capabilities import Capability
from engine.model.clients import Alarm, Client, Clients
from engine.model.message import Message

_PAGE_MESSAGES, _PAGE_BYTES = 1000, 2**22


class _Definition(Struct):
    """What makes a queue again. Its fields are part of the undo store's file format."""

    arguments: dict[str, Any]
    durable: bool = True
    auto_delete: bool = False
    bindings: list[Binding] = []


class RabbitDriver(Driver):
    """The `Driver` for one virtual host of RabbitMQ."""

    capabilities = frozenset({Capability.TAPS, Capability.FIREHOSE, Capability.ROUTING})

    def __init__(self, login: Login) -> None:
        with ExitStack() as undo:
            self._pool = undo.enter_context(AmqpPool(login))
            with self._pool.lent() as connection:
                server = connection.server
            if server.get("product") != "RabbitMQ":
                raise errors.NotANode(f"{connection.place} speaks AMQP, but it is not RabbitMQ.")
            self._management = undo.enter_context(Management(login))
            self._management.check(server["cluster_name"])
            self._pool.management = self._management
            undo.pop_all()
        self._profiles = QueueProfiles(self._management, server["version"])
        self._routing = RabbitRouting(login.location, self._pool, self._management, self._profiles)
        addresser = Addresser(self._pool, self._routing)
        self._publisher = Publisher(self._pool, self._profiles, addresser, login.location.user)
        self._clients = RabbitClients(self._management, self._pool)
        self._consent = Consent(self, self._publisher, self._routing)
        self._trash = trash_path(login.location.guid)
        self._holds: WeakSet[RabbitHold] = WeakSet()
        self._taps: WeakSet[RabbitTap] = WeakSet()
        self._firehose = RabbitFirehose(login, self._management)
        self._lock = threading.Lock()

    @property
    def routing(self) -> Routing:
        return self._routing

    @property
    def firehose(self) -> RabbitFirehose:
        return self._firehose

    def tap(self, address: str) -> RabbitTap:
        return self._open_tap(address, None)

    def firehose_tap(self, address: str) -> RabbitTap:
        return self._open_tap(address, self._firehose)

    def ping(self, timeout: float) -> None:
        self._pool.ask(spec.Basic.Qos(), timeout)

    def queues(self) -> list[QueueStats]:
        listed = self._management.queues(arguments.COLUMNS)
        return [arguments.stats_of(queue, self._management.has_statistics) for queue in listed]

    def queue(self, name: str) -> QueueStats | None:
        if names.why_impossible(name) or not (
            queue := self._management.queue(name, arguments.COLUMNS)
        ):
            return None
        stats = arguments.stats_of(queue, self._management.has_statistics)
        try:
            ready, consumers = self._pool.sure_counts(name, queue["type"])
        except errors.QueueNotFound:
            return None
        except errors.AccessDenied:  # as with another connection's exclusive queue
            return stats
        unknown = tuple(name for name in stats.unknown if name not in ("depth", "consumers"))
        return replace(stats, ready=ready, consumers=consumers, unknown=unknown)

    def depth(self, name: str) -> int:
        with suppress(errors.QueueNotFound, errors.AccessDenied):
            return self._pool.sure_counts(name, self._profiles.recent(name).type)[0]
        return super().depth(name)

    def create(self, name: str, settings: Mapping[str, Any]) -> None:
        self._declare(name, _Definition(arguments.for_settings(settings)))

    def definition(self, name: str) -> str:
        names.check(name)
        if not (queue := self._management.queue(name, "name,type,durable,auto_delete,arguments")):
            raise failures.not_found(name)
        definition = _Definition(
            {"x-queue-type": queue["type"], **(queue["arguments"] or {})},
            queue["durable"],
            queue["auto_delete"],
            [binding_of(each) for each in self._management.bindings_to(name)],
        )
        return json.encode(definition).decode()

    def recreate(self, name: str, definition: str) -> None:
        self._declare(name, json.decode(definition, type=_Definition))

    def delete(self, name: str) -> None:
        self._profiles.read(name)  # the broker would not say that it is missing
        self._profiles.forget(name)
        self._pool.call(spec.Queue.Delete(queue=name))

    def purge(self, name: str) -> int:
        if reason := self.why_not_taken(name):
            raise errors.Unsupported(reason)
        return int(self._pool.call(spec.Queue.Purge(queue=name)).message_count)

    def look(self, name: str, limit: int | None) -> Generator[list[RawMessage], None, None]:
        profile = self._profiles.read(name)
        self._consent.check(profile)
        page: list[RawMessage] = []
        size = 0
        with closing(self._read(profile, limit)) as pieces:
            for found in pieces:
                page += found
                size += sum(len(raw.body) for raw in found)
                if len(page) >= _PAGE_MESSAGES or size >= _PAGE_BYTES:
                    yield page
                    page, size = [], 0
        if page:
            yield page

    def hold(self, for_a_job: bool, in_order: bool = False) -> RabbitHold:
        hold = RabbitHold(
            self._pool,
            self._profiles,
            self._publisher,
            self._routing,
            self._consent,
            spent.SpentCopies(self._trash, self._publisher),
            for_a_job,
            in_order,
        )
        with self._lock:
            self._holds.add(hold)
        return hold

    def restore_dropped(self) -> list[RawMessage]:
        in_doubt, self._pool.in_doubt = self._pool.in_doubt, []
        return in_doubt + spent.restore_all(self._trash, self._publisher)

    def may_linger(self, name: str, raw_messages: Sequence[RawMessage]) -> bool:
        profile = self._profiles.recent(name)
        is_spent = any(profile.is_spent(raw.deliveries) for raw in raw_messages)
        may_be_stranded = profile.type == "quorum" and self._pool.is_clustered
        return may_be_stranded or (is_spent and bool(profile.values("dead-letter-exchange")))

    def publish(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        self._publisher.publish(name, raw_messages)

    def publish_to_exchange(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        self._publisher.publish_to_exchange(self._routing.topology(), name, raw_messages)

    def message(self, raw: RawMessage) -> Message:
        return mapping.message_of(raw)

    def raw_message(self, message: Message) -> RawMessage:
        return mapping.raw_message_of(message)

    def clients(self, queue: str | None) -> Clients:
        """The virtual host's connections, or those that consume from that queue."""
        return self._clients.all() if queue is None else self._clients.of_queue(queue)

    def close_client(self, client: Client) -> bool:
        """Ends a connection, and says whether the broker still listed it."""
        return self._clients.close(client)

    def alarms(self) -> list[Alarm]:
        """The alarms of all the cluster's nodes."""
        return self._clients.alarms()

    def why_unsafe(self, name: str) -> str:
        return self._profiles.read(name).why_unsafe

    def why_not_taken(self, name: str) -> str:
        return self._profiles.recent(name).why_not_taken

    def revived(self, raw: RawMessage, revival: Revival | None) -> RawMessage:
        return deaths.changed(raw, revival) if revival else deaths.revived(raw)

    def edited_id(self, message: Message) -> str | None:
        return mapping.original_id(message)

    def close(self) -> None:
        with self._lock:
            fragile = [hold for hold in self._holds if hold.is_at_risk]
            taps = list(self._taps)  # one may have to turn the firehose off
        for each in (*fragile, *taps):
            each.close()
        self._pool.close()
        self._management.close()

    def _open_tap(self, address: str, firehose: RabbitFirehose | None) -> RabbitTap:
        tap = RabbitTap(address, self._pool, self._management, firehose)
        with self._lock:
            self._taps.add(tap)
        return tap

    def _read(
        self, profile: QueueProfile, limit: int | None
    ) -> Generator[list[RawMessage], None, None]:
        if profile.counts_looks:
            with self.hold(for_a_job=True) as hold:
                yield from hold.look(profile, limit)
            return
        reader, is_stream, held = reading.AmqpReader(self._pool), profile.type == "stream", 0
        try:
            for found in (reader.stream if is_stream else reader.pages)(profile, limit):
                held += len(found)
                yield [reading.raw_message_of(delivery, profile) for delivery in found]
        finally:
            reader.close({profile.name: 0 if is_stream else held}, is_a_look=True)

    def _declare(self, name: str, definition: _Definition) -> None:
        names.check_new(name)
        if self._management.queue(name, "name"):
            raise errors.QueueExists(f"There is already a queue “{name}”.")
        self._profiles.forget(name)
        flags = {"durable": definition.durable, "auto_delete": definition.auto_delete}
        self._pool.call(spec.Queue.Declare(0, name, arguments=definition.arguments, **flags))
        for binding in definition.bindings:
            with suppress(errors.QueueNotFound):  # its exchange has gone meanwhile
                self._routing.bind(replace(binding, destination=name))
