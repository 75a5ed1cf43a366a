"""Counts, sizes and times as people read them, in the window and on the command line alike."""

import re
from collections.abc import Callable

from engine import Action
from explorer.times import ZONE

Outcome = Callable[[str], str]  # from "3 messages" to "Moved 3 messages to “a”"

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(outcome: Outcome, done: int, skipped: int, cancelled: bool = False) -> str:
    """What long work has really done."""
    words = f"{'Cancelled. ' * cancelled}{outcome(counted(done))}."
    if skipped:
        words += f" Skipped {counted(skipped)}: held by a consumer, delayed, or already gone."
    return words


def authorship(action: Action) -> str:
    return f"{one_line(action.who)} did this at {time_text(action.at, milliseconds=False)}."


def size_text(size: float) -> str:
    if size < 1024:
        return f"{size:,.0f} B"
    for unit in ("KiB", "MiB", "GiB"):  # noqa: B007 (the last one is used)
        size /= 1024
        if size < 1024:
            break
    return f"{size:,.1f} {unit}"


def time_text(timestamp: float, milliseconds: bool = True) -> str:
    precision = "milliseconds" if milliseconds else "seconds"
    return ZONE.moment(timestamp).isoformat(" ", precision) + ZONE.mark


def clock_text(timestamp: float) -> str:
    """For what has just happened, in the narrowest of columns."""
    return f"{ZONE.moment(timestamp):%H:%M:%S}{'Z' * ZONE.utc}"


def recent_time_text(timestamp: float) -> str:
    """For narrow columns: today's times without the date, and others to the minute."""
    moment = ZONE.moment(timestamp)
    text = moment.isoformat(" ", "milliseconds")
    return (text[11:] if moment.date() == ZONE.today() else text[:16]) + ZONE.mark


def duration_text(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{round(seconds / length, 1):,g} {unit}"
    return f"{seconds * 1000:.3g} ms" if seconds else "0 s"


def one_line(text: str) -> str:
    """Shows control characters as symbols, so that text cannot break a row or steer a terminal."""
    return _CONTROLS.sub(lambda c: chr(0x2400 + ord(c[0])) if c[0] < " " else "\ufffd", text)
