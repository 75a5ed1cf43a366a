"""The calls by which a pickle would make the standard library's values, shown as those values."""

import struct
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from uuid import UUID

from engine.bodies.formats.graph import GraphNode, plain
from engine.bodies.tree import Shape

_SETS = ("builtins.set", "builtins.frozenset")


def call(name: str, arguments: list[Any]) -> Any:
    """The item that stands for a call's result. State and items may be added to it later."""
    with suppress(ValueError, TypeError, OverflowError, struct.error):
        # No known call has four arguments, so the rest need not be looked at.
        known = _known(name.replace("__builtin__", "builtins"), arguments[:4])
        if known is not None:
            return known
    members = ["arguments", GraphNode("tuple", Shape.LIST, arguments)] if arguments else []
    return GraphNode(name, Shape.MAP, members)


def settle(node: GraphNode) -> None:
    """Makes a single value of an object that is known only once it has its state: a UUID."""
    if node.kind == "uuid.UUID":
        match node.value:
            case ["int", int(number)] if 0 <= number < 2**128:
                node.shape, node.value = Shape.WORD, UUID(int=number)


def _known(name: str, arguments: list[Any]) -> Any:
    match name, arguments:
        case "_codecs.encode", [str(text), "latin1"]:
            return text.encode("latin-1")
        case "builtins.bytes", []:
            return b""
        case "builtins.bytearray", [] | [bytes()]:
            return GraphNode("bytearray", Shape.WORD, arguments[0] if arguments else b"")
        case "builtins.complex", [float(real), float(imaginary)]:
            return GraphNode("complex", Shape.WORD, complex(real, imaginary))
        case _, [GraphNode(shape=Shape.LIST, value=items)] if name in _SETS:
            return GraphNode(name.removeprefix("builtins."), Shape.LIST, items)
        case "collections.deque", []:
            return GraphNode(name, Shape.LIST, [])
        case "decimal.Decimal", [str(digits)]:
            return GraphNode(name, Shape.NUMBER, digits)
        case "datetime.timedelta", [int(days), int(seconds), int(microseconds)]:
            return GraphNode(name, Shape.WORD, timedelta(days, seconds, microseconds))
        case "datetime.timezone", [GraphNode(value=timedelta() as offset)]:
            return GraphNode(name, Shape.WORD, timezone(offset))
        case "datetime.date" | "datetime.time" | "datetime.datetime", [
            bytes() | str() as state,
            *zone,
        ]:
            return _moment(name, state, *zone)
    return None


def _moment(name: str, state: bytes | str, zone: Any = None) -> GraphNode:
    data = state.encode() if isinstance(state, str) else state  # Python 2 had only `str`
    offset = plain(zone) if isinstance(plain(zone), timezone) else None
    value: date | time
    if name == "datetime.date":
        value = date(*struct.unpack(">HBB", data))
    elif name == "datetime.time":
        hour, minute, second, fraction = struct.unpack(">BBB3s", data)
        value = time(hour & 0x7F, minute, second, int.from_bytes(fraction), offset)
    else:  # the top bit of the month, as of the hour above, is the fold
        year, month, day, hour, minute, second, fraction = struct.unpack(">H5B3s", data)
        microsecond = int.from_bytes(fraction)
        value = datetime(year, month & 0x7F, day, hour, minute, second, microsecond, offset)
    single = GraphNode(name, Shape.WORD, value)
    if zone is None or offset:
        return single
    return GraphNode(name, Shape.MAP, ["local", single, "tzinfo", zone])
