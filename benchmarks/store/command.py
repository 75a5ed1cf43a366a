"""The wall time of a command-line verb, beside the one peer that has such verbs."""

import statistics
import subprocess
import sys
import tempfile
from time import perf_counter

from benchmarks.adapters import QueueScope
from benchmarks.adapters.peers import SimpleBroker
from benchmarks.report import Row

# Our arguments, and simplebroker's.
VERBS = [
    (["--help"], ["--help"]),
    (["send", "q", "hello"], ["write", "q", "hello"]),
    (["list"], ["list"]),
    (["receive", "q"], ["read", "q"]),
]


def run(options):
    with tempfile.TemporaryDirectory() as folder:
        ours = ["explorer", "--node", f"{folder}/q.mq"]
        theirs = ["simplebroker", "--dir", folder]
        wall_ms([*ours, "create", "q"])
        for our_verb, their_verb in VERBS:
            samples = [
                (wall_ms(ours + our_verb), wall_ms(theirs + their_verb))
                for _ in range(2 * options.rounds + 1)
            ]
            medians = map(statistics.median, zip(*samples, strict=True))
            figures = dict(zip((QueueScope.name, SimpleBroker.name), medians, strict=True))
            yield Row(f"queuescope {our_verb[0]}", "ms", figures)


def wall_ms(arguments):
    start = perf_counter()
    subprocess.run([sys.executable, "-m", *arguments], check=True, stdout=subprocess.DEVNULL)
    return (perf_counter() - start) * 1000
