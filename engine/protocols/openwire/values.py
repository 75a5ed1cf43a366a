"""Java's typed values, as a message's properties and its map or stream body hold them.

Python has fewer types than Java, so values come with their *types*: the name of a Java type, or
a dict of the types within a map (by key) or a list (by position, as text). Only unusual ones are
named. A whole number is usually an int if it fits, and else a long; a fraction is a double.
"""

import math
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from engine.model.errors import InvalidMessage, ProtocolError
from engine.model.limits import MAX_PARSED_FIELDS, MAX_VALUE_DEPTH
from engine.protocols.openwire import text

Types = str | dict[str, Any] | None

_NULL, _BOOLEAN, _CHAR, _STRING, _BYTES, _MAP, _LIST, _LONG_STRING = 0, 1, 3, 9, 10, 11, 12, 13
_NUMBERS = {
    "byte": (2, struct.Struct(">b"), int),
    "short": (4, struct.Struct(">h"), int),
    "int": (5, struct.Struct(">i"), int),
    "long": (6, struct.Struct(">q"), int),
    "double": (7, struct.Struct(">d"), float),
    "float": (8, struct.Struct(">f"), float),
}
_NUMBER_TAGS = {tag: (name, layout) for name, (tag, layout, _) in _NUMBERS.items()}
_SHORT, _INT = struct.Struct(">H"), struct.Struct(">i")
_INT32 = range(-(2**31), 2**31)
_LONGEST_SHORT_STRING = 2**15 - 1


def read_map(data: bytes) -> tuple[dict[str, Any], Types]:
    """Reads properties or a map body, with their types. Raises `ProtocolError`."""
    return _read(data, _Reader.map)  # type: ignore[no-any-return]


def read_stream(data: bytes) -> tuple[list[Any], Types]:
    """Reads a stream body, with its types. Raises `ProtocolError`."""
    return _read(data, _Reader.stream)  # type: ignore[no-any-return]


def write_map(values: dict[str, Any], types: object = None) -> bytes:
    """Writes properties or a map body. A type that its value does not fit is passed over."""
    parts = [_INT.pack(len(values))]
    for name, value in values.items():
        if len(key := text.encode(name)) >= 2**16:
            raise InvalidMessage(f"The name “{name[:40]}…” is longer than Java's 64 KiB.")
        parts += _SHORT.pack(len(key)), key, _write(value, _within(types, name))
    return b"".join(parts)


def write_stream(values: Iterable[Any], types: object = None) -> bytes:
    """Writes a stream body. A type that its value does not fit is passed over."""
    return b"".join(_write(each, _within(types, str(at))) for at, each in enumerate(values))


def _read(data: bytes, how: Callable[["_Reader", int], Any]) -> Any:
    reader = _Reader(data)
    try:
        found = how(reader, 0)
        if reader.at < len(data):
            raise ValueError("more follows their end")
    except ValueError as error:
        raise ProtocolError(f"Java's typed values cannot be read: {error}.") from None
    return found


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self.at, self._count = data, 0, 0

    def map(self, depth: int) -> tuple[dict[str, Any], Types]:
        values, types = {}, {}
        for _ in range(self._number(_INT)):
            name = text.decode(self._take(self._number(_SHORT)))
            if name in values or not text.is_unicode(name):
                raise ValueError("a name is repeated, or is not Unicode")
            values[name], kind = self._value(depth + 1)
            if kind:
                types[name] = kind
        return values, types or None

    def stream(self, depth: int, count: int | None = None) -> tuple[list[Any], Types]:
        values: list[Any] = []
        types = {}
        while self.at < len(self._data) if count is None else len(values) < count:
            value, kind = self._value(depth + 1)
            if kind:
                types[str(len(values))] = kind
            values.append(value)
        return values, types or None

    def _value(self, depth: int) -> tuple[Any, Types]:
        self._count += 1
        # Their types lie a level deeper than they do, and must fit in a property too.
        if depth >= MAX_VALUE_DEPTH or self._count > MAX_PARSED_FIELDS:
            raise ValueError("they are too many, or nested too deeply")
        tag = self._take(1)[0]
        if tag in (_STRING, _LONG_STRING):
            data = self._take(self._number(_SHORT if tag == _STRING else _INT))
            with suppress(ValueError):
                if text.is_unicode(string := text.decode(data)):
                    return string, None
            return data, "string"
        if tag in _NUMBER_TAGS:
            name, layout = _NUMBER_TAGS[tag]
            number = self._number(layout)
            if name == "float":
                number = _shortest(number)
            return number, None if name == _usual(number) else name
        if tag == _NULL:
            return None, None
        if tag == _BOOLEAN:
            return self._take(1) != b"\0", None
        if tag == _CHAR:
            code = self._number(_SHORT)
            return chr(code) if text.is_unicode(chr(code)) else code, "char"
        if tag == _BYTES:
            return self._take(self._number(_INT)), None
        if tag == _MAP:
            return self.map(depth)
        if tag == _LIST:
            return self.stream(depth, self._number(_INT))
        raise ValueError(f"there is no type {tag}")

    def _number(self, layout: struct.Struct) -> Any:
        return layout.unpack(self._take(layout.size))[0]

    def _take(self, size: int) -> bytes:
        start, self.at = self.at, self.at + size
        if size < 0 or self.at > len(self._data):
            raise ValueError("they end too soon")
        return self._data[start : self.at]


def _write(value: Any, kind: object) -> bytes:
    if kind == "char" and (code := _char_code(value)) is not None:
        return bytes([_CHAR]) + _SHORT.pack(code)
    match value:
        case str():
            return _string(text.encode(value))
        case None:
            return bytes([_NULL])
        case bool():
            return bytes([_BOOLEAN, value])
        case int() | float():
            if number := _number(value, kind) or _number(value, _usual(value)):
                return number
        case bytes():
            return _string(value) if kind == "string" else _counted(_BYTES, len(value), value)
        case dict():
            return bytes([_MAP]) + write_map(value, kind)
        case list():
            return _counted(_LIST, len(value), write_stream(value, kind))
    raise InvalidMessage(f"Java has no type for the {type(value).__name__} {value!s:.40}.")


def _string(data: bytes) -> bytes:
    if len(data) > _LONGEST_SHORT_STRING:
        return _counted(_LONG_STRING, len(data), data)
    return bytes([_STRING]) + _SHORT.pack(len(data)) + data


def _counted(tag: int, count: int, data: bytes) -> bytes:
    return bytes([tag]) + _INT.pack(count) + data


def _number(value: float, kind: object) -> bytes | None:
    """The number as that type, or None unless the type holds all of its digits."""
    if isinstance(kind, str) and kind in _NUMBERS:
        tag, layout, python_type = _NUMBERS[kind]
        with suppress(struct.error, OverflowError):
            (kept,) = layout.unpack(data := layout.pack(value))
            is_same = value in (kept, _shortest(kept) if kind == "float" else kept) or math.isnan(
                value
            )
            if is_same and type(value) is python_type:
                return bytes([tag]) + data
    return None


def _shortest(single: float) -> float:
    """A Java float with no more digits than it needs: 0.1, and not 0.10000000149."""
    layout, short = _NUMBERS["float"][1], float(f"{single:.7g}")
    return short if layout.pack(short) == layout.pack(single) else single


def _char_code(value: object) -> int | None:
    code = ord(value) if isinstance(value, str) and len(value) == 1 else value
    return code if type(code) is int and 0 <= code <= 0xFFFF else None


def _usual(number: float) -> str:
    if isinstance(number, float):
        return "double"
    return "int" if number in _INT32 else "long"


def _within(types: object, key: str) -> object:
    return types.get(key) if isinstance(types, dict) else None
