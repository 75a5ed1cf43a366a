"""MSMQ's ActiveX formatter: one bare value, whose type travels outside the body."""

import re
import struct
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from engine.bodies.builder import Builder
from engine.bodies.format import Format, Match, Source, Syntax, View
from engine.bodies.formats.dotnet.primitives import (
    LAST_TICK,
    Cursor,
    date_text,
    decimal_text,
    decoded,
)
from engine.bodies.problems import Cut, Damaged
from engine.bodies.text import charsets
from engine.bodies.tree import Shape

_MEDIA_TYPE = "application/x-msmq-activex"
_BODY_TYPE = re.compile(r';\s*type\s*=\s*"?(?:0x([0-9a-f]{1,8})|([0-9]{1,10}))\b', re.IGNORECASE)
_OLE_EPOCH = datetime(1899, 12, 30)
_FEWEST_CHARACTERS = 3


class _Fixed(NamedTuple):
    """A type of fixed size. `text` gives None for bytes that are no value of this type."""

    name: str
    sizes: tuple[int, ...]
    shape: Shape
    text: Callable[[bytes], str | None]


def _signed(raw: bytes) -> str:
    return str(Cursor(raw).signed(len(raw)))


def _unsigned(raw: bytes) -> str:
    return str(Cursor(raw).unsigned(len(raw)))


def _real(raw: bytes) -> str:
    return Cursor(raw).real(len(raw))


def _currency(raw: bytes) -> str:
    units = Cursor(raw).signed(8)
    return decimal_text(abs(units), 4, units < 0)


def _date(raw: bytes) -> str | None:
    """Reads a date.

    .NET writes ticks, and COM writes days as a double. Their ranges do not meet.
    """
    if (ticks := Cursor(raw).unsigned(8)) <= LAST_TICK:
        return date_text(ticks)
    (days,) = struct.unpack("<d", raw)
    try:  # before the epoch, the fraction still counts forward from midnight
        time = timedelta(days=int(days), milliseconds=round(abs(days) % 1 * 86_400_000))
        return (_OLE_EPOCH + time).isoformat().removesuffix("000")
    except (ValueError, OverflowError):
        return None


_FIXED = {
    16: _Fixed("SByte", (1,), Shape.NUMBER, _signed),
    17: _Fixed("Byte", (1,), Shape.NUMBER, _unsigned),
    2: _Fixed("Int16", (2,), Shape.NUMBER, _signed),
    18: _Fixed("UInt16", (2,), Shape.NUMBER, _unsigned),
    3: _Fixed("Int32", (4,), Shape.NUMBER, _signed),
    19: _Fixed("UInt32", (4,), Shape.NUMBER, _unsigned),
    20: _Fixed("Int64", (8,), Shape.NUMBER, _signed),
    21: _Fixed("UInt64", (8,), Shape.NUMBER, _unsigned),
    4: _Fixed("Single", (4,), Shape.NUMBER, _real),
    5: _Fixed("Double", (8,), Shape.NUMBER, _real),
    6: _Fixed("Currency", (8,), Shape.NUMBER, _currency),
    7: _Fixed("Date", (8,), Shape.WORD, _date),
    11: _Fixed("Boolean", (1, 2), Shape.WORD, lambda raw: "true" if any(raw) else "false"),
    72: _Fixed("Guid", (16,), Shape.WORD, lambda raw: Cursor(raw).guid()),
}
_NULL, _NARROW_TEXT, _WIDE_TEXTS = 1, 30, (8, 31)
_STREAMED_OBJECT, _STORED_OBJECT, _BYTES = 68, 69, (0x1011, 0x2011)


def _read(source: Source, builder: Builder) -> None:
    data, body_type = source.data, _body_type(source)
    if body_type is None:
        _read_untyped(source, builder)
    elif body_type in _FIXED:
        _read_fixed(_FIXED[body_type], data, builder)
    elif body_type in _WIDE_TEXTS:
        _add_text(decoded(data, "utf-16-le"), builder)
        if len(data) % 2:
            raise Cut(len(data))
    elif body_type == _NARROW_TEXT:
        _add_text(source.text, builder)
    elif body_type == _NULL:
        builder.value(None, None)
    elif body_type == _STREAMED_OBJECT:
        builder.open(None, "COM object")
        builder.word("class", Cursor(data).guid(), "Guid")
        builder.value("state", data[16:])
        builder.close()
    else:
        builder.value(None, data, "COM storage" if body_type == _STORED_OBJECT else None)
        if body_type not in (*_BYTES, _STORED_OBJECT):
            raise Damaged(f"the body type {body_type} is unknown", 0)


def _read_fixed(type: _Fixed, data: bytes, builder: Builder) -> None:
    size = len(data) if len(data) in type.sizes else max(type.sizes)
    if (text := type.text(Cursor(data).take(size))) is None:
        raise Damaged(f"it is not a valid {type.name}", 0)
    builder.add(None, text, type.name, type.shape)
    if len(data) > size:
        raise Damaged(f"other bytes follow the {type.name}", size)


def _read_untyped(source: Source, builder: Builder) -> None:
    data = source.data
    wide = decoded(data, "utf-16-le")
    types = [each for each in _FIXED.values() if len(data) in each.sizes]
    if _is_wide_text(source) and not (types and _is_declared(source)):
        _add_text(wide, builder)
        return
    builder.open(None, "possible readings")
    for type in types:
        if (text := type.text(data)) is not None:
            builder.add(type.name, text, "", type.shape)
    for name, text in ("UTF-16", wide), ("ASCII", decoded(data, "ascii")):
        if _is_printable(text):
            builder.text(name, text)
    builder.value("Bytes", data, "")
    builder.close()


def _add_text(text: str, builder: Builder) -> None:
    builder.text(None, text)
    builder.readable = text


def _body_type(source: Source) -> int | None:
    named = _BODY_TYPE.search(source.content_type) if _is_declared(source) else None
    if named is None:
        return None
    return int(named[1], 16) if named[1] else int(named[2])


def _is_declared(source: Source) -> bool:
    return source.content_type.lstrip().lower().startswith(_MEDIA_TYPE)


def _is_printable(text: str) -> bool:
    return "".join(text.rstrip("\0").split()).isprintable()


def _is_wide_text(source: Source) -> bool:
    """Whether it is UTF-16 text.

    Most pairs of bytes are some character, so this asks for ASCII, or words of one script.
    """
    data = source.data[:512]
    if b"\0" not in data or (source.whole and len(source.data) % 2):
        return False
    text = charsets.decoder("utf-16-le").decode(data).rstrip("\0")
    if len(text) < _FEWEST_CHARACTERS or not _is_printable(text):
        return False
    other_pages = Counter(ord(each) >> 8 for each in text if not each.isascii())
    others = other_pages.total()
    if others * 4 <= len(text):
        return True
    return " " in text and (others - max(other_pages.values())) * 10 <= len(text)


def _sniff(sample: Source) -> Match:
    if _is_declared(sample):
        # Bare bytes that happen to resemble another format are still what the sender says.
        return Match.POSSIBLE if _body_type(sample) is None else Match.SURE
    undeclared = sample.charset is None and sample.content_type in ("", "application/octet-stream")
    return Match.SURE if undeclared and _is_wide_text(sample) else Match.POSSIBLE


ACTIVEX = Format(
    "activex", "MSMQ ActiveX", (_MEDIA_TYPE,), _sniff, _read, View.TEXT, Syntax.PLAIN, is_guess=True
)
