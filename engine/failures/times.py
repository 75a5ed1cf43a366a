"""Reads the times that frameworks write into headers."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_YEAR_3000 = 32_503_680_000  # in seconds; a larger number counts milliseconds
_DAY = 86_400
_LONGEST_WAIT = 20 * _DAY  # a date with its day and month swapped is at least 27 days off
# As .NET writes a DateTimeOffset in most cultures: 3/5/2026 2:07:09 PM +01:00.
_REGIONAL = re.compile(
    r"(\d{1,4})[-./] ?(\d\d?)[-./] ?(\d{1,4})\.? "
    r"(\d\d?)[:.](\d\d)[:.](\d\d)(?:\s([AP])M)? ([-+]\d\d:\d\d)",
    re.IGNORECASE,
)


def seconds(
    value: Any, form: str | None = None, sent: Callable[[], float | None] = lambda: None
) -> float | None:
    """A time in seconds since 1970, or None if it cannot be read. With no zone, it is in UTC.

    `sent` gives a time shortly before it, which tells a day from a month.
    """
    with suppress(ValueError, TypeError, OverflowError):
        if isinstance(value, bytes):
            value = value.decode()
        if isinstance(value, str):
            value = _parsed(value, form, sent)
        if isinstance(value, datetime):
            value = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        elif (value := float(value)) >= _YEAR_3000:
            value /= 1000
        if 0 < value < _YEAR_3000:
            return float(value)
    return None


def _parsed(
    text: str, form: str | None, sent: Callable[[], float | None]
) -> datetime | float | None:
    if form:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    if text.replace(".", "", 1).isdigit():
        return None if form else float(text)
    if not (found := _REGIONAL.fullmatch(text)):
        return datetime.fromisoformat(text)
    times = _readings(found)
    if len(times) > 1 and (start := sent()):
        times = {each for each in times if -_DAY < each - start < _LONGEST_WAIT}
    return times.pop() if len(times) == 1 else None


def _readings(found: re.Match[str]) -> set[float]:
    """The times that a regional text can stand for."""
    a, b, c, hour, minute, second = map(int, found.groups()[:6])
    if half := found[7]:
        hour = hour % 12 + (12 if half in "Pp" else 0)
    times = set()
    for year, month, day in [(a, b, c)] if a > 31 else [(c, a, b), (c, b, a)]:
        if 2000 <= year < 2100:  # or else it is of another calendar
            with suppress(ValueError):
                text = f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{found[8]}"
                times.add(datetime.fromisoformat(text).timestamp())
    return times
