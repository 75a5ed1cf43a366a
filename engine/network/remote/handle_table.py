"""What the server keeps for one client, by the numbers that the client gave."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from engine.api.actions import Actions
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.api.watcher import Watcher
from engine.model.errors import InvalidSetting, MessagingError, NodeBusy, NodeClosed

MOST_HANDLES = 10_000


class HandleTable:
    """One client's open queues, transactions, watchers, reads and progress counters."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._held: dict[int, object] = {}
        self._changing = threading.RLock()
        self._closed = False

    def get(self, kind: type, number: Any) -> Any:
        """The thing of that kind and number.

        A transaction or a progress begins when it is first named, which spares a round trip.
        """
        if kind is Node or kind is Actions:
            return self._node if kind is Node else self._node.actions
        with self._changing:
            if type(number) is int and number not in self._held and kind in (Transaction, Progress):
                self.check_room()
                self.keep(number, Progress() if kind is Progress else self._node.transaction())
            found = self._held.get(number)
        if not isinstance(found, kind):
            raise InvalidSetting(f"This connection has no such {kind.__name__.lower()}.")
        return found

    def check_room(self) -> None:
        """Raises `NodeBusy` if the client may open nothing more."""
        if len(self._held) >= MOST_HANDLES:
            raise NodeBusy(f"A connection may have at most {MOST_HANDLES:,} things open.")

    def keep(self, number: int, thing: object) -> None:
        """Stores a thing under that number."""
        with self._changing:
            if self._closed:
                _stop(thing)
                raise NodeClosed("The connection is closed.")
            self._held[number] = thing

    def forget(self, numbers: Iterable[int]) -> None:
        """Drops the things with these numbers, and ends them.

        A queue is not closed, so that a temporary one lasts as it would on a local node.
        """
        for number in numbers:
            thing = self._held.pop(number, None)
            if isinstance(thing, Transaction):
                with suppress(MessagingError):  # the end of the connection sees to it
                    thing.rollback()
            elif not isinstance(thing, Queue):
                _stop(thing)

    def close(self) -> None:
        """Ends the calls that wait. Closing the node releases the rest."""
        with self._changing:
            self._closed, things, self._held = True, list(self._held.values()), {}
        for thing in things:
            _stop(thing)


def _stop(thing: object) -> None:
    if isinstance(thing, Progress):
        thing.cancel()
    elif isinstance(thing, Queue | Watcher):
        with suppress(MessagingError):
            thing.close()
