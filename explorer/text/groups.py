"""Groups of messages in words, for the window and the command line."""

from typing import Any

from engine.operations.grouping.fields import FAILED_AT, FAILURE, Grouping
from engine.query.fields import Field
from engine.query.values import field_text, number
from explorer.text.wording import time_text

MISSING = "(missing)"
_LOOK_ALIKES = ("true", "false", MISSING)


def group_text(field: Field, value: Any) -> str:
    """A group's value. Text is put in quotes where it could be taken for another value."""
    if value is None:
        return MISSING
    if isinstance(value, str):
        is_unclear = not value or value != value.strip() or value in _LOOK_ALIKES
        return f"“{value}”" if is_unclear or number(value) is not None else value
    if isinstance(value, float) and value and field.is_time:
        return time_text(value)
    return field_text(value)


def clock_word(grouping: Grouping, is_on_broker: bool) -> str:
    """What the times of groups are those of: “failed”, “sent” or “arrived”."""
    if grouping.clock == FAILED_AT:
        return "failed"
    return "sent" if is_on_broker else "arrived"  # a broker does not note arrivals


def time_titles(grouping: Grouping, is_on_broker: bool) -> tuple[str, str]:
    """The headings of a group's first and last time, which must not pass for a failure's."""
    if FAILURE in grouping.fields and grouping.clock != FAILED_AT:
        word = clock_word(grouping, is_on_broker)
        return f"First {word}", f"Last {word}"
    return "First", "Last"


def share_text(part: int, whole: int) -> str:
    """A share in percent, which is never rounded to none or to all."""
    if 0 < part * 100 < whole:
        return "<1%"
    return ">99%" if 0 < (whole - part) * 100 < whole else f"{part / whole:.0%}"
