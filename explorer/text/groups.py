"""Groups of messages in words, for the window and the command line."""

from typing import Any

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


def share_text(part: int, whole: int) -> str:
    """A share in percent, which is never rounded to none or to all."""
    if 0 < part * 100 < whole:
        return "<1%"
    return ">99%" if 0 < (whole - part) * 100 < whole else f"{part / whole:.0%}"
