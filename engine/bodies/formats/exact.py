"""Numbers and times of binary formats, with no digit lost and none made up."""

import struct
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

EPOCH = datetime(1970, 1, 1)
_MOST_BITS = 14_000  # decimal digits take quadratic time
_MOST_PLAIN_PLACES = 100


def shortest_float32(value: float) -> float:
    """A 32-bit float with its fewest digits: 0.1 rather than 0.10000000149011612."""
    sent = struct.pack("f", value)
    for digits in range(6, 10):
        short = float(f"{value:.{digits}g}")
        with suppress(OverflowError):  # rounded up past the largest
            if struct.pack("f", short) == sent:
                return short
    return value


def decimal_text(unscaled: int, scale: int) -> str:
    """Writes out `unscaled` / 10**`scale`. Raises `ArithmeticError` if it is too large."""
    if unscaled.bit_length() > _MOST_BITS:
        raise OverflowError
    number = Decimal(f"{unscaled}E{-scale}")
    return f"{number:f}" if 0 <= scale <= _MOST_PLAIN_PLACES else str(number)


def timestamp_text(ticks: int, places: int) -> str:
    """ISO 8601 for a time since 1970, in units of 10**-`places` seconds.

    Past the year 9999 it raises `OverflowError`.
    """
    seconds, fraction = divmod(ticks, 10**places)
    return (EPOCH + timedelta(seconds=seconds)).isoformat() + fraction_text(fraction, places)


def fraction_text(ticks: int, places: int) -> str:
    """The fraction of a second with its point, in groups of three digits. Empty for none."""
    digits = f"{ticks:0{places}}"
    while digits.endswith("000"):
        digits = digits[:-3]
    return f".{digits}" if ticks else ""
