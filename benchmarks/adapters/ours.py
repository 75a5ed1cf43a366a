"""QueueScope."""

import time

from benchmarks.adapters.base import BODY, EXPRESS, Adapter
from engine import Message, connect

RETENTION_SECONDS = 61  # just past the minute for which a received message stays in the file
NEVER = 50 * 365 * 86400  # beyond all the jumps of the clock


class QueueScope(Adapter):
    name = "queuescope"

    def __init__(self, folder, mode):
        self._skipped_seconds = 0
        self.express = mode == EXPRESS
        self.node = connect(f"{folder}/q.mq", clock=lambda: time.time() + self._skipped_seconds)
        self.queue = self.node.open("q") if self.node.exists("q") else self.node.create_queue("q")

    def send(self):
        self.queue.send(BODY, express=self.express)

    def receive(self):
        return self.queue.receive()

    def send_many(self, count):
        self.queue.send_many([Message(BODY, express=self.express) for _ in range(count)])

    def receive_many(self, count):
        return self.queue.receive_many(count)

    def finish_sends(self):
        """A send only stores its row. Asking for the depth makes its ticket, and counts it."""
        self.queue.depth()

    def finish_receives(self):
        """A receive only marks its row, so the deletion is brought forward and timed with it."""
        self._skipped_seconds += RETENTION_SECONDS
        self.node.tidy()

    def listen(self, arrived):
        while self.queue.receive(timeout=None):
            arrived()

    def close(self):
        self.node.close()
