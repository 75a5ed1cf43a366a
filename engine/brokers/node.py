"""A connection to a broker."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any, NoReturn
from uuid import uuid4, uuid5

from msgspec.structs import replace

from engine.api.arguments import access_of
from engine.api.deadline import check_timeout
from engine.api.firehose import Firehose
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.routing import Routing, exchange_in
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.brokers import reading
from engine.brokers.access import PATIENCE_SECONDS, Login
from engine.brokers.claims import FRONT
from engine.brokers.counts import QueueCounts
from engine.brokers.driver import Driver, QueueStats, RawMessage, Tap
from engine.brokers.exchange import BrokerExchange
from engine.brokers.listing import Listing
from engine.brokers.queue import BrokerQueue
from engine.brokers.transaction import BrokerTransaction
from engine.brokers.watcher import PERIOD_SECONDS, BrokerWatcher, TapWatcher
from engine.model import envelope, errors, identity
from engine.model.actions import NodeSettings, Verb, name_of
from engine.model.activity import Vitals
from engine.model.address import SYSTEM, TOPIC
from engine.model.capabilities import Capability
from engine.model.clients import Alarm, Client, Clients
from engine.model.events import Change, Departed, Departure, Event, QueueChanged
from engine.model.message import Message
from engine.model.queues import Access, QueueInfo, QueueKind, QueueSettings

if TYPE_CHECKING:
    from engine.brokers.actions import BrokerActions

_THE_NODE = f"{SYSTEM};journal"  # whose changes stand for those of the node as a whole


def _refusing(capability: Capability) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise errors.Unsupported(capability.value)

    return refuse


class BrokerNode(Node):
    """A `Node` on any broker, through that broker's `Driver`."""

    create_temporary_queue = create_temporary_topic = _refusing(Capability.TEMPORARY_QUEUES)
    release = history = _refusing(Capability.TRACING)
    claim = give_up = claimant = back_up = _refusing(Capability.HOSTING)

    def __init__(self, login: Login, driver: Driver, clock: Callable[[], float]) -> None:
        location, self._hosts = login.location, login.hosts
        self.name = location.name
        self.guid = location.guid
        self.location = str(location)
        self.capabilities = driver.capabilities
        self.clock = clock
        self.delivery_keys = count(FRONT // 2)
        self._driver = driver
        self._read_only = False
        self._sender = location.user or identity.user()
        self._counts = QueueCounts(driver)
        self._listings: dict[str, Listing] = {}
        self._watchers: weakref.WeakSet[BrokerWatcher] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._announced_host = self.host_in_use
        self._closer = weakref.finalize(self, driver.close)

    def __repr__(self) -> str:
        return f"<Node {self.name} at {self.location}>"

    def close(self) -> None:
        for watcher in self._watching():
            watcher.close()
        self._closer()
        self._listings.clear()

    @property
    def driver(self) -> Driver:
        """The broker's driver. Raises `NodeClosed` after `close`."""
        self._check_open()
        return self._driver

    @property
    def read_only(self) -> bool:
        return self._read_only

    @read_only.setter
    def read_only(self, read_only: bool) -> None:
        self._read_only = read_only
        if Capability.FIREHOSE in self.capabilities:  # which a tap may switch at any time
            self._driver.firehose.read_only = read_only

    @property
    def host_in_use(self) -> str:
        return self._hosts.current.place if self._hosts.has_choice else ""

    @property
    def spend_delivery(self) -> bool:
        """As in `Node`. The driver keeps it, since all looks pass there."""
        return self._driver.spend_delivery

    @spend_delivery.setter
    def spend_delivery(self, agreed: bool) -> None:
        self._driver.spend_delivery = agreed

    @property
    def routing(self) -> Routing:
        self.require(Capability.ROUTING)
        return self.driver.routing

    @cached_property
    def actions(self) -> BrokerActions:
        from engine.brokers.actions import BrokerActions  # SQLAlchemy takes a while to import

        return BrokerActions(self)

    def create_queue(self, address: str, **settings: Any) -> BrokerQueue:
        self.check_writable()
        self.driver.create(_name(address), settings)
        return self.created(address, QueueKind.BROKER)

    def create_topic(self, name: str, **settings: Any) -> BrokerQueue:
        self.require(Capability.TOPICS)
        self.check_writable()
        return self.created(self.driver.create_topic(_name(name), settings), QueueKind.TOPIC)

    def open(
        self, address: str, *, access: Access | str | None = None, exclusive: bool = False
    ) -> BrokerQueue:
        if exclusive:
            raise errors.Unsupported("On a broker, QueueScope opens no queue exclusively.")
        exchange = exchange_in(_name(address))
        if exchange is not None and not self.driver.queue(address):  # a queue may have any name
            if exchange not in self.routing.topology().exchanges:
                raise errors.QueueNotFound(f"There is no exchange “{exchange}”.")
            return BrokerExchange(self, exchange, access_of(access))
        queue = BrokerQueue(self, address, access_of(access))
        try:
            queue.kind = queue.stats().kind
        except errors.QueueNotFound as error:
            topic = f"{TOPIC}\\{address}"
            if Capability.TOPICS in self.capabilities and self.exists(topic):
                raise errors.QueueNotFound(f"{error} The topic is “{topic}”.") from None
            raise
        return queue

    def describe(self, addresses: Iterable[str] | None = None) -> list[QueueInfo]:
        self._check_open()
        counts = self._counts
        names = None if addresses is None else dict.fromkeys(map(_name, addresses))
        return list(map(self.info_of, counts.all() if names is None else counts.some(names)))

    def vitals(self) -> dict[str, Vitals]:
        queues = self._counts.recent().values()
        return {q.name: Vitals(None, q.consumers) for q in queues if q.ready or q.consumers}

    def clients(self, queue: str | None = None) -> Clients:
        return self.driver.clients(None if queue is None else _name(queue))

    def close_client(self, client: Client) -> bool:
        self.check_writable()
        if was_there := self.driver.close_client(client):
            self.actions.trash.note(Verb.REMOVE, self.name, f"client “{client.title}”")
        return was_there

    def alarms(self) -> list[Alarm]:
        return self.driver.alarms()

    def transaction(self) -> BrokerTransaction:
        return BrokerTransaction(self)

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        return self.watcher(None)

    @property
    def firehose(self) -> Firehose:
        return self.driver.firehose

    def watch_firehose(
        self, address: str | None = None, *, max_body: int | None = WATCHED_BODY_BYTES
    ) -> Watcher:
        self.require(Capability.FIREHOSE)
        if address is not None:
            self.open(address).close()
        return self.tap_watcher(address or "", self.driver.firehose_tap, max_body)

    def ping(self, timeout: float = 2.0) -> float:
        check_timeout(timeout)
        start = time.perf_counter()
        self.driver.ping(timeout)
        return time.perf_counter() - start

    def settings(self) -> NodeSettings:
        return self.actions.trash.store.settings()

    def configure(self, **settings: Any) -> NodeSettings:
        self.check_writable()
        self.actions.trash.store.configure(changed := self.settings().changed(settings))
        self.announce(change=Change.CONFIGURED)
        return changed

    def definitions(self, kind: str) -> dict[str, str]:
        return self.actions.trash.store.definitions(kind)

    def define(self, kind: str, name: str, definition: str | None, logged: bool = True) -> None:
        self.check_writable()
        self.actions.trash.store.define(kind, name, definition)
        self.announce(change=Change.CONFIGURED)

    # The rest is for this package.

    def info_of(self, stats: QueueStats) -> QueueInfo:
        """What the broker says of a queue, as a `QueueInfo`."""
        return QueueInfo(
            address=stats.name,
            kind=stats.kind,
            parent=stats.parent,
            path=f"{self.name}\\{stats.name}",
            format_name="",
            guid=uuid5(self.guid, stats.name),
            settings=QueueSettings(**stats.settings or {}),
            temporary=False,
            created_at=0.0,
            modified_at=0.0,
            depth=stats.ready,
            locked=stats.unacknowledged,
            staged=0,
            delayed=stats.delayed,
            size=stats.size,
            arrived=stats.arrived,
            departed=stats.departed,
            traits=stats.traits,
            consumers=stats.consumers,
            unknown=stats.unknown,
        )

    def created(self, address: str, kind: QueueKind) -> BrokerQueue:
        """Announces and logs what this connection has just made, and returns it open."""
        self.report(address, Change.CREATED)
        self.actions.trash.note(Verb.CREATE, address)
        queue = BrokerQueue(self, address, None)
        queue.kind = kind
        return queue

    def listing(self, name: str) -> Listing:
        """What this connection has seen of that queue."""
        with self._lock:
            return self._listings.setdefault(name, Listing(self._driver, name))

    def own(self, transaction: Transaction) -> BrokerTransaction:
        """Returns the transaction, and raises if it belongs to another connection."""
        if not isinstance(transaction, BrokerTransaction) or transaction.node is not self:
            raise errors.InvalidSetting("The transaction belongs to another connection.")
        return transaction

    def stamp(self, messages: Sequence[Message], anew: bool = False) -> list[envelope.Envelope]:
        """Gives messages an id, a sender and a time. Unless `anew`, an application's id stays."""
        stamped, now = [], self.clock()
        for message in messages:
            kept = None if anew else self._driver.edited_id(message)
            id = str(uuid4()) if kept is None else kept  # consumers often expect a plain UUID
            stamped.append(envelope.stamp(message, id, self._sender, "", now))
        return stamped

    def publish(
        self,
        queue: str,
        raw_messages: Sequence[RawMessage],
        confirmed: Callable[[Sequence[int]], object] = len,
    ) -> None:
        """Publishes to a queue. `confirmed` gets the positions of those stored, even on failure."""
        if not raw_messages:
            return
        try:
            self.driver.publish(queue, raw_messages)
        except errors.PartlyStored as error:
            confirmed(error.stored)
            raise
        finally:
            self.report(queue)
        confirmed(range(len(raw_messages)))

    def restore_dropped(self, progress: Progress) -> None:
        """Puts back what the broker dropped as a look or a job broke off.

        Those that may now be there twice join `progress.doubtful`.
        """
        if not self.read_only:
            restored = map(self.driver.message, self.driver.restore_dropped())
            progress.doubtful += map(name_of, restored)

    def watcher(self, queue: str | None) -> Watcher:
        """A new watcher of the changes to one queue, or to all."""
        self._check_open()
        return self._enrolled(BrokerWatcher(partial(self._survey, queue), queue))

    def tap_watcher(
        self, address: str, open_tap: Callable[[str], Tap], max_body: int | None
    ) -> Watcher:
        """A new watcher of that address, or of all, that also reports what a tap copies."""
        driver, trim = self.driver, reading.trimmer(max_body)

        def convert(raw: RawMessage) -> Message:
            message = driver.message(raw)
            return trim(replace(message, size=len(message.body), arrived_at=self.clock()))

        return self._enrolled(
            TapWatcher(partial(self._survey, address or None), address, open_tap, convert)
        )

    def announce(self, queue: str = _THE_NODE, change: Change = Change.USED) -> None:
        """Tells this connection's watchers of a change, by default to the node as a whole."""
        self._post(queue, QueueChanged(queue, change))

    def report(self, queue: str, change: Change = Change.USED) -> None:
        """Announces that this connection has changed the queue, and has it counted afresh."""
        self._counts.touch(queue)
        self.announce(queue, change)

    def report_gone(self, queue: str, keys: list[int], removed: bool = True) -> None:
        """Announces that this connection has removed or received these messages."""
        self._counts.touch(queue)
        if all(key < FRONT // 2 for key in keys):
            self.listing(queue).drop(keys)
            cause = Departure.REMOVED if removed else Departure.RECEIVED
            self._post(queue, Departed(queue, keys, cause))
        else:
            self.announce(queue)

    def forget(self, queue: str, change: Change) -> None:
        """Drops all looks at a queue that was purged or deleted, and announces that."""
        self.listing(queue).looks = []
        self.report(queue, change)

    def _check_open(self) -> None:
        if not self._closer.alive:
            raise errors.NodeClosed(f"The connection to {self.name} is closed.")

    def _survey(self, queue: str | None) -> dict[str, QueueStats]:
        self._check_host()
        if queue is None:
            return self._counts.recent(PERIOD_SECONDS * 0.9)  # so that watchers share it
        return {each.name: each for each in self._counts.some([queue])}

    def _enrolled(self, watcher: BrokerWatcher) -> Watcher:
        with self._lock:
            self._watchers.add(watcher)
        return watcher

    def _check_host(self) -> None:
        """Fails over if need be, since counting may use only HTTP, and announces a new host."""
        if self._hosts.has_choice:
            self._driver.ping(PATIENCE_SECONDS)
        if self.host_in_use != self._announced_host:
            self._announced_host = self.host_in_use
            self.announce()

    def _watching(self) -> list[BrokerWatcher]:
        with self._lock:
            return list(self._watchers)

    def _post(self, queue: str, event: Event) -> None:
        for watcher in self._watching():
            watcher.post(queue, event)


def _name(address: str) -> str:
    if not (isinstance(address, str) and address):
        raise errors.InvalidAddress("A name is text of at least one character.")
    if identity.printable(address) != address:
        raise errors.InvalidAddress("The name is not valid Unicode.")
    return address
