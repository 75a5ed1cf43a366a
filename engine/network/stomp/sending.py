"""Stores SEND frames, many in one commit."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.model.errors import QueueNotFound
from engine.model.message import Message
from engine.model.queues import Access
from engine.network.stomp.destinations import Destinations, is_temporary
from engine.network.stomp.headers import message_of, required
from engine.protocols.stomp.frames import Frame

_KEPT_HANDLES = 1024


class Sender:
    """Stores one connection's SEND frames, and keeps the queues that it has used open."""

    def __init__(self, destinations: Destinations) -> None:
        self._destinations = destinations
        self._handles: dict[str, Queue] = {}

    def send(self, frames: Sequence[Frame], transaction: Transaction | None) -> None:
        """Stores all the frames or none. In a transaction, they must have one destination."""
        runs = [(name, list(run)) for name, run in groupby(frames, _destination)]
        if len(runs) == 1:
            self._send_to(*runs[0], transaction)
            return
        with self._destinations.node.transaction() as together:
            for destination, run in runs:
                self._send_to(destination, run, together)

    def _send_to(self, name: str, frames: list[Frame], transaction: Transaction | None) -> None:
        messages = [message_of(frame, self._destinations) for frame in frames]
        try:
            self._store(name, messages, transaction)
        except QueueNotFound:
            # A requester that has left must not end the connection of whoever answers it.
            if not is_temporary(name) or any("receipt" in frame.headers for frame in frames):
                raise

    def _store(self, name: str, messages: list[Message], transaction: Transaction | None) -> None:
        if queue := self._handles.get(name):
            with suppress(QueueNotFound):  # it was deleted, so this is a first use again
                queue.send_many(messages, transaction=transaction)
                return
            self._handles.pop(name).close()
        if len(self._handles) >= _KEPT_HANDLES:
            self._handles.pop(next(iter(self._handles))).close()
        queue = self._handles[name] = self._destinations.open(name, Access.SEND)
        queue.send_many(messages, transaction=transaction)


def _destination(frame: Frame) -> str:
    return required(frame, "destination")
