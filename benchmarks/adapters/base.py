"""What the suites need of a queue."""

import tempfile
import time
from contextlib import closing, contextmanager

BODY = b"x" * 1024
BATCH = 1000
POLL_SECONDS = 0.001

# Durable syncs every commit. Express is WAL with synchronous=NORMAL, which cannot corrupt the file.
DURABLE, EXPRESS = MODES = ("durable", "express")


class Adapter:
    """One queue, made with a folder and a mode. `receive` removes, and gives None when empty."""

    name = None
    modes = MODES
    shared_by_threads = True
    send_many = None  # (count), where the library has a way
    receive_many = None  # (count) -> list

    @classmethod
    @contextmanager
    def scratch(cls, mode):
        with tempfile.TemporaryDirectory() as folder, closing(cls(folder, mode)) as adapter:
            yield adapter

    def fill(self, count):
        if self.send_many:
            for done in range(0, count, BATCH):
                self.send_many(min(BATCH, count - done))
        else:
            for _ in range(count):
                self.send()

    def finish_sends(self):
        """Does the work that sending has put off."""

    def finish_receives(self):
        """Does the work that receiving has put off."""

    def listen(self, arrived):
        """Calls `arrived` for each message, for ever. Polls, unless the library can block."""
        while True:
            if self.receive() is None:
                time.sleep(POLL_SECONDS)
            else:
                arrived()

    def close(self):
        self.queue.close()
