"""Calls one neighbour, and again with a growing delay whenever that fails."""

import random
import time
from collections.abc import Callable
from contextlib import suppress

from engine.model.errors import AccessDenied, LinkPaused, MessagingError
from engine.network.server import refuse
from engine.network.wire import Wire
from engine.service.channels.claims import try_claim
from engine.service.channels.conversation import Conversation, LinkChanged
from engine.service.channels.handshake import Handshake, open_wire, time_limited
from engine.service.channels.links import Links
from engine.service.channels.model import Link, Trouble
from engine.service.channels.network_state import connection_claim
from engine.service.channels.pairing import own_address
from engine.service.worker import Backoff, Worker

FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 30.0
_STEADY_SECONDS = 1.0  # a conversation that lasted this long makes the delay start afresh
_FAREWELL_SECONDS = 1.0


class Dialler(Worker):
    """Calls one neighbour, each time on a new thread. `ended` runs there after each call."""

    def __init__(self, links: Links, link: Link, ended: Callable[[], object]) -> None:
        super().__init__("dialler")
        self._links = links
        self._link = link
        self._ended = ended
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        self._due = 0.0
        self._trouble_at_last_call: Trouble | None = None
        self._is_calling = False
        self._wire: Wire | None = None

    def call_if_due(self) -> float | None:
        """Starts a call if one is due. Otherwise it may return the seconds until then."""
        link = self._link
        if self._is_calling or not link.port or self._links.node.claimant(connection_claim(link)):
            return None
        trouble, left = self._links.trouble(link.name), self._due - time.monotonic()
        is_asked = trouble and trouble.retry_at is None and trouble != self._trouble_at_last_call
        if left > 0 and not is_asked:
            return left
        self._is_calling, self._trouble_at_last_call = True, trouble
        self.start()
        return None

    def run(self) -> None:
        """Makes one call only, since `call_if_due` decides when the next is due."""
        try:
            self.attempt()
        finally:
            self._wire, self._is_calling = None, False
            self._ended()

    def work(self) -> None:
        link = self._link
        try:
            with open_wire(link.host, link.port, link.fingerprint) as self._wire:
                if not self.stopping.is_set():
                    self._converse(self._wire)
        except LinkChanged:
            self._due = time.monotonic() + FIRST_RETRY_SECONDS

    def recover(self, error: Exception) -> None:
        # By chance, two nodes that called at the same moment do not do so again.
        seconds = self._backoff.next() * random.uniform(0.5, 1)
        self._due = time.monotonic() + seconds
        if not self.stopping.is_set():
            with suppress(MessagingError):
                self._links.note_failure(
                    self._link, str(error), isinstance(error, LinkPaused), seconds
                )

    def interrupt(self) -> None:
        if wire := self._wire:
            wire.interrupt()

    def close(self) -> None:
        self.stopping.set()
        # Connecting cannot be cut short, but such a call will touch nothing more.
        if self._wire:
            if self._is_changing():
                self.join(_FAREWELL_SECONDS)  # so that it can tell the neighbour
            super().close()

    def _is_changing(self) -> bool:
        """Whether the link has lost its approval, as it does a moment before a change is stored."""
        with suppress(MessagingError):
            entry = self._links.find(lambda link: link == self._link)
            return not (entry and entry.approved)
        return False

    def _converse(self, wire: Wire) -> None:
        node, link = self._links.node, self._link
        with time_limited(wire):
            handshake = Handshake(node, self._links.home, wire)
            address = own_address(node, link.host) if link.tells_address else {}
            other = handshake.call(handshake.hello(link=link.id, **address))
        if other.key != link.key:
            raise AccessDenied(f"{wire.peer} is not the “{link.name}” that was linked.")
        with try_claim(node, connection_claim(link)) as is_ours:
            if not is_ours:
                raise AccessDenied("Both nodes called at the same moment.")
            began = time.monotonic()
            try:
                Conversation(self._links, link, wire).run()
            except MessagingError as error:
                if time.monotonic() - began > _STEADY_SECONDS:
                    self._backoff.reset()
                refuse(wire, error)
                raise
