"""Avro's values, read by their schema.

The library resolves the schema. Its own reader rounds decimals and durations, merges keys, and
trusts the lengths and the nesting that a body claims.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from engine.bodies.builder import Builder, Name
from engine.bodies.formats.exact import EPOCH, decimal_text, shortest_float32, timestamp_text
from engine.bodies.formats.wire import Wire
from engine.bodies.problems import Damaged, PastLimit
from engine.bodies.text.charsets import KEEP_INVALID
from engine.bodies.tree import Shape

_MOST_EMPTY_VALUES = 100_000  # they take no bytes, so nothing else bounds their number
_PLACES = {"millis": 3, "micros": 6, "nanos": 9}


class ValueReader:
    """Reads values by a schema into a builder.

    A faulty schema raises Python's own errors, such as `TypeError` and `KeyError`.
    """

    def __init__(self, schema: Any, builder: Builder) -> None:
        import fastavro

        self._named: dict[str, Any] = {}
        self._builder = builder
        self._empty_values = 0
        try:
            # Defaults play no part in reading, and the library's own reader ignores them too.
            self._schema = fastavro.parse_schema(schema, self._named, _ignore_default_error=True)
        except fastavro.schema.SchemaParseException as error:
            raise ValueError from error

    def add(self, wire: Wire) -> None:
        """Reads the next value, and adds it."""
        self._value(None, self._schema, wire)

    def _value(self, name: Name, schema: Any, wire: Wire) -> None:
        builder, start = self._builder, wire.at
        if isinstance(schema, list):
            schema = _chosen(schema, wire)
        if isinstance(schema, str):
            schema = self._named.get(schema) or {"type": schema}
        kind = schema["type"]
        if kind in ("record", "error"):
            builder.open(name, str(schema["name"]))
            for field in schema["fields"]:
                self._value(str(field["name"]), field["type"], wire)
            builder.close()
        elif kind == "array":
            builder.open(name, kind, Shape.LIST)
            for _ in items(wire):
                self._value(None, schema["items"], wire)
            builder.close()
        elif kind == "map":
            builder.open(name, kind)
            for _ in items(wire):
                self._value(string(wire), schema["values"], wire)
            builder.close()
        elif kind == "enum":
            builder.word(name, str(_chosen(schema["symbols"], wire)), str(schema["name"]))
        else:
            self._add_single(name, _primitive(schema, wire), schema)
        if wire.at == start:
            self._empty_values += 1
        if self._empty_values > _MOST_EMPTY_VALUES:
            raise PastLimit(f"it has more than {_MOST_EMPTY_VALUES:,} values of no size", start)

    def _add_single(self, name: Name, value: Any, schema: dict[str, Any]) -> None:
        logical, text = schema.get("logicalType"), None
        if not isinstance(logical, str):
            self._builder.value(name, value, schema["type"])
            return
        # The specification has a logical type that does not fit ignored.
        with suppress(ArithmeticError, ValueError, TypeError):
            text = _logical_text(logical, value, schema)
        if text is None:
            self._builder.value(name, value, f"{schema['type']}, {logical}")
        else:
            self._builder.add(
                name, text, logical, Shape.NUMBER if "decimal" in logical else Shape.WORD
            )


def items(wire: Wire) -> Iterator[int]:
    """Yields once for each item of an array or a map, reading the counts of their blocks."""
    while count := wire.zigzag():
        if count < 0:
            wire.zigzag()  # the run's size in bytes
        yield from range(abs(count))


def string(wire: Wire) -> str:
    """Reads a string with its length in front."""
    return wire.take(wire.zigzag()).decode(errors=KEEP_INVALID)


def _chosen(choices: list[Any], wire: Wire) -> Any:
    at, index = wire.at, wire.zigzag()
    if not 0 <= index < len(choices):
        raise Damaged(f"a union or an enum has no choice number {index}", at)
    return choices[index]


def _primitive(schema: dict[str, Any], wire: Wire) -> Any:
    match schema["type"]:
        case "string":
            return string(wire)
        case "int" | "long":
            return wire.zigzag()
        case "null":
            return None
        case "boolean":
            return wire.take(1) != b"\0"
        case "float":
            return shortest_float32(*struct.unpack("<f", wire.take(4)))
        case "double":
            return struct.unpack("<d", wire.take(8))[0]
        case "bytes":
            return wire.take(wire.zigzag())
        case "fixed":
            return wire.take(schema["size"])
    raise ValueError


def _logical_text(logical: str, value: Any, schema: dict[str, Any]) -> str | None:
    what, _, unit = logical.rpartition("-")
    places = _PLACES.get(unit)
    match logical if places is None else what, value:
        case "timestamp", int() if places:
            return timestamp_text(value, places) + "Z"
        case "local-timestamp", int() if places:
            return timestamp_text(value, places)
        case "time", int() if places and 0 <= value < 86_400 * 10**places:
            return timestamp_text(value, places).partition("T")[2]
        case "date", int():
            return (EPOCH + timedelta(days=value)).date().isoformat()
        case "decimal", bytes():
            return decimal_text(int.from_bytes(value, signed=True), schema.get("scale", 0))
        case "uuid", str():
            return value
        case "uuid", bytes():
            return str(UUID(bytes=value))
        case "duration", bytes() if len(value) == 12:
            months, days, milliseconds = struct.unpack("<3I", value)
            return f"P{months}M{days}DT{decimal_text(milliseconds, 3)}S"
    return None
