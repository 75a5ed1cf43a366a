"""The zone in which times are shown, and times as people type or paste them."""

import math
import re
import time
from datetime import UTC, date, datetime, timedelta

from engine import InvalidSetting

_TIME = re.compile(
    r"""(?P<date>\d{4}-\d\d-\d\d)?
    (?: (?(date)(?:T|\s+)) (?P<hour>\d?\d):(?P<minute>\d\d)
        (?: :(?P<second>\d\d) (?:[.,](?P<fraction>\d{1,6}))? )? )?
    \s* (?P<zone>UTC|Z|[-+]\d\d:?\d\d)?""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


class Zone:
    """The zone in which times are shown and typed: local time, or UTC."""

    utc = False

    @property
    def name(self) -> str:
        """The zone in words."""
        return "UTC" if self.utc else "local time"

    @property
    def mark(self) -> str:
        """What follows a time to show its zone: " UTC", or nothing."""
        return " UTC" if self.utc else ""

    def moment(self, timestamp: float) -> datetime:
        """A timestamp as this zone's clocks show it."""
        return datetime.fromtimestamp(timestamp, UTC if self.utc else None).replace(tzinfo=None)

    def today(self) -> date:
        """Today's date in this zone."""
        return self.moment(time.time()).date()


ZONE = Zone()


def looks_like_shown_time(text: str) -> bool:
    """Whether a search is probably for a time that was copied from a list.

    A date alone, or one with a T in it, is more often sought in bodies.
    """
    found = _TIME.fullmatch(text.strip())
    has_time = found and (found["second"] or (found["date"] and found["hour"]))
    return bool(has_time) and not re.search(r"\dT", text)


def parse_period(text: str) -> tuple[float, float]:
    """The timestamps of the first moment that is written so, and the first that no longer is.

    So a date stands for its whole day, and a time that was shown for its whole millisecond.
    """
    try:
        start, length = _written(text.strip())
        # An hour that the clocks repeat counts both times.
        last = (start + length - timedelta(microseconds=1)).replace(fold=1)
        return _first_float(start.timestamp()), _first_float(last.timestamp() + 1e-6)
    except (ValueError, OverflowError, OSError):
        raise InvalidSetting(
            f"“{text.strip()[:60]}” is not a time. Write it like this: 2027-01-31 14:30:05.250, "
            "or leave out the date or the end."
        ) from None


def _written(text: str) -> tuple[datetime, timedelta]:
    found = _TIME.fullmatch(text)
    if not (found and (found["date"] or found["hour"])):
        raise ValueError
    zone = (found["zone"] or ZONE.mark.strip()).upper().replace("UTC", "Z")
    clock = f"{found['hour'] or 0:0>2}:{found['minute'] or '00'}:{found['second'] or '00'}"
    clock += f".{found['fraction'] or 0}{zone}"
    today = datetime.now(datetime.fromisoformat(f"2000-01-01T{clock}").tzinfo).date()
    if found["fraction"]:
        seconds = 10.0 ** -len(found["fraction"])
    elif found["second"]:
        seconds = 1
    else:
        seconds = 60 if found["hour"] else 86400
    return datetime.fromisoformat(f"{found['date'] or today}T{clock}"), timedelta(seconds=seconds)


def _first_float(timestamp: float) -> float:
    """The earliest timestamp that is shown like this one, which is rounded to the microsecond."""
    shown = datetime.fromtimestamp(timestamp, UTC)
    first = shown.timestamp() - 1e-6
    while datetime.fromtimestamp(first, UTC) < shown:
        first = max(math.nextafter(first, math.inf), first + 1e-8)
    return first
