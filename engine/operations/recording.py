"""Keeps what a watcher sees in a local queue, and counts what it missed."""

import threading
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from engine.api.node import Node
from engine.api.resource import Resource
from engine.model.capabilities import Capability
from engine.model.errors import InvalidSetting
from engine.model.events import Arrived, Event, Missed
from engine.model.message import Message
from engine.model.queues import Access
from engine.operations.reading import in_steps

_LIFETIME = "recorded_time_to_live"  # the property that has a copy's time to live, in seconds


class Misses(Struct, frozen=True):
    """The arrivals that a watcher has missed so far."""

    count: int = 0
    has_more: bool = False  # there were others too, or may have been, in an unknown number

    def __add__(self, other: "Misses") -> "Misses":
        return Misses(self.count + other.count, self.has_more or other.has_more)

    @staticmethod
    def among(events: Iterable[Event]) -> "Misses":
        """Those that the events report."""
        counts = [each.count for each in events if isinstance(each, Missed)]
        return Misses(sum(counts), 0 in counts)


class Recording(Resource):
    """Stores the arrivals of one node in a queue of a node file, which is made if it is missing.

    They keep their ids and headers, but never expire. The watcher must give whole bodies, with
    `max_body=None`.
    """

    def __init__(self, watched: Node, local: Node, address: str) -> None:
        if Capability.HOSTING not in local.capabilities or local.guid == watched.guid:
            raise InvalidSetting("A recording goes into a node file other than the watched node.")
        local.check_writable()
        if not local.exists(address):
            local.create_queue(address).close()
        self.queue = local.open(address, access=Access.SEND)
        self._lock = threading.Lock()
        self._is_closed = False
        self.name = f"{local.name}\\{self.queue.address}"
        self.count = 0
        self.misses = Misses()

    def add(self, events: Sequence[Event]) -> None:
        """Stores the arrivals among the events, unless it is closed, and counts the misses."""
        with self._lock:
            if self._is_closed:
                return
            self.misses += Misses.among(events)
            copies = (_lasting(each.message) for each in events if isinstance(each, Arrived))
            for step in in_steps(copies):
                self.queue.node.actions.deliver(self.queue, step)
                self.count += len(step)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.queue.close()


def _lasting(message: Message) -> Message:
    if message.time_to_live is None:
        return message
    properties = {**message.properties, _LIFETIME: message.time_to_live}
    return replace(message, time_to_live=None, properties=properties)
