"""Typed values, as properties and map and stream bodies hold them, and their exact encoding."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from msgspec import msgpack

from engine.model.errors import InvalidMessage
from engine.model.limits import MAX_VALUE_DEPTH

# MessagePack would turn these into plain strings, or drop the UTC offset.
_EXTENSION_CODES: dict[type, int] = {Decimal: 1, UUID: 2, datetime: 3}
_EXTENSION_PARSERS: dict[int, Callable[[str], object]] = {
    1: Decimal,
    2: UUID,
    3: datetime.fromisoformat,
}
_NATIVE = frozenset({str, float, bool, bytes, type(None)})
INT64 = range(-(2**63), 2**63)


def packable(value: Any, name: str, depth: int = 0) -> Any:
    """`value` in a form that MessagePack keeps exactly. `name` stands for it in errors."""
    kind = type(value)
    if kind in _NATIVE:
        return value
    if kind is int:
        if value not in INT64:
            raise InvalidMessage(f"{name} does not fit in 64 bits. Send it as a Decimal or text.")
        return value
    if kind is datetime and value.utcoffset() is None:
        raise InvalidMessage(f"{name} is a time without a time zone.")
    if kind in _EXTENSION_CODES:
        return msgpack.Ext(_EXTENSION_CODES[kind], str(value).encode())
    if depth >= MAX_VALUE_DEPTH:
        raise InvalidMessage(f"{name} is nested more than {MAX_VALUE_DEPTH} levels deep.")
    if kind is list:
        return [packable(item, name, depth + 1) for item in value]
    if kind is dict:
        if not all(type(key) is str for key in value):
            raise InvalidMessage(f"{name} is a map with a key that is not text.")
        return {key: packable(item, name, depth + 1) for key, item in value.items()}
    raise InvalidMessage(
        f"{name} is a {kind.__name__}. Use bool, int, float, str, bytes, None, Decimal, UUID, "
        "datetime, list or dict."
    )


def read_extension(code: int, data: memoryview) -> object:
    """The `ext_hook` that undoes `packable`."""
    try:
        return _EXTENSION_PARSERS[code](str(data, "ascii"))
    except (KeyError, ArithmeticError) as error:
        raise ValueError(f"unreadable value of extension type {code}") from error


def pack(value: Any, name: str) -> bytes:
    """Encodes a value as MessagePack, keeping its types. `name` stands for it in errors."""
    return msgpack.encode(packable(value, name))


def unpack(data: bytes) -> Any:
    """Decodes what `pack` made."""
    return msgpack.decode(data, ext_hook=read_extension)
