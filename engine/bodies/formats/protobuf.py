"""Protocol Buffers without a schema: numbered fields, in the order of the wire.

Libraries that guess a schema regroup the fields by number, and keep nothing of a cut message.
"""

import codecs
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from engine.bodies.builder import Builder, Name
from engine.bodies.format import Format, Match, Source
from engine.bodies.formats.exact import shortest_float32
from engine.bodies.formats.guessing import convinces, text_bits
from engine.bodies.formats.wire import Wire
from engine.bodies.problems import Cut, Damaged
from engine.bodies.tree import Shape
from engine.model.limits import MAX_PARSED_FIELDS

_VARINT, _FIXED64, _LENGTH, _GROUP, _GROUP_END, _FIXED32 = range(6)
_LARGEST_NUMBER = 2**29 - 1
_LARGEST_USUAL_NUMBER = 20_000
_TRIED_FIELDS, _TRIED_DEPTH = 12, 3
_STEP_BITS = {1: 6} | dict.fromkeys(range(2, 6), 3) | dict.fromkeys(range(6, 16), 0)
_GRPC_FLAGS = {0: "message", 1: "compressed message", 0x80: "trailers"}
_CONTROLS = bytes({*range(32), 0x7F} - {*b"\t\n\r"})
_CONTROL = re.compile(b"[%s]" % _CONTROLS)


class _Field(NamedTuple):
    number: int
    wire_type: int
    value: Any = None  # an int, the bytes of a fixed size, or a `Wire`
    whole: bool = True


def _fields(wire: Wire) -> Iterator[_Field]:
    """The fields of one message, without a look into any. The last may be cut short."""
    wire = Wire(wire.data, wire.at, wire.end)
    groups: list[int] = []
    while wire.left or groups:
        at = wire.at
        number, wire_type = divmod(wire.varint(), 8)
        if not 0 < number <= _LARGEST_NUMBER:
            raise Damaged(f"{number} is not a field number", at)
        if wire_type == _VARINT:
            yield _Field(number, wire_type, wire.varint())
        elif wire_type in (_FIXED32, _FIXED64):
            yield _Field(number, wire_type, wire.take(4 if wire_type == _FIXED32 else 8))
        elif wire_type == _LENGTH:
            length = wire.varint()
            whole = length <= wire.left
            yield _Field(number, wire_type, wire.part(length), whole)
            if not whole:
                raise Cut(wire.end)
        elif wire_type == _GROUP:
            groups.append(number)
            yield _Field(number, wire_type)
        elif wire_type != _GROUP_END:
            raise Damaged(f"the wire type {wire_type} is unknown", at)
        elif groups and groups.pop() == number:
            yield _Field(number, wire_type)
        else:
            raise Damaged(f"group {number} ends without a start", at)


def _is_message(wire: Wire, whole: bool = True, most_fields: int = MAX_PARSED_FIELDS) -> bool:
    try:
        fields = islice(_fields(wire), most_fields)
        return bool(wire.left) and all(each.number <= _LARGEST_USUAL_NUMBER for each in fields)
    except Damaged as problem:
        return isinstance(problem, Cut) and not whole


def _content(field: _Field, most_fields: int = MAX_PARSED_FIELDS) -> Wire | str | bytes:
    """Guesses whether a field with a length holds a message, a string or bytes."""
    wire: Wire = field.value
    # Many words would pass as messages. But a line feed is also the tag of a string in field 1.
    wordy = not (
        wire.data.startswith(b"\n", wire.at) or _CONTROL.search(wire.data, wire.at, wire.end)
    )
    if wordy and (text := _text(wire.rest, field.whole)) is not None:
        return text
    if _is_message(wire, field.whole, most_fields):
        return wire
    return _text(wire.rest, field.whole) or wire.rest


def _text(data: bytes, whole: bool) -> str | None:
    if 8 * (len(data) - len(data.translate(None, _CONTROLS))) <= len(data):
        with suppress(UnicodeDecodeError):
            return codecs.getincrementaldecoder("utf-8")().decode(data, whole)
    return None


def _as_float(data: bytes) -> float | None:
    """The bytes as a float, if it is of a size that people use. An everyday integer never is."""
    value: float = struct.unpack("<f" if len(data) == 4 else "<d", data)[0]
    if not 1e-12 < abs(value) < 1e18:
        return None
    return shortest_float32(value) if len(data) == 4 else value


def _add_message(name: Name, wire: Wire, builder: Builder) -> None:
    builder.open(name, "message")
    for field in _fields(wire):
        number = str(field.number)
        if field.wire_type == _VARINT:
            _add_integer(number, field.value, 64, "varint", builder)
        elif field.wire_type == _GROUP:
            builder.open(number, "group")
        elif field.wire_type == _GROUP_END:
            builder.close()
        elif field.wire_type != _LENGTH:
            _add_fixed(number, field.value, builder)
        elif isinstance(content := _content(field), Wire):
            _add_message(number, content, builder)
        else:
            builder.value(number, content)
    builder.close()


def _add_integer(name: str, value: int, bits: int, kind: str, builder: Builder) -> None:
    if value >> (bits - 1):
        builder.number(name, str(value - 2**bits), f"{kind}, or unsigned {value}")
    else:
        builder.number(name, str(value), kind)


def _add_fixed(name: str, data: bytes, builder: Builder) -> None:
    bits, integer = 8 * len(data), int.from_bytes(data, "little")
    if (real := _as_float(data)) is None:
        _add_integer(name, integer, bits, f"fixed{bits}", builder)
    else:
        builder.number(name, repr(real), f"fixed{bits}, or integer {integer}")


def _read(source: Source, builder: Builder) -> None:
    wire, is_grpc = Wire(source.data, 0, len(source.data)), _has_grpc_frame(source)
    if not (is_grpc or _is_delimited(source)):
        _add_message(None, wire, builder)
        return
    builder.open(None, "gRPC frames" if is_grpc else "messages", Shape.LIST)
    while wire.left:
        at = wire.at
        flag = wire.take(1)[0] if is_grpc else 0
        if flag not in _GRPC_FLAGS:
            raise Damaged(f"the frame type {flag:#04x} is unknown", at)
        length = int.from_bytes(wire.take(4)) if is_grpc else wire.varint()
        frame = wire.part(length)
        if flag:
            builder.value(None, frame.rest, _GRPC_FLAGS[flag])
        else:
            _add_message(None, frame, builder)
        if frame.left < length:
            raise Cut(wire.end)
    builder.close()


def _is_delimited(source: Source) -> bool:
    """Whether the content type says that each message has its length in front."""
    return "delimited" in source.content_type.lower().replace("delimited=false", "")


def _has_grpc_frame(source: Source) -> bool:
    """Whether it starts with a gRPC frame. No message does: the flag would be field 0."""
    if source.data[:1] not in (b"\0", b"\1") or _is_delimited(source):
        return False
    fits = int.from_bytes(source.data[1:5]) == len(source.data) - 5
    return fits or "grpc" in source.content_type.lower()


def _bits(wire: Wire, whole: bool, depth: int = 0) -> float:
    """Scores how unlike random bytes it is (see `guessing`). Writers count fields up from 1."""
    bits, last = 0.0, _Field(0, _VARINT)
    try:
        for field in islice(_fields(wire), _TRIED_FIELDS):
            step = field.number - last.number
            repeated = step == 0 and field.wire_type == last.wire_type
            bits += 6 if repeated else _STEP_BITS.get(step, -6)
            last = field
            if field.wire_type in (_FIXED32, _FIXED64):
                bits += 0 if _as_float(field.value) is None else 0.4 * len(field.value)
            elif field.wire_type == _GROUP:
                bits -= 6
            elif field.wire_type == _LENGTH and depth < _TRIED_DEPTH:
                content = _content(field, _TRIED_FIELDS)
                if isinstance(content, str):
                    bits += max(0, text_bits(content))
                elif isinstance(content, Wire):
                    bits += max(0, _bits(content, field.whole, depth + 1))
    except Cut:
        if whole:
            return -1
    return bits + (3 if whole else -3)


def _has_second_field(wire: Wire) -> bool:
    with suppress(Cut):
        return any(each.number in (2, 3) for each in islice(_fields(wire), _TRIED_FIELDS))
    return False


def _sniff(sample: Source) -> Match:
    data = sample.data
    if _is_delimited(sample) or _has_grpc_frame(sample):
        return Match.POSSIBLE
    wire, is_text = Wire(data, 0, len(data)), not _CONTROL.search(data)
    if not _is_message(wire, sample.whole, 8 * _TRIED_FIELDS):
        # Damage behind a sound start is for the reader to tell.
        return Match.POSSIBLE if not is_text and _is_message(wire, False, 1) else Match.NO
    # Prose passes as a few long strings, but has no control characters as tags and lengths.
    usual = _CONTROL.search(data, 0, 48) or _has_second_field(wire)
    return Match.SURE if usual and convinces(_bits(wire, sample.whole), sample) else Match.POSSIBLE


_MEDIA_TYPES = ("*/*protobuf", "*/*protobuffer", "*/proto", "*+proto", "*/grpc", "*/grpc-web")
PROTOBUF = Format("protobuf", "Protocol Buffers", _MEDIA_TYPES, _sniff, _read, is_guess=True)
