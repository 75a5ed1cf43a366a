"""The connections of one driver, each lent to one user at a time."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pika import spec

from engine.api.deadline import Deadline
from engine.api.resource import Resource
from engine.brokers import access
from engine.brokers.access import Login
from engine.brokers.driver import RawMessage
from engine.brokers.location import BrokerLocation
from engine.brokers.rabbitmq import failures
from engine.brokers.rabbitmq.connection import AmqpConnection
from engine.brokers.rabbitmq.management import Management
from engine.model.errors import (
    AccessDenied,
    ConnectionLost,
    MessagingError,
    NotANode,
    SharingViolation,
    TimedOut,
)

_POLL_SECONDS = 0.5
_MOST_IDLE = 4
_LEADER_SECONDS = 0.25  # for which a node awaits a leader's counts, before it gives zeros
_MOST_SLOW_COUNTS = 4
_ELECTION_SECONDS = 0.5
_STRICT_COUNTERS = {"4.2.6": "4.2.7", "4.3.0": "4.3.1"}  # each with the release that relented


class AmqpPool(Resource):
    """Lends connections, and keeps their heart-beats going.

    Those that publish are kept apart, since an alarm blocks them, and the others must go on.
    """

    def __init__(self, login: Login) -> None:
        self.closing = threading.Event()
        self.last_put_back: dict[str, int] = {}  # how many, by quorum queue
        self.renewed: dict[str, set[bytes]] = defaultdict(set)  # marks of what holds republished
        self.management: Management | None = None  # once it is known to be this broker's
        self.in_doubt: list[RawMessage] = []  # what a break may have left beside its copy
        self._login = login
        self._lock = threading.Lock()
        self._connections: set[AmqpConnection] = set()
        self._idle: dict[bool, list[AmqpConnection]] = {False: [], True: []}
        self._poller = threading.Thread(target=self._poll_all, name="RabbitMQ heart", daemon=True)
        self._poller.start()

    @property
    def is_clustered(self) -> bool:
        """Whether the broker has several nodes."""
        return bool(self.management and self.management.is_clustered)

    def borrow(self, publishes: bool = False) -> AmqpConnection:
        """An idle connection, or else a new one."""
        while connection := self._next_idle(publishes):
            if connection.host != self._login.hosts.current:
                connection.abandon()
            connection.poll()
            if not connection.is_broken:
                return connection
            self._drop(connection)
        connection = self._login.reach(self._dial, self._login.timeout)
        with self._lock:
            if not self.closing.is_set():
                self._connections.add(connection)
                return connection
        connection.close()
        raise failures.closed()

    def give_back(self, connection: AmqpConnection) -> None:
        """Takes a connection back, and returns all that it holds to the queues."""
        self._return(connection, publishes=False, resets=True)

    @contextmanager
    def lent(self, publishes: bool = False) -> Iterator[AmqpConnection]:
        """A connection during the block, for work that holds no messages."""
        connection = self.borrow(publishes)
        try:
            yield connection
        except MessagingError:
            # A blocked connection stays, so that the next send is refused before anything goes out.
            self._return(connection, publishes, resets=not connection.blocked)
            raise
        except BaseException:
            self._drop(connection)
            raise
        self._return(connection, publishes, resets=False)

    def call(self, method: Any) -> Any:
        """Sends one method on any connection, and returns the reply."""
        with self.lent() as connection:
            return connection.call(method)

    def ask(self, method: Any, patience: float | None = None) -> Any:
        """Like `call`, for a method that changes nothing, and so can go on to another host."""
        connection = None
        try:
            with self.lent() as connection:
                return connection.call(method, patience)
        except ConnectionLost:
            if not (connection and self._login.hosts.has_choice):  # so all have been tried
                raise
        with self.lent() as connection:
            return connection.call(method, patience)

    def counts(self, queue: str) -> tuple[int, int]:
        """How many ready messages and how many consumers a queue has now."""
        try:
            reply = self.ask(spec.Queue.Declare(queue=queue, passive=True))
        except AccessDenied as error:
            with self.lent() as connection:
                version = connection.server["version"]
            if isinstance(error, SharingViolation) or version not in _STRICT_COUNTERS:
                raise
            raise AccessDenied(
                f"RabbitMQ {version} counts “{queue}” only for users with the configure right "
                f"on it. Ask for that right, or for RabbitMQ {_STRICT_COUNTERS[version]}."
            ) from None
        return reply.message_count, reply.consumer_count

    def sure_counts(self, queue: str, type: str) -> tuple[int, int]:
        """Like `counts`, but it checks the zeros of a quorum queue, and waits out an election.

        The broker also gives zeros when the queue's leader is dead, or slow to answer.
        """
        counts = self.counts(queue)
        if type != "quorum" or any(counts):
            return counts
        if self.management and not self.management.has_leader(queue):
            self._await_leader(queue, self.management)
        for _ in range(_MOST_SLOW_COUNTS):
            start = time.monotonic()
            if any(counts := self.counts(queue)) or time.monotonic() - start < _LEADER_SECONDS:
                break
        return counts

    def close(self) -> None:
        with self._lock:
            self.closing.set()
            connections, self._connections = self._connections, set()
        self._poller.join()
        for connection in connections:
            connection.close()

    def _await_leader(self, queue: str, management: Management) -> None:
        deadline, is_elected = Deadline(access.PATIENCE_SECONDS), False
        while not is_elected:
            if not deadline.remaining:
                raise TimedOut(f"“{queue}” has no leader. Too many of its nodes may be down.")
            is_elected = management.has_leader(queue)
            # Also once it is elected, since it has yet to take back what the dead node held.
            if self.closing.wait(_ELECTION_SECONDS):
                raise failures.closed()

    def _dial(self, host: BrokerLocation, timeout: float) -> AmqpConnection:
        connection = AmqpConnection(self._login, self.closing, host, timeout)
        name = connection.server.get("cluster_name", "")
        if self._login.hosts.has_choice and self.management and not self.management.admits(name):
            connection.close()
            raise NotANode(f"{host.place} belongs to another cluster, “{name}”.")
        return connection

    def _next_idle(self, publishes: bool) -> AmqpConnection | None:
        with self._lock:
            if self.closing.is_set():
                raise failures.closed()
            idle = self._idle[publishes]
            return idle.pop() if idle else None

    def _return(self, connection: AmqpConnection, publishes: bool, resets: bool) -> None:
        with suppress(MessagingError):
            if resets:
                connection.reset()
            with self._lock:
                if not connection.is_broken and len(self._idle[publishes]) < _MOST_IDLE:
                    self._idle[publishes].append(connection)
                    return
        self._drop(connection)

    def _drop(self, connection: AmqpConnection) -> None:
        with self._lock:
            self._connections.discard(connection)
        connection.close()

    def _poll_all(self) -> None:
        while not self.closing.wait(_POLL_SECONDS):
            with self._lock:
                connections = list(self._connections)
            for connection in connections:
                connection.poll()
