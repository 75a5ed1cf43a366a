"""Receives a second from a deep queue, and from behind delayed or locked messages."""

import statistics
from contextlib import ExitStack

from benchmarks.adapters import QueueScope
from benchmarks.adapters.base import BATCH, BODY, MODES
from benchmarks.adapters.ours import NEVER
from benchmarks.report import RATE, Row, rows
from benchmarks.timing import contestants, round_trip, take_turns
from engine import Message


def run(options):
    for mode in MODES:
        yield from _deep(mode, options)
    for mode in MODES:
        yield _behind("delayed", _delay, mode, options)
        yield _behind("locked", _lock, mode, options)


def _deep(mode, options):
    entries = contestants(options.adapters, [mode])
    with ExitStack() as stack:
        # Filled in the mode that is measured: with us, each message says whether to sync.
        queues = {adapter: stack.enter_context(adapter.scratch(mode)) for adapter, _ in entries}
        for queue in queues.values():
            queue.fill(options.deep)

        def measure(adapter, _):
            return {f"receive at depth {options.deep:,}": _rate(queues[adapter], options)}

        return rows(take_turns(measure, entries, options.rounds), RATE)


def _behind(state, obstruct, mode, options):
    """The peers have no such states, so the comparison is with an unobstructed queue."""
    with QueueScope.scratch(mode) as clear, QueueScope.scratch(mode) as obstructed:
        transaction = obstructed.node.transaction()
        for done in range(0, options.behind, BATCH):
            obstruct(obstructed, min(BATCH, options.behind - done), transaction)
        samples = [
            (_rate(obstructed, options), _rate(clear, options)) for _ in range(options.rounds)
        ]
    ours, plain = map(statistics.median, zip(*samples, strict=True))
    work = f"receive behind {options.behind:,} {state}, {mode}"
    return Row(work, RATE, {QueueScope.name: ours, "behind none": plain})


def _delay(adapter, count, transaction):
    adapter.queue.send_many([Message(BODY, delay=NEVER)] * count)


def _lock(adapter, count, transaction):
    adapter.send_many(count)
    adapter.queue.receive_many(count, transaction=transaction)


def _rate(queue, options):
    return round_trip(queue.send, queue.receive, queue.settle, options.seconds)[1]
