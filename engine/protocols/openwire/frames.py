"""Structures to bytes and back, by the table in `commands`.

A frame is its size, a type code, and the fields. A field that is no number or flag begins with a
byte that says whether it is there.
"""

import struct
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from msgspec.structs import astuple

from engine.model.errors import MessageTooLarge, ProtocolError
from engine.protocols.openwire import commands, text
from engine.protocols.openwire.commands import Structure, Throwable

MAX_FRAME_BYTES = 2**30
MAX_TEXT_BYTES = 2**16 - 1
_MAX_DEPTH = 16
_SHORT, _INT = struct.Struct(">H"), struct.Struct(">i")


def encode(structure: Structure) -> bytes:
    """A structure as its type code and its fields."""
    parts: list[bytes] = []
    _write_structure(structure, parts)
    return b"".join(parts)


def decode(data: bytes) -> Structure | None:
    """Undoes `encode`, or raises `ProtocolError`. None stands for a type that the table lacks."""
    if data and data[0] not in _CLASSES:
        return None
    try:
        structure, end = _read_structure(Structure, data, 0, 0)
        if end != len(data):
            raise ValueError("its size is wrong")
    except (struct.error, LookupError, ValueError) as error:
        raise ProtocolError(f"An OpenWire frame cannot be read: {error}.") from None
    return structure


def frame(structure: Structure) -> bytes:
    """A structure with its size in front, as it goes over a connection."""
    data = encode(structure)
    return _INT.pack(len(data)) + data


class Splitter:
    """Cuts the bytes of a connection into frames, each ready for `decode`."""

    def __init__(self) -> None:
        self.held = bytearray()

    def feed(self, data: bytes) -> None:
        """Adds what has come."""
        self.held += data

    def next(self) -> bytes | None:
        """The next whole frame, or None. Raises `ProtocolError` for a size past the limit."""
        if len(self.held) < _INT.size:
            return None
        (size,) = _INT.unpack_from(self.held)
        if not 0 < size <= MAX_FRAME_BYTES:
            raise ProtocolError(f"An OpenWire frame cannot have {size:,} bytes.")
        if len(self.held) < (end := _INT.size + size):
            return None
        data = bytes(self.held[_INT.size : end])
        del self.held[:end]
        return data


def _read_structure(expected: Any, data: bytes, at: int, depth: int) -> tuple[Structure, int]:
    kind = _CLASSES.get(data[at])
    if kind is None or depth > _MAX_DEPTH or not issubclass(kind, expected):
        raise ValueError(f"type {data[at]} is out of place")
    values, at = _read_fields(kind, data, at + 1, depth + 1)
    return kind(*values), at


def _read_fields(kind: type, data: bytes, at: int, depth: int) -> tuple[list[Any], int]:
    values: list[Any] = []
    for numbers, _, read, _ in _STEPS[kind]:
        if numbers:
            values += numbers.unpack_from(data, at)
            at += numbers.size
        elif data[at]:
            value, at = read(data, at + 1, depth)
            values.append(value)
        else:
            values.append(None)
            at += 1
    return values, at


def _read_text(data: bytes, at: int, depth: int) -> tuple[str, int]:
    end = at + 2 + _SHORT.unpack_from(data, at)[0]
    return text.decode(data[at + 2 : end]), end


def _read_bytes(data: bytes, at: int, depth: int) -> tuple[bytes, int]:
    (size,) = _INT.unpack_from(data, at)
    if size < 0:
        raise ValueError("a size is negative")
    return data[at + 4 : at + 4 + size], at + 4 + size


def _read_list(expected: Any, data: bytes, at: int, depth: int) -> tuple[list[Structure], int]:
    items, count, at = [], _SHORT.unpack_from(data, at)[0], at + 2
    for _ in range(count):
        if not data[at]:
            raise ValueError("a list has a gap")
        item, at = _read_structure(expected, data, at + 1, depth)
        items.append(item)
    return items, at


def _read_throwable(data: bytes, at: int, depth: int) -> tuple[Throwable, int]:
    values, at = _read_fields(Throwable, data, at, depth)
    return Throwable(*values), at


def _write_structure(structure: Structure, parts: list[bytes]) -> None:
    parts.append(_CODES[type(structure)])
    _write_fields(structure, parts)


def _write_fields(structure: Structure | Throwable, parts: list[bytes]) -> None:
    values = astuple(structure)
    for numbers, place, _, write in _STEPS[type(structure)]:
        if numbers:
            parts.append(numbers.pack(*values[place]))
        elif (value := values[place]) is None:
            parts.append(b"\0")
        else:
            parts.append(b"\1")
            write(value, parts)


def _write_text(value: str, parts: list[bytes]) -> None:
    if len(data := text.encode(value)) > MAX_TEXT_BYTES:
        raise MessageTooLarge(f"“{value[:40]}…” is longer than the 64 KiB that ActiveMQ takes.")
    parts += _SHORT.pack(len(data)), data


def _write_bytes(value: bytes, parts: list[bytes]) -> None:
    parts += _INT.pack(len(value)), value


def _write_list(items: list[Structure], parts: list[bytes]) -> None:
    parts.append(_SHORT.pack(len(items)))
    for item in items:
        parts.append(b"\1")
        _write_structure(item, parts)


class _Step(NamedTuple):
    """How to read and write either a run of numbers and flags, or one other field."""

    numbers: struct.Struct | None
    place: Any  # among the fields: a slice, or else an index
    read: Callable[..., Any] = _read_bytes
    write: Callable[..., None] = _write_bytes


def _steps(kind: type) -> list[_Step]:
    hints = list(get_type_hints(kind, include_extras=True).items())
    fields = [hint for name, hint in hints if not name.startswith("__")]
    steps = []
    for are_numbers, run in groupby(range(len(fields)), lambda at: bool(_format(fields[at]))):
        places = list(run)
        if are_numbers:
            layout = struct.Struct(">" + "".join(_format(fields[at]) for at in places))
            steps.append(_Step(layout, slice(places[0], places[-1] + 1)))
        else:
            steps += [_Step(None, at, *_functions(fields[at])) for at in places]
    return steps


def _format(hint: Any) -> str:
    if get_origin(hint) is Annotated:
        return str(get_args(hint)[1])
    return "?" if hint is bool else ""


def _functions(hint: Any) -> tuple[Callable[..., Any], Callable[..., None]]:
    first = get_args(hint)[0]
    if get_origin(first) is list:
        return partial(_read_list, get_args(first)), _write_list
    simple: dict[type, Any] = {
        str: (_read_text, _write_text),
        bytes: (_read_bytes, _write_bytes),
        Throwable: (_read_throwable, _write_fields),
    }
    return simple.get(first) or (partial(_read_structure, get_args(hint)), _write_structure)


_CLASSES: dict[int, type[Structure]] = {
    tag: each
    for each in vars(commands).values()
    if isinstance(each, type)
    and issubclass(each, Structure)
    and isinstance(tag := each.__struct_config__.tag, int)
}
_CODES = {kind: bytes([code]) for code, kind in _CLASSES.items()}
_STEPS = {kind: _steps(kind) for kind in _CODES} | {Throwable: _steps(Throwable)}
