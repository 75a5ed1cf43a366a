"""The connections of one driver."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engine.api.resource import Resource
from engine.brokers.access import Login, unreachable
from engine.brokers.activemq.connection import Connection
from engine.brokers.location import BrokerLocation
from engine.model import errors
from engine.network import failover

_MOST_SPARE = 4


class Pool(Resource):
    """Lends connections, and can end them all from any thread."""

    def __init__(self, login: Login, on_login: Callable[[str], None], silence: float = 0) -> None:
        """`silence` is as for a `Connection`."""
        self._login, self._on_login, self._silence = login, on_login, silence
        self._lock = threading.Lock()
        self._spare: list[Connection] = []
        self._lent: set[Connection] = set()
        self.is_closed = False

    def borrow(self, timeout: float | None = None) -> Connection:
        """A connection that has just answered."""
        login = self._login
        while True:
            with self._lock:
                self.check_open()
                if not self._spare:
                    break
                self._lent.add(connection := self._spare.pop())
            patience = timeout or connection.patience
            try:
                connection.ping(failover.QUICK_SECONDS if login.hosts.has_choice else patience)
            except errors.MessagingError as error:
                self.discard(connection)
                if isinstance(error, errors.TimedOut) and not login.hosts.has_choice:
                    raise
            else:
                return connection
        with self.guarding(connection := login.reach(self._dial, timeout or login.timeout)):
            self._on_login(connection.broker_id)
        return connection

    def give_back(self, connection: Connection) -> None:
        """Takes a connection back, and keeps it if it can be used again."""
        with self._lock:
            if connection.is_reusable and not self.is_closed and len(self._spare) < _MOST_SPARE:
                self._lent.discard(connection)
                self._spare.append(connection)
                return
        if connection.is_reusable:
            connection.say_goodbye()
        self.discard(connection)

    def discard(self, connection: Connection) -> None:
        """Closes a borrowed connection."""
        connection.close()
        with self._lock:
            self._lent.discard(connection)

    @contextmanager
    def guarding(self, connection: Connection) -> Iterator[None]:
        """Discards the connection if the block fails, as frames may still be on their way."""
        try:
            yield
        except BaseException as error:
            self.discard(connection)
            if isinstance(error, errors.ConnectionLost | errors.NotANode):
                self.check_open()
            raise

    @contextmanager
    def lent(self) -> Iterator[Connection]:
        """A connection during the block."""
        with self.guarding(connection := self.borrow()):
            yield connection
        self.give_back(connection)

    def check_open(self) -> None:
        """Raises `NodeClosed` after `close`."""
        if self.is_closed:
            raise errors.NodeClosed("The connection to the broker is closed.")

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            spare, lent, self._spare = self._spare, list(self._lent), []
        for connection in spare:
            connection.say_goodbye()
        for connection in spare + lent:
            connection.close()

    def _dial(self, where: BrokerLocation, timeout: float) -> Connection:
        try:
            opened = socket.create_connection((where.host, where.port), timeout)
        except (OSError, ValueError) as error:
            raise unreachable(where.place, error) from None
        with self.guarding(connection := Connection(opened, where.place, self._silence)):
            with self._lock:
                self.check_open()
                self._lent.add(connection)
            connection.log_in(self._login, where, timeout)
        return connection
