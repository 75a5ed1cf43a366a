"""Messages a second, singly and in batches, on a queue that already holds 1,000."""

from benchmarks.adapters.base import BATCH
from benchmarks.report import RATE, rows
from benchmarks.timing import contestants, round_trip, take_turns


def run(options):
    def measure(adapter, mode):
        with adapter.scratch(mode) as queue:
            queue.fill(1000)
            send, receive = round_trip(queue, options.seconds)
            batches = _batches(queue, options.seconds) if queue.send_many else {}
        return {"send": send, "receive": receive, **batches}

    return rows(take_turns(measure, contestants(options.adapters), options.rounds), RATE)


def _batches(queue, seconds):
    def take():
        return not queue.receive_many or len(queue.receive_many(BATCH)) == BATCH

    send, receive = round_trip(queue, seconds, lambda: queue.send_many(BATCH), take, 1)
    figures = {f"batches of {BATCH:,}: send": send * BATCH}
    if queue.receive_many:
        figures[f"batches of {BATCH:,}: receive"] = receive * BATCH
    return figures
