"""The time from calling send until another process holds the message."""

import multiprocessing
import random
import statistics
import tempfile
import time
from contextlib import closing

from benchmarks.report import rows
from benchmarks.timing import contestants, take_turns


def run(options):
    def measure(adapter, mode):
        delays = sorted(_delays_ms(adapter, mode, 2 * options.seconds))
        return {
            "wake, median": statistics.median(delays),
            "wake, 99th percentile": delays[int(len(delays) * 0.99)],
        }

    return rows(take_turns(measure, contestants(options.adapters), options.rounds), "ms")


def _delays_ms(adapter, mode, seconds):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()

    def arrival():
        if not ours.poll(30):
            raise RuntimeError(f"The listener of {adapter.name} did not wake.")
        return ours.recv()

    with tempfile.TemporaryDirectory() as folder, closing(adapter(folder, mode)) as queue:
        queue.send()  # its arrival shows that the listener is up
        child = context.Process(target=_listen, args=(adapter, folder, mode, theirs))
        child.start()
        try:
            arrival()
            end = time.perf_counter() + seconds
            while time.perf_counter() < end:
                time.sleep(random.uniform(0.003, 0.009))  # out of step with any polling
                start = time.perf_counter()
                queue.send()
                yield (arrival() - start) * 1000
        finally:
            child.terminate()
            child.join()


def _listen(adapter, folder, mode, pipe):
    adapter(folder, mode).listen(lambda: pipe.send(time.perf_counter()))
