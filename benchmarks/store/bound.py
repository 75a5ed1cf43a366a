"""The most that tuning Python could give a single send, beside the peers."""

from benchmarks.adapters import QueueScope
from benchmarks.adapters.base import BODY
from benchmarks.report import RATE, rows
from benchmarks.timing import contestants, round_trip, take_turns
from engine import Message
from engine.local.jobs import arriving
from engine.local.storage import space
from engine.model import envelope


class Bare(QueueScope):
    """Sends in one function, with only what the promises need: check, lock, verify and insert."""

    def __init__(self, folder, mode):
        super().__init__(folder, mode)
        self.node.store.housekeeper.stop()
        self._file = self.node.store.database.file
        self._session = self.node.store.database._writer.session

    def send(self):
        file, session = self._file, self._session
        if not session.tail:  # the usual way begins it, and marks the log
            super().send()
            return
        each = envelope.stamp(Message(BODY, express=self.express), "id" * 22, "user", "q", 1.0)
        file.try_to_lock()
        if not self.express:
            file.verify(thoroughly=False)
        arrival = session.last_arrival = session.last_arrival + 1
        row = (arrival, self.queue.id, 5 << 48 | arrival, 1.0, 0.0, each.headers, bytearray(BODY))
        session.cursor.execute("BEGIN IMMEDIATE")
        arriving._STORE(session.cursor, *row)
        file.commit(session.cursor, space.log_limit(space.ROOMY_BYTES))
        file.unlock()


def run(options):
    def measure(adapter, mode):
        with adapter.scratch(mode) as queue:
            queue.fill(1000)
            rate, _ = round_trip(queue, options.seconds)
        return {"send, bare": rate}

    entries = contestants([Bare, *options.adapters[1:]])
    return rows(take_turns(measure, entries, options.rounds), RATE)
