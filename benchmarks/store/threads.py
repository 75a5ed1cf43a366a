"""Messages a second from 16 threads of durable senders."""

import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from time import perf_counter

from benchmarks.adapters.base import DURABLE
from benchmarks.report import RATE, rows
from benchmarks.timing import contestants, take_turns

THREADS = 16


def run(options):
    def measure(adapter, mode):
        with tempfile.TemporaryDirectory() as folder, closing(adapter(folder, mode)) as shared:

            def opened():
                if adapter.shared_by_threads:
                    return nullcontext(shared)
                return closing(adapter(folder, mode))

            return {f"send from {THREADS} threads": _rate(opened, options.seconds)}

    entries = contestants(options.adapters, [DURABLE])
    return rows(take_turns(measure, entries, options.rounds), RATE)


def _rate(opened, seconds):
    ready = threading.Barrier(THREADS, timeout=60)

    def sender(_):
        with opened() as queue:
            ready.wait()
            start, sent = perf_counter(), 0
            while perf_counter() < start + seconds:
                with suppress(sqlite3.OperationalError):  # a starved peer gives up on the lock
                    queue.send()
                    sent += 1
            return start, perf_counter(), sent

    with ThreadPoolExecutor(THREADS) as pool:
        starts, ends, counts = zip(*pool.map(sender, range(THREADS)), strict=True)
    return sum(counts) / (max(ends) - min(starts))
