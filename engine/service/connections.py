"""Lists a server's connections in its node, where `Node.clients` finds them in any process."""

import threading
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from engine.api.clients import DISMISSALS, LISTING
from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.clients import Client
from engine.model.errors import MessagingError
from engine.network.server import STOMP, Caller, Server

_ROUND_SECONDS = 0.5


class ConnectionRegistry(Resource):
    """Publishes a server's connections, and ends those that `Node.close_client` names.

    `kinds` has a word for each protocol.
    """

    def __init__(self, node: Node, server: Server, kinds: Mapping[str, str]) -> None:
        self._node = node
        self._server = server
        self._kinds = kinds
        self._listed: tuple[Client, ...] = ()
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
        for id in self._node.definitions(DISMISSALS) if self._listed else ():
            for client in [each for each in callers if each.id == id]:
                callers.pop(client).wire.interrupt()
            self._node.define(DISMISSALS, id, None, logged=False)
        if tuple(callers) != self._listed:
            self._publish(tuple(callers))

    def _described(self, caller: Caller) -> Client:
        wire, is_ours = caller.wire, caller.protocol != STOMP
        return Client(
            id=f"{wire.peer} {caller.since}",  # not that of an earlier one from the same port
            name=caller.name or ("QueueScope" if is_ours else caller.user),
            host=wire.peer,
            user=caller.user,
            protocol=self._kinds[caller.protocol],
            encrypted=wire.encrypted,
            since=caller.since,
            is_ours=is_ours,
            subscriptions=tuple(caller.subscriptions.copy().values()),
        )

    def _publish(self, listed: tuple[Client, ...]) -> None:
        text = msgspec.json.encode(listed).decode() if listed else None
        self._node.define(LISTING, LISTING, text, logged=False)
        self._listed = listed
