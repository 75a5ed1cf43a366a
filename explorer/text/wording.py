"""Counts, sizes and times as people read them, in the window and on the command line alike."""

import re
from collections.abc import Callable, Sequence

from engine import Action, Progress, QueueInfo, Snapshot
from engine.model.wording import counted
from explorer.text.times import ZONE

Outcome = Callable[[str], str]  # from "3 messages" to "Moved 3 messages to “a”"

_MOST_LISTED = 10
NO_DEAD_LETTER = "Its sender wanted no dead letter, so it is lost. This cannot be undone."
DOUBLES = (
    "This can make doubles: the messages stay where they went, and may have been handled there. "
    "Undo restores only those that it can take back."
)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def progress_text(outcome: Outcome, progress: Progress, cancelled: bool) -> str:
    """Says what long work has really done, and what it skipped or left out."""
    words = f"{outcome(counted(progress.done))}."
    if cancelled:
        words = f"Cancelled. {words}"
    if missing := progress.skipped - progress.ambiguous:
        words += f" Skipped {counted(missing)}: held by a consumer, delayed, or already gone."
    if progress.ambiguous:
        words += (
            f" Skipped {counted(progress.ambiguous)} as ambiguous: the broker cannot tell "
            "identical messages apart, so choose all of them or none."
        )
    if progress.unlisted:
        words += f" Left out {counted(progress.unlisted)} beyond the end of the loaded list."
    if progress.doubtful:
        words += f" {doubt_text(progress.doubtful)}"
    return f"{words} {left_out_text(progress.left_out)}".rstrip()


def left_out_text(parts: Sequence[object]) -> str:
    """A sentence that names the first of what was left out, or nothing if nothing was."""
    return f"Left out {_first_of(parts)}." if parts else ""


def doubt_text(names: Sequence[str]) -> str:
    """A sentence that names the first of the messages that a broken action may have doubled."""
    return (
        f"An earlier action broke off, and may have left {counted(len(names))} twice: "
        f"{_first_of(names)}."
    )


def _first_of(parts: Sequence[object]) -> str:
    listed = ", ".join(map(str, parts[:_MOST_LISTED]))
    more = len(parts) - _MOST_LISTED
    return f"{listed} and {more:,} more" if more > 0 else listed


def cut_short(snapshot: Snapshot) -> str:
    """Says that a broker listed only some of a queue's messages."""
    return f"The broker cut the list short, at {snapshot.count:,} of {counted(snapshot.depth)}."


def authorship(action: Action) -> str:
    """Says who did an action, and when."""
    return f"{one_line(action.who)} did this at {time_text(action.at, milliseconds=False)}."


def size_text(size: float) -> str:
    """A number of bytes, as in "1.5 MiB"."""
    if size < 1024:
        return f"{size:,.0f} B"
    for unit in ("KiB", "MiB", "GiB"):  # noqa: B007 (the last one is used)
        size /= 1024
        if size < 1024:
            break
    return f"{size:,.1f} {unit}"


def stored_size(info: QueueInfo) -> str:
    """The size of a queue's messages, or "" where a broker does not tell it."""
    return "" if info.is_on_broker and not info.size else size_text(info.size)


def rate_text(rate: float) -> str:
    """A rate, with one decimal if it is small."""
    return f"{rate:.1f}" if 0 < rate < 10 else f"{rate:,.0f}"


def time_text(timestamp: float, milliseconds: bool = True) -> str:
    """A timestamp's date and time, in the chosen zone."""
    precision = "milliseconds" if milliseconds else "seconds"
    return ZONE.moment(timestamp).isoformat(" ", precision) + ZONE.mark


def clock_text(timestamp: float) -> str:
    """The time of day, for what has just happened and the narrowest of columns."""
    return f"{ZONE.moment(timestamp):%H:%M:%S}{'Z' if ZONE.utc else ''}"


def recent_time_text(timestamp: float) -> str:
    """A time for narrow columns: today's without the date, and others to the minute."""
    if not timestamp:  # a broker's message may carry none
        return ""
    moment = ZONE.moment(timestamp)
    text = moment.isoformat(" ", "milliseconds")
    return (text[11:] if moment.date() == ZONE.today() else text[:16]) + ZONE.mark


def duration_text(seconds: float) -> str:
    """A length of time in its largest unit, as in "1.5 h"."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{round(seconds / length, 1):,g} {unit}"
    return f"{seconds * 1000:.3g} ms" if seconds else "0 s"


def one_line(text: str) -> str:
    """Shows control characters as symbols, so that text cannot break a row or steer a terminal."""
    return _CONTROLS.sub(lambda c: chr(0x2400 + ord(c[0])) if c[0] < " " else "\ufffd", text)
