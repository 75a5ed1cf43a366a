"""Reads fields of many messages at once, from their joined headers and bodies.

What cannot be read in bulk is left as `...`, for the caller to read message by message.
"""

from collections.abc import Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import DecodeError, json
from numpy.typing import NDArray

from engine.local.runtime.database import Database
from engine.local.search import header_columns, spans
from engine.model.message import body_type
from engine.query.fields import BODY, Field, Origin
from engine.query.plain_json import allows_json, is_utf8, json_reader
from engine.query.values import header_reader, plain

_ARRIVED_AT = Field(Origin.HEADER, "arrived_at")


def values(
    database: Database, queue_id: int, keys: Sequence[int], fields: Sequence[Field]
) -> list[list[Any]]:
    """For each field, its value in each key's message."""
    attributes = frozenset(name for field in fields for name in field.attributes)
    columns: list[list[Any]] = [[...] * len(keys) for _ in fields]
    if BODY in fields or "delivery_count" in attributes:  # which only the tickets keep up with
        return columns
    has_paths, has_times = any(field.steps for field in fields), "arrived_at" in attributes
    (packed, *blobs), times = database.read(spans.of_keys, queue_id, keys, has_paths, has_times)
    lengths = np.array(json.decode(packed), np.int64)
    rows = np.flatnonzero(lengths >= 0).tolist()
    own_keys = keys if len(rows) == len(keys) else [keys[row] for row in rows]
    own_times = [times[row] for row in rows] if times else []
    try:
        found = _read(fields, blobs, lengths[lengths >= 0], own_keys, own_times)
    except (DecodeError, ValueError):  # one is damaged, and reading each will set it aside
        return columns
    if len(rows) == len(keys):
        return found
    for column, own in zip(columns, found, strict=True):
        for row, value in zip(rows, own, strict=True):
            column[row] = value
    return columns


def _read(
    fields: Sequence[Field],
    blobs: list[Any],
    lengths: NDArray[np.int64],
    keys: Sequence[int],
    times: list[Any],
) -> list[list[Any]]:
    paths = tuple(field for field in fields if field.steps)
    found = dict(zip(paths, in_bodies(paths, blobs, lengths), strict=True)) if paths else {}
    for field in paths:
        if ... in field.steps:
            found[field] = list(map(plain, found[field]))
    if times and _ARRIVED_AT in fields:  # it lies outside the headers
        found[_ARRIVED_AT] = times
    if others := [field for field in fields if field not in found]:
        attributes = frozenset(name for field in others for name in field.attributes)
        heads = heads_of(blobs[0], attributes, keys, times)
        found |= {field: _column(field, heads) for field in others}
    return [found[field] for field in fields]


def heads_of(
    headers: bytes | None, attributes: frozenset[str], keys: Sequence[int], times: list[Any]
) -> list[Any]:
    """For each of the joined headers, an object with those attributes of its message.

    The stored headers lack the key and the time of arrival.
    """
    heads = header_columns.decode(headers, len(keys), attributes)
    if "key" in attributes:
        for head, key in zip(heads, keys, strict=True):
            head.key = key
    if "arrived_at" in attributes:
        for head, time in zip(heads, times, strict=True):
            head.arrived_at = time or 0.0  # unless it has just gone
    return heads


def _column(field: Field, heads: list[Any]) -> list[Any]:
    if field.origin is Origin.PROPERTY:  # without a Python call for each
        return list(map(dict.get, map(attrgetter("properties"), heads), repeat(field.name)))
    return list(map(header_reader(field), heads))


def in_bodies(
    paths: tuple[Field, ...], blobs: list[Any], lengths: NDArray[np.int64]
) -> list[list[Any]]:
    """For each path, its value in each of a span's bodies, or `...` unless that is plain JSON."""
    headers, bodies = (each or b"" for each in blobs)
    ends = np.cumsum(lengths % 2**spans.LENGTH_BITS).tolist()
    texts = list(map(memoryview(bodies).__getitem__, map(slice, [0, *ends], ends)))
    types, reader = body_types(headers, len(texts)), json_reader(paths)
    is_all_plain = all(map(allows_json, set(types))) and is_utf8(bodies)
    if is_all_plain and (columns := reader.columns(texts)):
        return columns
    unread = [...] * len(paths)
    rows = [
        (allows_json(kind) and is_utf8(text) and reader.row(text)) or unread
        for kind, text in zip(types, map(bytes, texts), strict=True)
    ]
    return [[row[at] for row in rows] for at in range(len(paths))]


def body_types(headers: bytes, count: int) -> list[str | None]:
    """`Message.body_type` for each of the joined headers."""
    if b"odi" not in headers:  # as in the name of each content encoding
        heads = header_columns.decode(headers, count, frozenset({"content_type"}))
        return list(map(attrgetter("content_type"), heads))
    heads = header_columns.decode(headers, count, frozenset({"content_type", "properties"}))
    return [body_type(each.content_type, each.properties) for each in heads]
