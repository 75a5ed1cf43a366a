"""Who is connected to a served node. It goes through the node, so that any process can see it."""

import threading
from collections.abc import Mapping
from contextlib import suppress

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.errors import MessagingError
from engine.network.server import Caller, Server
from engine.service.definitions import bookkeeping
from engine.service.definitions.kinds import Definition, Kind
from engine.service.serving_state import SERVER_CLAIM

_ROUND_SECONDS = 0.5
_DISMISSALS = "dismissal"  # the kind of definition whose names are ids of connections to end


class Connection(Definition, frozen=True):
    """A client that has logged in to a served node."""

    peer: str
    since: float
    user: str
    kind: str
    encrypted: bool
    subscriptions: tuple[str, ...]

    @property
    def id(self) -> str:
        """Tells it from an earlier connection from the same port."""
        return f"{self.peer} {self.since}"


class _Listing(Definition, frozen=True):
    connections: tuple[Connection, ...]


_LISTING = Kind("connections", _Listing)


def connections(node: Node) -> list[Connection]:
    """The clients that have logged in to the node's server, oldest first."""
    stored = _LISTING.read(node) if node.claimant(SERVER_CLAIM) else []
    return [each for entry in stored if entry.value for each in entry.value.connections]


def disconnect(node: Node, connection: Connection) -> None:
    """Asks the node's server to end a connection, which it does within a moment."""
    node.define(_DISMISSALS, connection.id, "{}", logged=False)


class ConnectionRegistry(Resource):
    """Publishes a server's connections, and ends those that `disconnect` names.

    `kinds` has a word for each protocol.
    """

    def __init__(self, node: Node, server: Server, kinds: Mapping[str, str]) -> None:
        self._node = node
        self._server = server
        self._kinds = kinds
        self._listed: tuple[Connection, ...] = ()
        self._publish(())  # a server that crashed has left its own
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="queuescope-callers", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        with suppress(MessagingError):
            self._publish(())

    def _run(self) -> None:
        while not self._closing.wait(_ROUND_SECONDS):
            with suppress(MessagingError):  # whatever ails the node, its clients meet it too
                self._round()

    def _round(self) -> None:
        callers = {self._described(each): each for each in self._server.callers if each.user}
        for id in self._node.definitions(_DISMISSALS) if self._listed else ():
            for connection in [each for each in callers if each.id == id]:
                callers.pop(connection).wire.interrupt()
            self._node.define(_DISMISSALS, id, None, logged=False)
        if tuple(callers) != self._listed:
            self._publish(tuple(callers))

    def _described(self, caller: Caller) -> Connection:
        wire, kind = caller.wire, self._kinds[caller.protocol]
        subscriptions = tuple(caller.subscriptions.copy().values())
        return Connection(wire.peer, caller.since, caller.user, kind, wire.encrypted, subscriptions)

    def _publish(self, listed: tuple[Connection, ...]) -> None:
        listing = _Listing(listed) if listed else None
        bookkeeping.write(self._node, _LISTING, _LISTING.name, listing)
        self._listed = listed
