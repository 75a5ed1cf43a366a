"""AMQP's typed values, as RabbitMQ spells them. Each starts with a letter that names its type."""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from struct import Struct
from struct import error as OutOfRange
from typing import Any
from uuid import UUID

from engine.model.errors import InvalidMessage
from engine.model.limits import MAX_VALUE_DEPTH

Entries = list[tuple[bytes, bytes]]  # of a table: names, and values that are not decoded

_NUMBERS = {
    ord(letter): Struct(f">{form}")
    for letter, form in zip("tbBsuIilLfd", "?bBhHiIqqfd", strict=True)
}
_DECIMAL = Struct(">BI")  # RabbitMQ and the standard read no sign
_SIZES = {letter: form.size for letter, form in _NUMBERS.items()} | {
    ord("D"): _DECIMAL.size,
    ord("T"): 8,
    ord("V"): 0,
}
_EPOCH = datetime.fromtimestamp(0, UTC)
_WHOLE = b"bBsuIilL"
_FROM_TEXT: dict[str, Any] = {
    "UUID": UUID,
    "Decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "float": float,
}


def short(text: bytes, what: str) -> bytes:
    """A short string, with its length. Raises `InvalidMessage`, naming `what`, past 255 bytes."""
    if len(text) > 255:
        raise InvalidMessage(f"{what} has {len(text):,} bytes; RabbitMQ's limit is 255.")
    return bytes([len(text)]) + text


def long(letter: bytes, data: bytes) -> bytes:
    """A value that gives its length in four bytes, after the letter of its type."""
    return letter + len(data).to_bytes(4) + data


def readable(text: bytes) -> str:
    """A short string as text, which is short enough to be one again."""
    try:
        return text.decode()
    except UnicodeError:
        return text.decode("ascii", "backslashreplace")[:255]


def split(table: bytes) -> Entries:
    """The entries of a table. Raises `LookupError` if it is malformed."""
    entries, at = [], 0
    while at < len(table):
        start = at + 1 + table[at]
        end = _end(table, start)
        entries.append((table[at + 1 : start], table[start:end]))
        at = end
    return entries


def join(entries: Iterable[tuple[bytes, bytes]]) -> bytes:
    """The table with these entries, without its length."""
    return b"".join([short(name, "A property's name") + value for name, value in entries])


def decode(value: bytes, depth: int = 0) -> Any:
    """One value as a Python object. What Python cannot hold comes as a number or as bytes."""
    if form := _NUMBERS.get(value[0]):
        return form.unpack_from(value, 1)[0]
    match value[:1]:
        case b"S":
            with suppress(UnicodeError):
                return value[5:].decode()
        case b"V":
            return None
        case b"D":
            places, digits = value[1], int.from_bytes(value[2:], signed=True)  # as clients read it
            return Decimal(f"{digits}e-{places}")
        case b"T":
            with suppress(OverflowError):
                return _EPOCH + timedelta(seconds=int.from_bytes(value[1:]))
            return int.from_bytes(value[1:], signed=True)
        case b"F" if depth < MAX_VALUE_DEPTH:
            return {readable(name): decode(each, depth + 1) for name, each in split(value[5:])}
        case b"A" if depth < MAX_VALUE_DEPTH:
            items, at = [], 5
            while at < len(value):
                items.append(decode(value[at : (at := _end(value, at))], depth + 1))
            return items
    return value[5:]


def encode(value: Any) -> tuple[bytes, Any]:
    """One value in AMQP's form, and a note of its type for `retyped` if it has to go as text."""
    match value:
        case str():
            return long(b"S", value.encode()), None
        case bool():
            return b"t" + bytes([value]), None
        case int():
            return b"l" + value.to_bytes(8, signed=True), None
        case float() if math.isfinite(value):
            return b"d" + _NUMBERS[ord("d")].pack(value), None
        case bytes():
            return long(b"x", value), None
        case None:
            return b"V", None
        case datetime() if value >= _EPOCH and not (value.microsecond or value.utcoffset()):
            return b"T" + int(value.timestamp()).to_bytes(8), None
        case Decimal() if exact := _decimal(value):
            return exact, None
        case dict():
            entries, types = encode_each(value.items())
            return long(b"F", join(entries)), types or None
        case list():
            entries, types = encode_each((str(place), item) for place, item in enumerate(value))
            return long(b"A", b"".join(item for _, item in entries)), types or None
    text = value.isoformat() if isinstance(value, datetime) else str(value)
    return long(b"S", text.encode()), type(value).__name__


def encode_each(items: Iterable[tuple[str, Any]]) -> tuple[Entries, dict[str, Any]]:
    """The entries for these names and values, and by name the notes that `encode` gave."""
    entries, types = [], {}
    for name, value in items:
        encoded, kind = encode(value)
        entries.append((name.encode(), encoded))
        if kind:
            types[name] = kind
    return entries, types


def retyped(value: Any, types: Any) -> Any:
    """Turns texts back into the types that `encode` noted. What does not fit stays as it is."""
    match value, types:
        case dict(), dict():
            return {name: retyped(each, types.get(name)) for name, each in value.items()}
        case list(), dict():
            return [retyped(each, types.get(str(place))) for place, each in enumerate(value)]
        case str(), str():
            with suppress(LookupError, ValueError, ArithmeticError):
                typed = _FROM_TEXT[types](value)
                return value if types == "datetime" and typed.utcoffset() is None else typed
    return value


def as_wide_as(value: bytes, former: bytes) -> bytes:
    """An edited whole number in its former width if it fits, as a typed consumer expects."""
    if value[0] in _WHOLE and former[0] in _WHOLE:
        with suppress(OutOfRange):
            return former[:1] + _NUMBERS[former[0]].pack(decode(value))
    return value


def _decimal(value: Decimal) -> bytes | None:
    sign, digits, exponent = value.as_tuple()
    if sign or len(digits) > 9 or not (isinstance(exponent, int) and -255 <= exponent <= 0):
        return None
    return b"D" + _DECIMAL.pack(-exponent, int("".join(map(str, digits))))


def _end(data: bytes, start: int) -> int:
    size = _SIZES.get(data[start])
    if size is None:
        size = 4 + int.from_bytes(data[start + 1 : start + 5])
    if start + size >= len(data):
        raise IndexError("a value runs past its table")
    return start + 1 + size
