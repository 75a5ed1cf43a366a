"""Ways to measure that the suites share."""

import random
import statistics
from collections import defaultdict
from time import perf_counter

from benchmarks.adapters.base import MODES

BURST = 200


def round_trip(queue, seconds, send=None, receive=None, calls=BURST):
    """Calls a second of each, in alternating bursts that leave the depth as it was.

    Each burst is timed with the work that it has put off.
    """
    send, receive = send or queue.send, receive or queue.receive
    sending = receiving = done = 0
    while sending + receiving < seconds:
        start = perf_counter()
        for _ in range(calls):
            send()
        queue.finish_sends()
        middle = perf_counter()
        for _ in range(calls):
            if not receive():
                raise RuntimeError("A message that was sent did not arrive.")
        queue.finish_receives()
        receiving += perf_counter() - middle
        sending += middle - start
        done += calls
    return done / sending, done / receiving


def contestants(adapters, modes=MODES):
    return [(adapter, mode) for mode in modes for adapter in adapters if mode in adapter.modes]


def take_turns(measure, entries, rounds):
    """Medians by work and name, of `measure(adapter, mode)`, which gives figures by work.

    The order is shuffled in each round, so that a drifting machine favours nobody.
    """
    samples = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for adapter, mode in random.sample(entries, len(entries)):
            for work, figure in measure(adapter, mode).items():
                samples[f"{work}, {mode}"][adapter.name].append(figure)
    return {
        work: {name: statistics.median(figures) for name, figures in samples[work].items()}
        for work in sorted(samples)
    }
