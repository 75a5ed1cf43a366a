"""The values that MessagePack would not carry exactly as they are."""

import sys
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from msgspec import Raw, msgpack
from msgspec.structs import replace

from engine.model import envelope
from engine.model.activity import Held
from engine.model.errors import InvalidMessage
from engine.model.events import Arrived, Event
from engine.model.message import Body, Message
from engine.model.values import packable, read_extension
from engine.network.remote.methods import PORTION_BYTES, PORTION_KEYS

_EVENTS = get_args(Event)
_EVENT_DECODERS = [msgpack.Decoder(kind, ext_hook=read_extension) for kind in _EVENTS]
_PLAIN = frozenset({str, int, float, bool})


def exact(value: Any) -> Any:
    """The value, with the properties of its messages in the form that keeps their types."""
    kind = type(value)
    if kind is Message:
        if _PLAIN.issuperset(map(type, value.properties.values())):
            return value
        return replace(value, properties=exact_properties(value.properties))
    if kind is Arrived or kind is Held:
        return replace(value, message=exact(value.message))
    return list(map(exact, value)) if kind is list or kind is tuple else value


def exact_properties(properties: dict[str, Any]) -> dict[str, Any]:
    """The properties in the form in which MessagePack keeps their types."""
    return {name: packable(each, name) for name, each in properties.items()}


def portions(
    messages: Iterable[Message | Body], most_bytes: int = PORTION_BYTES
) -> Iterator[list[Message]]:
    """Checks messages as a node would, and groups them so that each group fits in a call.

    There is always one group, even if it is empty.
    """
    if isinstance(messages, Message | str | bytes | bytearray | memoryview | dict):
        raise InvalidMessage("send_many takes a list of messages; use send for one.")
    portion: list[Message] = []
    size = 0
    for each in messages:
        message = each if isinstance(each, Message) else Message(each)
        sealed = envelope.reseal(message, envelope.checked_body(message))
        own = len(sealed.headers) + len(sealed.body)
        if portion and (size + own > most_bytes or len(portion) == PORTION_KEYS):
            yield portion
            portion, size = [], 0
        portion.append(exact(replace(sealed.message, body=sealed.body)))
        size += own
    yield portion


def pack_events(events: list[Event]) -> list[tuple[int, Event]]:
    """Pairs each event with the number of its class."""
    return [(_EVENTS.index(type(each)), each) for each in events]


def unpack_events(packed: list[tuple[int, Raw]]) -> list[Event]:
    """Undoes `pack_events`."""
    return [_EVENT_DECODERS[kind].decode(each) for kind, each in packed]


def little_endian(keys: "array[int] | bytes") -> "array[int]":
    """Converts keys from this machine's byte order to the wire's, or back."""
    ordered = array("q", keys)
    if sys.byteorder == "big":
        ordered.byteswap()
    return ordered
