"""Reads a few headers of many messages at once.

SQLite joins the blobs and one call decodes them, which spares a Python call for each row.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import DecodeError, defstruct, field, json, msgpack, structs
from sqlalchemy import Integer, LargeBinary, case, cast, func, select

from engine.local.storage.schema import messages
from engine.local.storage.session import Session
from engine.local.storage.statement import Statement
from engine.model.extension import routing_key_in
from engine.model.limits import ARRIVAL_MASK
from engine.model.message import Message
from engine.model.values import read_extension

BULKY_BYTES = 16 * 2**10  # longer blobs are read one at a time, which bounds a read's memory

_FIELDS = {each.name: each for each in structs.fields(Message)}
_TICKS_PER_SECOND = 2**30  # whole numbers stay exact as text, where SQLite would round a float
_NOT_IN_THE_BLOB = ("body", "key", "arrived_at", "delivery_count", "headers_only")


def joined(blob: Any) -> Any:
    """SQL that joins the blobs of all rows into one."""
    return cast(func.group_concat(blob, ""), LargeBinary)


def of_keys(queue: Any, keys: Any, column: Any) -> Any:
    """A query with a row for each key, in their order, which is of NULLs if its message is gone."""
    listed = func.json_each(keys).table_valued("value")
    is_meant = (messages.c.arrival == listed.c.value.op("&")(ARRIVAL_MASK)) & (
        messages.c.queue == queue
    )
    return select(column).select_from(listed.outerjoin(messages, is_meant))


_SMALL_HEADERS = case((func.length(messages.c.headers) <= BULKY_BYTES, messages.c.headers))
_HEADERS = Statement(
    lambda queue, keys: of_keys(queue, keys, joined(_SMALL_HEADERS)).add_columns(
        func.count(_SMALL_HEADERS)
    )
)
ARRIVALS = func.json_group_array(cast(messages.c.arrived_at * _TICKS_PER_SECOND, Integer))
_ARRIVALS = Statement(lambda queue, keys: of_keys(queue, keys, ARRIVALS))


def arrival_times(arrivals: str) -> list[Any]:
    """The times that the column `ARRIVALS` lists, with None for a message that is gone."""
    return [None if each is None else each / _TICKS_PER_SECOND for each in json.decode(arrivals)]


def decode(blobs: bytes | None, count: int, names: frozenset[str]) -> list[Any]:
    """For each blob, an object with only those attributes of its message."""
    return _decoder(names)(b"\xdd" + count.to_bytes(4) + (blobs or b""))  # an array of them


@lru_cache(maxsize=64)
def _decoder(names: frozenset[str]) -> Callable[[bytes], list[Any]]:
    methods = {}
    if "routing_key" in names:
        names, methods = names | {"extension"}, {"__post_init__": _find_routing_key}
    wanted = [
        (each.name, each.type, field(default=each.default, default_factory=each.default_factory))  # type: ignore[call-overload]
        for each in map(_FIELDS.__getitem__, names)
    ]
    head = defstruct("Head", wanted, namespace=methods, gc=False)
    return msgpack.Decoder(list[head], ext_hook=read_extension).decode  # type: ignore[valid-type]


def _find_routing_key(head: Any) -> None:
    """Takes the key from the extension, as `Message` does."""
    if head.routing_key is None:
        head.routing_key = routing_key_in(head.extension)


def values(session: Session, queue_id: int, keys: Sequence[int], name: str) -> list[Any] | None:
    """One header of many messages.

    None where there is no quick way, or a message is gone or bulky.
    """
    queue = session.target(session.known(queue_id))
    listed = json.encode(list(keys)).decode()
    if name == "arrived_at":
        return arrival_times(_ARRIVALS.one(session.cursor, queue.id, listed))
    if name not in _FIELDS or name in _NOT_IN_THE_BLOB:
        return None
    [(blobs, count)] = _HEADERS(session.cursor, queue.id, listed)
    if count != len(keys):
        return None
    try:
        return list(map(attrgetter(name), decode(blobs, count, frozenset([name]))))
    except (DecodeError, ValueError):  # the slow way sets the damaged one aside
        return None
