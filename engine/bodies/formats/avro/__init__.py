"""Avro's object container files, which carry their schema. Other Avro can only be named."""

import json
from decimal import Decimal
from typing import Any

from engine.bodies.builder import Builder
from engine.bodies.format import Format, Match, Source, View
from engine.bodies.formats.avro.codecs import CODECS
from engine.bodies.formats.avro.values import ValueReader, items, string
from engine.bodies.formats.wire import Wire
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.bodies.tree import Shape
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_BYTES

_SIGNATURE = b"Obj\x01"
_SINGLE_OBJECT = b"\xc3\x01"
_SYNC_BYTES = 16
# Each use of a name is resolved to a new string with its namespace, so these two multiply.
_LONGEST_SCHEMA, _LONGEST_NAME = 2**20, 300
_SCHEMA_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class _Container:
    """Reads a container file: its metadata, its schema and its blocks of records."""

    def __init__(self, data: bytes, builder: Builder) -> None:
        self._wire = Wire(data, len(_SIGNATURE), len(data))
        self._builder = builder
        self._room = MAX_PARSED_BYTES  # for all blocks, once expanded

    def read(self) -> None:
        wire, builder = self._wire, self._builder
        metadata = self._metadata()
        values = ValueReader(self._schema(metadata["avro.schema"]), builder)
        codec = metadata.get("avro.codec", "null")
        if codec != "null" and codec not in CODECS:
            raise Damaged(f"the codec “{codec[:40]}” is unknown", wire.at)
        sync = wire.take(_SYNC_BYTES)
        builder.open(None, "records", Shape.LIST)
        while wire.left:
            count, size = wire.zigzag(), wire.zigzag()
            block = wire.part(size)
            try:
                if codec == "null":
                    _add_records(values, count, block)
                else:
                    self._add_compressed(values, count, block, codec)
            except Damaged as problem:
                if block.end == wire.end or not isinstance(problem, Cut):
                    raise
                raise Damaged("a block ends before its records do", block.end) from None
            if wire.take(_SYNC_BYTES) != sync:
                raise Damaged("a block does not end with the file's marker", block.end)
        builder.close()

    def _metadata(self) -> dict[str, str]:
        metadata = {}
        self._builder.open("metadata", "")
        for _ in items(self._wire):
            key = string(self._wire)
            metadata[key] = string(self._wire)
            if key != "avro.schema":
                self._builder.text(key, metadata[key])
        self._builder.close()
        return metadata

    def _schema(self, text: str) -> Any:
        if len(text) > _LONGEST_SCHEMA:
            raise PastLimit(f"its schema has more than {_LONGEST_SCHEMA:,} characters")
        schema = text
        try:
            schema = json.loads(text, parse_float=Decimal, object_hook=_with_short_names)
        finally:
            # A schema is up to three times as deep as its records, which are still to be read.
            self._builder.value("schema", schema if _is_shallow(schema) else text)
        return schema

    def _add_compressed(self, values: ValueReader, count: int, block: Wire, codec: str) -> None:
        try:
            data = CODECS[codec](block.rest, self._room + 1)
        except ValueError:
            if block.end == self._wire.end:
                raise Cut(block.end) from None
            raise Damaged(f"a block is not valid {codec}", block.at) from None
        self._room -= len(data)
        try:
            _add_records(values, count, Wire(data, 0, len(data)))
        except Damaged as problem:
            if self._room >= 0 or not isinstance(problem, Cut):
                problem.where = block.end if isinstance(problem, Cut) else block.at
                raise
        if self._room < 0:
            limit = f"{MAX_PARSED_BYTES // 2**20} MiB"
            raise PastLimit(f"its records expand to more than {limit}", block.at)


def _add_records(values: ValueReader, count: int, block: Wire) -> None:
    for _ in range(count):
        values.add(block)
    if block.left:
        raise Damaged("a block holds more than its records", block.at)


def _with_short_names(members: dict[str, Any]) -> dict[str, Any]:
    names = members.get("name"), members.get("namespace")
    if any(isinstance(name, str) and len(name) > _LONGEST_NAME for name in names):
        raise PastLimit(f"a name in its schema has more than {_LONGEST_NAME} characters")
    return members


def _is_shallow(schema: Any) -> bool:
    level = [schema]
    for _ in range(MAX_DECODED_DEPTH):
        branches = (each for each in level if isinstance(each, dict | list))
        level = [v for each in branches for v in (each.values() if type(each) is dict else each)]
    return not level


def _read_without_schema(data: bytes, builder: Builder) -> None:
    wire = Wire(data, 0, len(data))
    builder.open(None, "")
    if data.startswith(_SINGLE_OBJECT):
        builder.value("schema fingerprint", wire.take(10)[2:])
        why = "the single-object encoding carries no schema, only its fingerprint"
    elif data.startswith(b"\0\0") and len(data) >= 5:
        builder.value("schema id", int.from_bytes(wire.take(5)))
        why = "Confluent's framing carries no schema, only its id in a schema registry"
    else:
        why = "it is not a container file, so it carries no schema"
    builder.value("data", wire.rest)
    raise Damaged(f"{why}, and the fields cannot be told apart without one", wire.at)


def _read(source: Source, builder: Builder) -> None:
    if not source.data.startswith(_SIGNATURE):
        _read_without_schema(source.data, builder)
    try:
        _Container(source.data, builder).read()
    except RecursionError:
        raise PastLimit(f"its schema is nested more than {MAX_DECODED_DEPTH} levels deep") from None
    except _SCHEMA_FAULTS:
        raise Damaged("its schema is missing or not valid", len(_SIGNATURE)) from None


def _sniff(sample: Source) -> Match:
    if sample.data.startswith(_SIGNATURE):
        return Match.SURE
    # Without its schema, a record is any bytes at all.
    return Match.POSSIBLE if "avro" in sample.content_type.lower() else Match.NO


_MEDIA_TYPES = (
    "avro/binary",
    "*/avro",
    "*/x-avro",
    "*+avro",
    "*/*avro*binary",
    "*/*avro*container",
)
AVRO = Format("avro", "Avro", _MEDIA_TYPES, _sniff, _read, View.TABLE)
