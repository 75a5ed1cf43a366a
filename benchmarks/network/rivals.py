"""Times a job on a broker beside a rival's way of doing it."""

import statistics
import time

import click

from engine.operations import transfer

_LAYOUT = "{:<40} {:>11} {:>9} {:>9} {:>9} {:>7}"


def show_heading():
    """Prints the names of the columns that `compare` fills."""
    click.echo(_LAYOUT.format("Job, and its rival", "QueueScope", "CPU", "Rival", "CPU", "Ratio"))


def compare(title, rounds, ours, theirs):
    """Prints a row, and returns our seconds. Each side prepares a run, and gives its work."""
    runs = [(*_timed(ours()), *_timed(theirs())) for _ in range(rounds)]
    medians = [statistics.median(column) for column in zip(*runs, strict=True)]
    ratio = medians[2] / medians[0]
    click.echo(_LAYOUT.format(title, *(f"{each:.2f} s" for each in medians), f"{ratio:.2f}"))
    return medians[0]


def show_goal(title, seconds, rival_seconds):
    """Prints a row for a rival whose time is on record."""
    times = f"{seconds:.2f} s", "", f"{rival_seconds:.2f} s", ""
    click.echo(_LAYOUT.format(title, *times, f"{rival_seconds / seconds:.2f}"))


def move(node, source, target, count):
    """Moves all of a queue, with a copy for undo."""
    assert transfer.move(node.open(source), node.open(target)).done == count


def _timed(work):
    """Seconds on the clock, and of this process's CPU."""
    start = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start[0], time.process_time() - start[1]
