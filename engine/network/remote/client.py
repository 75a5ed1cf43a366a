"""Logs in, and does so again when the connection has broken. It never repeats a call."""

import threading
from collections import deque
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from functools import partial

from msgspec import DecodeError, msgpack

from engine.model import errors
from engine.network.dialling import dial, greet
from engine.network.remote import passwords, trust
from engine.network.remote.connection import SILENCE_SECONDS, RemoteConnection
from engine.network.remote.errors import FINAL, OtherNode, PasswordNeeded
from engine.network.remote.location import Location
from engine.network.remote.methods import PROTOCOL, Welcome
from engine.network.wire import Wire

_LOGIN_SECONDS = 120.0  # after wrong logins a node is slow to answer, though not silent


class Client:
    """Keeps one logged-in connection to a served node."""

    def __init__(self, location: Location, password: str | None, timeout: float | None) -> None:
        self.welcome: Welcome | None = None
        self.forgotten: deque[int] = deque()
        self._location = location
        self._timeout = min(timeout or SILENCE_SECONDS, _LOGIN_SECONDS)
        self._password = passwords.find(location) if password is None else password
        self._closed: errors.NodeClosed | None = None
        self._dialling = threading.Lock()
        self._connection = self._dial()

    def connection(self, timeout: float = _LOGIN_SECONDS) -> RemoteConnection:
        """The connection, once it has logged in. A broken one is replaced first."""
        with self._dialling:
            self.check_open()
            if not (self._connection.is_open or isinstance(self._connection.failure, FINAL)):
                self._connection = self._dial()
            connection = self._connection
        connection.await_login(timeout)
        return connection

    def check_open(self) -> None:
        """Raises `NodeClosed` after `close`."""
        if self._closed:
            raise copy(self._closed)

    def close(self) -> None:
        """Ends the connection for good, and waits for the server to release what it held."""
        with self._dialling:
            self._closed = errors.NodeClosed(f"The connection to {self._location} is closed.")
        self._connection.close(self._closed)

    def drop(self) -> None:
        """Cuts the connection at once, when nothing refers to the node. Any thread may call it."""
        self._connection.cut(errors.NodeClosed())

    def _dial(self) -> RemoteConnection:
        return RemoteConnection(self._location.place, self._log_in, self.forgotten)

    def _log_in(self) -> Wire:
        location = self._location
        check = partial(trust.check_certificate, location) if location.is_encrypted else None
        with ExitStack() as undo:
            wire = undo.enter_context(dial(location.host, location.port, check, self._timeout))
            if self._password is None:
                raise PasswordNeeded(
                    f"{location.account} needs a password, and neither QUEUESCOPE_PASSWORD nor "
                    "the system keyring has one."
                )
            try:
                login = {"login": location.user, "passcode": self._password}
                reply = greet(wire, PROTOCOL, login, self._timeout)
                welcome = msgpack.decode(reply.body, type=Welcome)
            except UnicodeError:
                raise errors.WrongLogin("The password is not valid Unicode text.") from None
            except DecodeError:
                raise errors.NotANode(f"{location.place} is not a QueueScope node.") from None
            if self.welcome and self.welcome.guid != welcome.guid:
                raise OtherNode(f"{location.place} is now another node than “{self.welcome.name}”.")
            self.welcome = welcome
            self._location = replace(location, tls=location.is_encrypted, fingerprint="")
            undo.pop_all()
        return wire
