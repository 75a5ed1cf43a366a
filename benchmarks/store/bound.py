"""The most that tuning Python could give a single send: its statements alone, beside the peers."""

from contextlib import closing
from pathlib import Path

from benchmarks.adapters import QueueScope
from benchmarks.adapters.base import BODY, DURABLE
from benchmarks.report import RATE, rows
from benchmarks.timing import contestants, round_trip, take_turns
from engine.local.jobs import arriving
from engine.local.storage import counters, nodefile
from engine.local.storage.session import Session
from engine.model import envelope


class Statements(QueueScope):
    """Stores one ready-made row again and again, with no stamp, rule, check or doorbell."""

    def __init__(self, folder, mode):
        super().__init__(folder, mode)
        super().send()
        sent = self.receive()
        self._row = (envelope.reseal(sent, BODY).headers, bytearray(BODY))
        self._session = Session(nodefile.open_connection(Path(self.node.location)))
        self._session.cursor.execute(f"PRAGMA synchronous = {2 if mode == DURABLE else 1}")
        self._queue = self._session.live(self.queue.id)

    def send(self):
        session, queue, cursor = self._session, self._queue, self._session.cursor
        cursor.execute("BEGIN IMMEDIATE")
        session.start(0.0)
        arrival = session.last_arrival + 1
        arriving._STORE(cursor, arrival, queue.id, 5 << 48 | arrival, 0.0, 0.0, *self._row)
        arriving._ISSUE_TICKETS(cursor, queue.shelf, arrival - 1)
        counters._COUNT(cursor, 1, 0, 0, 0, len(BODY), 1, 0, queue.id)
        cursor.execute("COMMIT")

    def close(self):
        with closing(self.node):
            self._session.connection.close()


def run(options):
    def measure(adapter, mode):
        with adapter.scratch(mode) as queue:
            queue.fill(1000)
            rate, _ = round_trip(queue.send, queue.receive, queue.settle, options.seconds)
        return {"send, statements alone": rate}

    entries = contestants([Statements, *options.adapters[1:]])
    return rows(take_turns(measure, entries, options.rounds), RATE)
