"""Enums, and those of .NET's own types that are sent as objects but stand for a single value."""

import struct
from contextlib import suppress
from datetime import datetime, timedelta

from engine.bodies.formats.dotnet.nrbf_records import Instance, Scalar, date_time, time_span
from engine.bodies.formats.dotnet.primitives import (
    LARGEST_SCALE,
    decimal_text,
    guid_text,
    split_date,
    zone_text,
)
from engine.bodies.tree import Shape

_GUID_MEMBERS = [f"_{letter}" for letter in "abcdefghijk"]


def single_value(instance: Instance) -> Scalar | None:
    """The one value that an object stands for, such as a Guid.

    None unless it is laid out as expected, so that anything odd is shown as it was sent.
    """
    if not len(instance.values) == len(instance.names) <= len(_GUID_MEMBERS):
        return None
    values = [each for each in instance.values if isinstance(each, Scalar)]
    if len(values) < len(instance.names):
        return None
    if instance.names == ["value__"]:
        return values[0]._replace(kind=instance.kind)
    if instance.is_system:
        with suppress(ValueError, OverflowError, struct.error):
            return _system_value(instance, values)
    return None


def _system_value(instance: Instance, values: list[Scalar]) -> Scalar | None:
    match instance.kind, *instance.names:
        case kind, "m_value" if values[0].kind in (kind, "boolean"):
            return values[0]
        case "Guid", *names if names == _GUID_MEMBERS:
            raw = struct.pack("<ihh8B", *_integers(values))
            return Scalar(guid_text(raw), "Guid", Shape.WORD)
        case "TimeSpan", "_ticks":
            return time_span(*_integers(values))
        case "DateTime", "ticks", "dateData":
            ticks, bits = _integers(values)
            return date_time(bits) if split_date(bits)[1] == ticks else None
        case "DateTimeOffset", "DateTime", "OffsetMinutes" if values[0].kind == "DateTime":
            return _with_offset(values[0].text, *_integers(values[1:]))
        case "Decimal", "flags", "hi", "lo", "mid":
            flags, high, low, middle = _integers(values)
            digits = int.from_bytes(struct.pack("<3i", low, middle, high), "little")
            if (scale := flags >> 16 & 0xFF) <= LARGEST_SCALE:
                return Scalar(decimal_text(digits, scale, flags < 0), "Decimal", Shape.NUMBER)
    return None


def _integers(values: list[Scalar]) -> list[int]:
    if any(len(each.text) > len(str(2**64)) for each in values):
        raise OverflowError
    return [int(each.text) for each in values]


def _with_offset(utc: str, minutes: int) -> Scalar:
    """A DateTimeOffset. It is sent in UTC, and shown as the sender's clock had it."""
    seconds, point, fraction = utc.removesuffix("Z").partition(".")
    clock = datetime.fromisoformat(seconds) + timedelta(minutes=minutes)
    text = clock.isoformat() + point + fraction + zone_text(minutes)
    return Scalar(text, "DateTimeOffset", Shape.WORD)
