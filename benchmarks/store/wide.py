"""Each feature at the usual size and at ten times that, on a file and through a remote node.

A figure is the time for one item of the job, so a ratio well below 1 shows a cost that grows
faster than the job.
"""

import os
import tempfile
from collections import deque
from contextlib import contextmanager
from time import perf_counter
from unittest.mock import patch

from benchmarks.adapters import QueueScope
from benchmarks.report import Row
from benchmarks.store.workloads import WORKLOADS, verbs
from engine import connect
from tests.support import servers
from tests.support.broker_process import HOST, LOGIN, PASSWORD


def run(options):
    for workload, usual in [*WORKLOADS.items(), (verbs, 300)]:
        yield from _rows(workload, usual, _local, "")
    for workload, usual in WORKLOADS.items():
        yield from _rows(workload, max(1, usual // 10), _remote, "remote ")


def _rows(workload, usual, opened, prefix):
    small, large = (_microseconds(workload, size, opened) for size in (usual, 10 * usual))
    for work in small:
        figures = {QueueScope.name: large[work], f"at {usual:,}": small[work]}
        yield Row(f"{prefix}{workload.__name__} {10 * usual:,}: {work}", "µs", figures)


def _microseconds(workload, size, opened):
    figures = {}

    def timed(name, work, items=1, times=1):
        start = perf_counter()
        deque((work() for _ in range(times)), maxlen=0)
        figures[name] = (perf_counter() - start) * 1e6 / items / times

    with opened() as node:
        workload(node, size, timed)
    return figures


@contextmanager
def _local():
    with tempfile.TemporaryDirectory() as folder, connect(f"{folder}/q.mq") as node:
        yield node


@contextmanager
def _remote():
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, QUEUESCOPE_HOME=home),
        servers.running(servers.OURS) as port,
        connect(f"queuescope://{LOGIN}@{HOST}:{port}", password=PASSWORD) as node,
    ):
        yield node
