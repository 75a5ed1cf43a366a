"""The lines of one driver, each lent to one user at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pika import spec

from engine.api.resource import Resource
from engine.brokers.access import Login
from engine.brokers.rabbitmq import failures
from engine.brokers.rabbitmq.connection import AmqpConnection
from engine.model.errors import MessagingError

_TENDING_SECONDS = 0.5
_MOST_IDLE = 4


class ConnectionPool(Resource):
    """Lines that publish are kept apart, since an alarm blocks them, and the others must go on."""

    def __init__(self, login: Login) -> None:
        self.closing = threading.Event()
        self.last_put_back: dict[str, int] = {}  # how many, by quorum queue
        self._login = login
        self._lock = threading.Lock()
        self._lines: set[AmqpConnection] = set()
        self._idle: dict[bool, list[AmqpConnection]] = {False: [], True: []}
        self._keeper = threading.Thread(target=self._keep, name="RabbitMQ heart", daemon=True)
        self._keeper.start()

    def borrow(self, publishes: bool = False) -> AmqpConnection:
        while line := self._next_idle(publishes):
            line.tend()
            if not line.is_broken:
                return line
            self._drop(line)
        line = AmqpConnection(self._login, self.closing)
        with self._lock:
            if not self.closing.is_set():
                self._lines.add(line)
                return line
        line.close()
        raise failures.closed()

    def give_back(self, line: AmqpConnection) -> None:
        """With all that it holds."""
        self._return(line, publishes=False, resets=True)

    @contextmanager
    def lent(self, publishes: bool = False) -> Iterator[AmqpConnection]:
        """For work that holds no messages."""
        line = self.borrow(publishes)
        try:
            yield line
        except MessagingError:
            # A blocked line stays, so that the next send is refused before anything goes out.
            self._return(line, publishes, resets=not line.blocked)
            raise
        except BaseException:
            self._drop(line)
            raise
        self._return(line, publishes, resets=False)

    def call(self, method: Any) -> Any:
        with self.lent() as line:
            return line.call(method)

    def counts(self, queue: str) -> tuple[int, int]:
        """Of ready messages and of consumers, as they are now."""
        reply = self.call(spec.Queue.Declare(queue=queue, passive=True))
        return reply.message_count, reply.consumer_count

    def close(self) -> None:
        with self._lock:
            self.closing.set()
            lines, self._lines = self._lines, set()
        self._keeper.join()
        for line in lines:
            line.close()

    def _next_idle(self, publishes: bool) -> AmqpConnection | None:
        with self._lock:
            if self.closing.is_set():
                raise failures.closed()
            idle = self._idle[publishes]
            return idle.pop() if idle else None

    def _return(self, line: AmqpConnection, publishes: bool, resets: bool) -> None:
        with suppress(MessagingError):
            if resets:
                line.reset()
            with self._lock:
                if not line.is_broken and len(self._idle[publishes]) < _MOST_IDLE:
                    self._idle[publishes].append(line)
                    return
        self._drop(line)

    def _drop(self, line: AmqpConnection) -> None:
        with self._lock:
            self._lines.discard(line)
        line.close()

    def _keep(self) -> None:
        while not self.closing.wait(_TENDING_SECONDS):
            with self._lock:
                lines = list(self._lines)
            for line in lines:
                line.tend()
