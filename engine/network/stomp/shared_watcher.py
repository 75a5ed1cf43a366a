"""One watcher for all of a server's pumps, since a thousand that wait by themselves swamp it."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from engine.api.node import Node
from engine.api.watcher import Watcher
from engine.model.errors import MessagingError
from engine.model.events import Change, Departed, Event, Missed, QueueChanged

SHORTEST_SLEEP_SECONDS = 0.5
_UNPROMPTED_LOOKS_A_SECOND = 20  # of all pumps together
_REST_SECONDS = 0.01  # so that a busy node's changes are read many at a time
_MANY_EVENTS = 500


class SharedWatcher:
    """Wakes pumps when their queues change, by setting an event (a bell) for each.

    It shows them nothing, so it needs no guard. Its thread runs only while there are bells.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._changing = threading.Lock()
        self._bells: dict[threading.Event, frozenset[str]] = {}
        self._by_address: dict[str, set[threading.Event]] = {}
        self._running: tuple[Watcher, threading.Thread] | None = None

    @contextmanager
    def ringing(self, bell: threading.Event) -> Iterator[None]:
        """Registers a bell during the block."""
        with self._changing:
            self._running = self._running or self._start()
            self._bells[bell] = frozenset()
        try:
            yield
        finally:
            self.aim(bell, ())
            with self._changing:
                del self._bells[bell]
                ending = None if self._bells else self._running
                if ending:
                    self._running = None
            if ending:
                watcher, thread = ending
                watcher.close()
                thread.join()

    def aim(self, bell: threading.Event, addresses: Iterable[str]) -> None:
        """Has the bell ring whenever one of these queues may have news to give or to refuse."""
        with self._changing:
            for address in self._bells[bell]:
                self._by_address[address].remove(bell)
                if not self._by_address[address]:
                    del self._by_address[address]
            self._bells[bell] = frozenset(addresses)
            for address in self._bells[bell]:
                self._by_address.setdefault(address, set()).add(bell)

    def sleep(self, bell: threading.Event) -> None:
        """Waits for the bell, though not for ever, since no event tells of a lost right."""
        bell.wait(max(SHORTEST_SLEEP_SECONDS, len(self._bells) / _UNPROMPTED_LOOKS_A_SECOND))

    def _start(self) -> tuple[Watcher, threading.Thread]:
        watcher = self._node.watch(max_body=0)
        thread = threading.Thread(
            target=self._run, args=[watcher], name="queuescope-shared-watcher", daemon=True
        )
        thread.start()
        return watcher, thread

    def _run(self, watcher: Watcher) -> None:
        while True:
            try:
                while events := watcher.poll(None):
                    self._ring(events)
                    time.sleep(_REST_SECONDS if len(events) < _MANY_EVENTS else 0)
                return
            except MessagingError:  # whatever ails the node, the pumps meet it too
                time.sleep(SHORTEST_SLEEP_SECONDS)

    def _ring(self, events: list[Event]) -> None:
        news = {
            None if isinstance(each, Missed) else each.queue for each in events if _is_news(each)
        }
        with self._changing:
            for address in news:
                for bell in self._by_address.get(address, ()) if address else self._bells:
                    bell.set()


def _is_news(event: Event) -> bool:
    if isinstance(event, QueueChanged):
        return event.change is not Change.USED
    return not isinstance(event, Departed)
