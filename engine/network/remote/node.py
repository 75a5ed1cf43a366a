"""A connection to a node that is served elsewhere."""

import time
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from engine.api.actions import Actions
from engine.api.deadline import check_timeout
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.actions import NodeSettings
from engine.model.activity import HistoryEntry, Vitals
from engine.model.address import check_name, parse_address
from engine.model.capabilities import Capability
from engine.model.clients import Client as ListedClient
from engine.model.clients import Clients
from engine.model.errors import AccessDenied, NodeBusy, TimedOut
from engine.model.queues import Access, QueueInfo
from engine.network.remote import trust
from engine.network.remote.actions import RemoteActions
from engine.network.remote.calling import Calls, read, uninterrupted
from engine.network.remote.client import Client
from engine.network.remote.connection import RemoteConnection
from engine.network.remote.location import Location
from engine.network.remote.queue import RemoteQueue
from engine.network.remote.transaction import RemoteTransaction
from engine.network.remote.watcher import RemoteWatcher

_MARGIN_SECONDS = 0.5  # for the node to say itself why it could not answer a ping in time
_LONGEST_PING_SECONDS = 3600.0


class RemoteNode(Node):
    """A `Node` whose calls run on a server. After a break, the next call connects again."""

    def __init__(self, location: Location, password: str | None, timeout: float | None) -> None:
        check_timeout(timeout)
        self._client = client = Client(location, password, timeout)
        self._calls = Calls(client, self)
        weakref.finalize(self, client.drop).atexit = False
        try:
            client.connection()
        except BaseException:
            client.drop()
            raise
        welcome = client.welcome
        assert welcome
        self.name, self.guid, self._user = welcome.name, welcome.guid, welcome.user
        self.location = str(location)
        self._staged_on: dict[int, RemoteConnection] = {}
        trust.note_named(self.location)

    def __repr__(self) -> str:
        return f"<Node {self.name} at {self.location}>"

    def close(self) -> None:
        self._client.close()

    def create_queue(self, address: str, **settings: Any) -> Queue:
        parse_address(address)
        return self._queue("Node.create_queue", address=address, settings=settings)

    def create_topic(self, name: str, **settings: Any) -> Queue:
        parse_address(name)
        return self._queue("Node.create_topic", name=name, settings=settings)

    def create_temporary_queue(self, **settings: Any) -> Queue:
        return self._queue("Node.create_temporary_queue", settings=settings)

    def create_temporary_topic(self, **settings: Any) -> Queue:
        return self._queue("Node.create_temporary_topic", settings=settings)

    def open(
        self, address: str, *, access: Access | str | None = None, exclusive: bool = False
    ) -> Queue:
        may_be_made = parse_address(address).node is not None  # as an outgoing queue
        only_looks = not exclusive and access in (None, Access.PEEK, "peek")
        if self.read_only and not (only_looks and (not may_be_made or self.exists(address))):
            self.check_writable()
        return self._queue("Node.open", address=address, access=access, exclusive=bool(exclusive))

    def describe(self, addresses: Iterable[str] | None = None) -> list[QueueInfo]:
        return self._calls("Node.describe", addresses=None if addresses is None else [*addresses])

    def transaction(self) -> Transaction:
        return RemoteTransaction(self._calls, self)

    def release(self, holder: int) -> int:
        return self._calls("Node.release", holder=holder)

    def history(self, message_id: str) -> list[HistoryEntry]:
        return self._calls("Node.history", message_id=str(message_id))

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        return RemoteWatcher(self._calls, self, None, max_body)

    def ping(self, timeout: float = 2.0) -> float:
        """Times the path of a message: over the network, to the node's disk, and back."""
        check_timeout(timeout)
        timeout = min(timeout, _LONGEST_PING_SECONDS)
        connection = self._client.connection(timeout + _MARGIN_SECONDS)
        start, asked_at = time.perf_counter(), time.monotonic()
        with uninterrupted(connection):
            asked = self._calls.start(connection, "Node.ping", None, None, {"timeout": timeout})
            reply = asked.take(timeout + _MARGIN_SECONDS)
        if reply is None and connection.heard_at > asked_at + _MARGIN_SECONDS:
            raise NodeBusy(f"{connection.place} is alive, but too busy to answer in time.")
        if reply is None:
            raise TimedOut(f"{connection.place} did not answer in time.")
        read("Node.ping", reply)
        return time.perf_counter() - start

    @property
    def actions(self) -> Actions:
        return RemoteActions(self._calls, self, self._user, self._staged_on)

    def settings(self) -> NodeSettings:
        return self._calls("Node.settings")

    def configure(self, **settings: Any) -> NodeSettings:
        return self._calls("Node.configure", settings=settings)

    def vitals(self) -> dict[str, Vitals]:
        return self._calls("Node.vitals")

    def clients(self, queue: str | None = None) -> Clients:
        return self._calls("Node.clients", queue=queue)

    def close_client(self, client: ListedClient) -> bool:
        return self._calls("Node.close_client", client=client)

    def definitions(self, kind: str) -> dict[str, str]:
        return self._calls("Node.definitions", kind=kind)

    def define(self, kind: str, name: str, definition: str | None, logged: bool = True) -> None:
        check_name(name)
        self._calls("Node.define", kind=kind, name=name, definition=definition, logged=logged)

    def claim(self, job: str) -> bool:
        raise AccessDenied(Capability.HOSTING.value)

    def give_up(self, job: str) -> None:
        raise AccessDenied(Capability.HOSTING.value)

    def claimant(self, job: str) -> str | None:
        raise AccessDenied(Capability.HOSTING.value)

    def back_up(self, path: Path, progress: Progress | None = None, replace: bool = False) -> None:
        raise AccessDenied(Capability.HOSTING.value)

    def _queue(self, method: str, **arguments: Any) -> Queue:
        return RemoteQueue(self._calls, self, method, None, arguments)
