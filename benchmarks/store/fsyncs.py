"""Syncs for each operation, counted by strace as the difference between runs."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.adapters import ADAPTERS
from benchmarks.report import rows
from benchmarks.timing import contestants, take_turns

OPERATIONS = 1000


def run(options):
    if not shutil.which("strace"):
        sys.exit("The fsyncs suite needs strace.")
    return rows(take_turns(_measure, contestants(options.adapters), 1), "syncs")


def _measure(adapter, mode):
    base = _count(adapter, mode, 1, 0)
    sent = _count(adapter, mode, 1 + OPERATIONS, 0)
    received = _count(adapter, mode, 1 + OPERATIONS, OPERATIONS)
    return {"send": (sent - base) / OPERATIONS, "receive": (received - sent) / OPERATIONS}


def _count(adapter, mode, sends, receives):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "trace")
        tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", log]
        traced = [sys.executable, "-m", __name__, adapter.name, mode, str(sends), str(receives)]
        subprocess.run([*tracer, *traced], check=True)
        return log.read_text().count("sync(")


def _traced(name, mode, sends, receives):
    with ADAPTERS[name].scratch(mode) as queue:
        for step in [queue.send] * int(sends) + [queue.receive] * int(receives):
            step()
        queue.finish_receives()


if __name__ == "__main__":
    _traced(*sys.argv[1:])
