"""Makes a call of a method, and keeps track of the things that the server holds for it."""

import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

from msgspec import DecodeError, msgpack

from engine.api.deadline import Deadline
from engine.api.node import Node
from engine.model import errors
from engine.network.remote.client import Client
from engine.network.remote.connection import RemoteConnection, Reply
from engine.network.remote.methods import METHODS

T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 5.0  # so that no thread of the server is tied up for good
_LARGEST = 2**63 - 1
_numbers = count(1)


class Handle:
    """Stands for something on the server, which lets go of it once this is dropped."""

    def __init__(self, calls: "Calls") -> None:
        self.calls = calls
        self.number = next(_numbers)
        self.forget = weakref.finalize(self, calls.client.forgotten.append, self.number)

    def attach(self, connection: RemoteConnection) -> None:
        """Makes it known on that connection, or raises. It runs before each call that names it."""

    def took_part(self, connection: RemoteConnection, result: object) -> None:
        """Notes that a call which had it as an argument has succeeded."""


class Calls:
    """Calls the methods of one remote node by their names on the wire."""

    def __init__(self, client: Client, node: Node) -> None:
        self.client = client
        self._node = weakref.proxy(node)

    def __call__(  # type: ignore[type-var]
        self,
        name: str,
        on: Handle | None = None,
        keep_as: Handle | None = None,
        connection: RemoteConnection | None = None,
        /,
        **arguments: Any,
    ) -> T:
        """Calls a method of `on`, or of the node, and returns a result of the table's type.

        If it opens something, the server keeps that under the handle `keep_as`.
        """
        connection = connection or self.client.connection()
        with uninterrupted(connection):
            result: T = read(name, self.start(connection, name, on, keep_as, arguments).take())
        for each in arguments.values():
            if isinstance(each, Handle):
                each.took_part(connection, result)
        return result

    def start(
        self,
        connection: RemoteConnection,
        name: str,
        on: Handle | None,
        keep_as: Handle | None,
        arguments: dict[str, Any],
    ) -> Reply:
        """Sends a call without waiting for its reply."""
        if METHODS[name].changes:
            self._node.check_writable()
        headers = {"method": name, "on": str(self._plain(connection, on) or 0)}
        if keep_as:
            headers["keep-as"] = str(keep_as.number)
        try:
            body = msgpack.encode(
                {key: self._plain(connection, each) for key, each in arguments.items()}
            )
        except UnicodeError:
            raise errors.InvalidSetting("Some of the text is not valid Unicode.") from None
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise errors.InvalidSetting(f"An argument cannot be sent: {error}.") from None
        return connection.ask(headers, body)

    def own(self, thing: T, what: str) -> T:
        """Returns the handle, or None, and raises if it belongs to another connection."""
        if thing is None or (isinstance(thing, Handle) and thing.calls is self):
            return thing
        raise errors.InvalidSetting(f"The {what} belongs to another connection.")

    def _plain(self, connection: RemoteConnection, value: object) -> object:
        if isinstance(value, Handle):
            value.attach(connection)
            return value.number
        return sendable(value)


def sendable(value: object) -> object:
    """The value in a form that MessagePack can carry.

    Past 64 bits a number is as good as the largest, and broken text matches nothing anyway.
    """
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return max(-_LARGEST, min(value, _LARGEST)) if type(value) is int else value


def read(name: str, reply: bytes | None) -> Any:
    """Decodes the reply to a call of that method."""
    with readable():
        return METHODS[name].result.decode(reply or b"")


@contextmanager
def readable() -> Iterator[None]:
    """Turns a failure to decode a reply into a `ProtocolError`."""
    try:
        yield
    except (DecodeError, ValueError, IndexError, RecursionError) as error:
        raise errors.ProtocolError(f"The node's reply cannot be read: {error}.") from None


@contextmanager
def uninterrupted(connection: RemoteConnection) -> Iterator[None]:
    """Cuts the connection if Ctrl-C or the like interrupts a call.

    Only the end of the connection undoes what the caller never heard of.
    """
    try:
        yield
    except errors.MessagingError:
        raise
    except BaseException:
        connection.cut(errors.ConnectionLost(f"A call to {connection.place} was interrupted."))
        raise


def waiting(attempt: Callable[[float], T], timeout: float | None) -> T:
    """Repeats a short wait until it has a result, the time is up, or the server ends it early."""
    deadline = Deadline(timeout)
    while True:
        seconds, began = min(deadline.remaining, _LONGEST_WAIT_SECONDS), time.monotonic()
        result = attempt(seconds)
        if result or seconds < _LONGEST_WAIT_SECONDS or time.monotonic() - began < seconds / 2:
            return result
