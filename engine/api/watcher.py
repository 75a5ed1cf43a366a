"""The event stream of a node or of one queue."""

from abc import abstractmethod
from collections.abc import Iterator

from engine.api.resource import Resource
from engine.model.events import Arrived, Event

WATCHED_BODY_BYTES = 64 * 2**10


class Watcher(Resource):
    """Reports, in order, what happens after it was made. It consumes nothing.

    Iterating over it waits for each event, until it is closed.
    """

    @abstractmethod
    def poll(self, timeout: float | None = 0) -> list[Event]:
        """The next events; empty after `timeout`, or once any thread has closed the watcher."""

    def __iter__(self) -> Iterator[Event]:
        while events := self.poll(None):
            yield from events

    def arrivals(self) -> Iterator[Arrived]:
        """Iterates over the arrivals alone, until the watcher is closed."""
        return (event for event in self if isinstance(event, Arrived))
