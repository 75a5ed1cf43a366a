"""Receives a second from a deep queue, and from behind delayed or locked messages."""

import statistics

from benchmarks.adapters import QueueScope
from benchmarks.adapters.base import BATCH, BODY, MODES
from benchmarks.adapters.ours import NEVER
from benchmarks.report import RATE, Row
from benchmarks.timing import round_trip
from engine import Message

SHALLOW = 1000


def run(options):
    for mode in MODES:
        yield _compare("at depth {:,}", _deepen, options.deep, mode, options)
        yield _compare("behind {:,} delayed", _delay, options.behind, mode, options)
        yield _compare("behind {:,} locked", _lock, options.behind, mode, options)


def _compare(work, burden, count, mode, options):
    """Against the same queue without the burden."""
    with QueueScope.scratch(mode) as shallow, QueueScope.scratch(mode) as burdened:
        transaction = burdened.node.transaction()
        for done in range(0, count, BATCH):
            burden(burdened, min(BATCH, count - done), transaction)
        queues = (burdened, shallow)
        for queue in queues:
            queue.fill(SHALLOW)
            _rate(queue, options)  # untimed, since syncs are slower while a new log grows
        samples = [[_rate(queue, options) for queue in queues] for _ in range(options.rounds)]
    ours, plain = map(statistics.median, zip(*samples, strict=True))
    figures = {QueueScope.name: ours, f"at {SHALLOW:,}": plain}
    return Row(f"receive {work.format(count)}, {mode}", RATE, figures)


def _deepen(adapter, count, transaction):
    adapter.send_many(count)


def _delay(adapter, count, transaction):
    adapter.queue.send_many([Message(BODY, delay=NEVER)] * count)


def _lock(adapter, count, transaction):
    adapter.send_many(count)
    adapter.queue.receive_many(count, transaction=transaction)


def _rate(queue, options):
    return round_trip(queue, options.seconds)[1]
