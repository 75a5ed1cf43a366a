"""Answers the calls of a node's neighbours."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.errors import AccessDenied, LinkPaused, MessagingError, NodeClosed
from engine.network.server import Caller
from engine.network.wire import Wire
from engine.protocols.stomp.frames import Frame
from engine.service.channels import network_state, pairing
from engine.service.channels.claims import try_claim
from engine.service.channels.conversation import Conversation, LinkChanged
from engine.service.channels.handshake import Handshake, Hello, time_limited
from engine.service.channels.links import Links
from engine.service.channels.model import Link


class ChannelListener(Resource):
    """Answers the calls of a node's neighbours, as one of the protocols of its server."""

    def __init__(self, node: Node, home: Path) -> None:
        self._links = Links(node, home)
        self._answering: dict[Wire, str] = {}  # with the id of the link, once that is known
        self._changed = threading.Condition()
        self._closed = False

    def protocol(self, caller: Caller, greeting: Frame) -> None:
        """Answers one call, and returns when it has ended."""
        links, wire = self._links, caller.wire
        links.node.check_writable()
        with self._answer(wire):
            with time_limited(wire):
                handshake = Handshake(links.node, links.home, wire)
                other = handshake.answer(greeting)
                if other.secret:
                    pairing.admit(links, wire, handshake, other)
                    return
            link = self._link_of(other, wire)
            caller.welcome(f"node {link.name}")
            self._replace_earlier_call(wire, link)
            with try_claim(links.node, network_state.connection_claim(link)) as is_ours:
                if not is_ours:
                    raise AccessDenied(f"Node “{links.node.name}” still has another connection.")
                handshake.introduce(handshake.hello())
                self._converse(link, wire)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for wire in self._answering:
                wire.interrupt()
            self._changed.wait_for(lambda: not self._answering)

    @contextmanager
    def _answer(self, wire: Wire) -> Iterator[None]:
        with self._changed:
            if self._closed:
                raise NodeClosed("The node is closing.")
            self._answering[wire] = ""
        try:
            yield
        finally:
            with self._changed:
                del self._answering[wire]
                self._changed.notify_all()

    def _link_of(self, other: Hello, wire: Wire) -> Link:
        here = self._links.node.name
        entry = self._links.find(lambda link: (link.id, link.key) == (other.link, other.key))
        if entry is None or entry.value is None:
            raise AccessDenied(
                f"Node “{here}” has no link to this “{other.name}”. "
                "After a link is removed, or a node is copied or restored, link the two again."
            )
        if not entry.approved:
            raise AccessDenied(f"On node “{here}” the link awaits approval.")
        if not entry.value.enabled:
            raise LinkPaused(f"Node “{here}” has paused the link.")
        address = pairing.address_of(other, wire)
        link = replace(entry.value, **address)
        if link != entry.value:
            self._links.change(entry.name, **address)
        return link

    def _replace_earlier_call(self, wire: Wire, link: Link) -> None:
        """Ends the link's earlier call, which the neighbour has given up, perhaps unheard."""
        with self._changed:
            earlier = {each for each, id in self._answering.items() if id == link.id}
            self._answering[wire] = link.id
            for each in earlier:
                each.interrupt()
            self._changed.wait_for(lambda: earlier.isdisjoint(self._answering))

    def _converse(self, link: Link, wire: Wire) -> None:
        try:
            Conversation(self._links, link, wire).run()
        except MessagingError as error:
            if not (self._closed or isinstance(error, LinkChanged)):
                # The port from which it happened to call would tell nobody anything.
                text = str(error).replace(wire.peer, f"“{link.name}”")
                self._links.note_failure(link, text, isinstance(error, LinkPaused))
            raise
