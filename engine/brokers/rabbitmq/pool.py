"""The connections of one driver, each lent to one user at a time."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pika import spec

from engine.api.resource import Resource
from engine.brokers.access import Login
from engine.brokers.rabbitmq import failures
from engine.brokers.rabbitmq.connection import AmqpConnection
from engine.model.errors import AccessDenied, MessagingError, SharingViolation

_POLL_SECONDS = 0.5
_MOST_IDLE = 4
_STRICT_COUNTERS = {"4.2.6": "4.2.7", "4.3.0": "4.3.1"}  # each with the release that relented


class AmqpPool(Resource):
    """Lends connections, and keeps their heart-beats going.

    Those that publish are kept apart, since an alarm blocks them, and the others must go on.
    """

    def __init__(self, login: Login) -> None:
        self.closing = threading.Event()
        self.last_put_back: dict[str, int] = {}  # how many, by quorum queue
        self.renewed: dict[str, set[bytes]] = defaultdict(set)  # marks of what holds republished
        self._login = login
        self._lock = threading.Lock()
        self._connections: set[AmqpConnection] = set()
        self._idle: dict[bool, list[AmqpConnection]] = {False: [], True: []}
        self._poller = threading.Thread(target=self._poll_all, name="RabbitMQ heart", daemon=True)
        self._poller.start()

    def borrow(self, publishes: bool = False) -> AmqpConnection:
        """An idle connection, or else a new one."""
        while connection := self._next_idle(publishes):
            connection.poll()
            if not connection.is_broken:
                return connection
            self._drop(connection)
        connection = AmqpConnection(self._login, self.closing)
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

    def counts(self, queue: str) -> tuple[int, int]:
        """How many ready messages and how many consumers a queue has now."""
        with self.lent() as connection:
            try:
                reply = connection.call(spec.Queue.Declare(queue=queue, passive=True))
            except AccessDenied as error:
                version = connection.server["version"]
                if isinstance(error, SharingViolation) or version not in _STRICT_COUNTERS:
                    raise
                raise AccessDenied(
                    f"RabbitMQ {version} counts “{queue}” only for users with the configure right "
                    f"on it. Ask for that right, or for RabbitMQ {_STRICT_COUNTERS[version]}."
                ) from None
        return reply.message_count, reply.consumer_count

    def close(self) -> None:
        with self._lock:
            self.closing.set()
            connections, self._connections = self._connections, set()
        self._poller.join()
        for connection in connections:
            connection.close()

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
