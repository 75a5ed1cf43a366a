"""A thread that takes a look at a node whenever the node has changed."""

import threading
import time
from abc import abstractmethod
from contextlib import suppress

from engine.api.node import Node
from engine.api.resource import Resource
from engine.api.watcher import Watcher
from engine.model.errors import MessagingError

RETRY_SECONDS = 2.0
_LEAST_REST_SECONDS = 0.25
_REST_PER_SECOND_OF_WORK = 10  # so that steady traffic cannot keep a core busy


class NodePoller(Resource):
    def __init__(self, node: Node) -> None:
        self.node = node
        self._closed = False
        self._hurry = threading.Event()
        self._watcher: Watcher | None = None
        self._thread = threading.Thread(target=self._run, name="queuescope-patrol", daemon=True)

    @abstractmethod
    def look(self) -> float | None:
        """Returns the seconds until the next look is due even if nothing changes, or None."""

    def start(self) -> None:
        self._thread.start()

    def refresh(self) -> None:
        """Makes it look now, as after a change that the node knows nothing of."""
        self._hurry.set()
        if watcher := self._watcher:
            watcher.close()

    def close(self) -> None:
        self._closed = True
        self.refresh()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while True:
            self._hurry.clear()
            if self._closed:
                return
            # Whatever ails the node, its other users meet it too, and report it.
            with suppress(MessagingError):
                self._round()
                continue
            self._hurry.wait(RETRY_SECONDS)

    def _round(self) -> None:
        # Only the first event matters, so a new watcher each round spares reading the others.
        with self.node.watch(max_body=0) as watcher:
            self._watcher = watcher
            began = time.thread_time()
            due = self.look()
            rest = (time.thread_time() - began) * _REST_PER_SECOND_OF_WORK + _LEAST_REST_SECONDS
            if not self._hurry.wait(rest):
                watcher.poll(None if due is None else max(0, due - rest))
