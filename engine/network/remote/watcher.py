"""The event stream of a remote node or queue. It reports a gap after a broken connection."""

import threading

from msgspec import Raw

from engine.api.deadline import check_timeout
from engine.api.node import Node
from engine.api.watcher import Watcher
from engine.model.errors import MessagingError, NodeClosed
from engine.model.events import Event, Missed
from engine.network.remote.calling import Calls, Handle, readable, waiting
from engine.network.remote.connection import RemoteConnection
from engine.network.remote.packing import unpack_events


class RemoteWatcher(Handle, Watcher):
    """A `Watcher` that polls its twin on the server."""

    def __init__(
        self, calls: Calls, node: Node, queue: Handle | None, max_body: int | None
    ) -> None:
        super().__init__(calls)
        self._node = node  # a node that nothing refers to closes itself
        self._queue = queue
        self._max_body = max_body
        self._closed = False
        self._polling = threading.Lock()
        self._connection = self._begin(calls.client.connection())

    def poll(self, timeout: float | None = 0) -> list[Event]:
        check_timeout(timeout)
        try:
            with self._polling:
                return waiting(self._poll, timeout)
        except MessagingError as error:
            if self._closed or isinstance(error, NodeClosed):
                return []
            raise

    def close(self) -> None:
        self._closed = True
        self.forget()
        self._connection.report_forgotten()  # which ends a poll

    def _begin(self, connection: RemoteConnection) -> RemoteConnection:
        name = "Queue.watch" if self._queue else "Node.watch"
        self.calls(name, self._queue, self, connection, max_body=self._max_body)
        return connection

    def _poll(self, timeout: float) -> list[Event]:
        if self._closed:
            return []
        if (connection := self.calls.client.connection()) is not self._connection:
            self._connection = self._begin(connection)
            return [Missed(0)]  # how many is not known
        packed: list[tuple[int, Raw]] = self.calls(
            "Watcher.poll", self, None, connection, timeout=timeout
        )
        with readable():
            return unpack_events(packed)
