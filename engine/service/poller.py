"""A thread that takes a look at a node whenever the node has changed."""

import threading
import time
from abc import abstractmethod

from engine.api.node import Node
from engine.api.watcher import Watcher
from engine.service.worker import RETRY_SECONDS, Worker

_LEAST_REST_SECONDS = 0.25
_REST_PER_SECOND_OF_WORK = 10  # so that steady traffic cannot keep a core busy


class NodePoller(Worker):
    """A worker that calls `look` at its start, and again whenever the node has changed."""

    def __init__(self, node: Node) -> None:
        super().__init__("poller")
        self.node = node
        self._hurry = threading.Event()
        self._watcher: Watcher | None = None

    @abstractmethod
    def look(self) -> float | None:
        """Reads the node, and acts on it.

        Returns the seconds until the next look is due even if nothing changes, or None.
        """

    def refresh(self) -> None:
        """Makes it look now, as after a change that the node knows nothing of."""
        self._hurry.set()
        if watcher := self._watcher:
            watcher.close()

    def interrupt(self) -> None:
        self.refresh()

    def recover(self, error: Exception) -> None:
        # Whatever ails the node, its other users meet it too, and report it.
        self._hurry.wait(RETRY_SECONDS)

    def work(self) -> None:
        self._hurry.clear()
        if self.stopping.is_set():  # since `close` may just have set `_hurry`
            return
        # Only the first event matters, so a new watcher each round spares reading the others.
        with self.node.watch(max_body=0) as watcher:
            self._watcher = watcher
            began = time.thread_time()
            due = self.look()
            rest = (time.thread_time() - began) * _REST_PER_SECOND_OF_WORK + _LEAST_REST_SECONDS
            if not self._hurry.wait(rest):
                watcher.poll(None if due is None else max(0, due - rest))
