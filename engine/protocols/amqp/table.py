"""The table between a message's headers and AMQP's properties, as docs/headers.md gives it."""

from contextlib import suppress
from typing import Any, get_type_hints

import msgspec
from msgspec import json

from engine.model import limits
from engine.model.errors import InvalidMessage
from engine.model.headers import TRAVELLING_HEADERS
from engine.model.message import Message
from engine.protocols.amqp import fields
from engine.protocols.amqp.head import STAND_INS, USER_STAND_IN, Head

_TEXTS = ("content_type", "correlation_id", "type", "reply_to")
_AS_PROPERTIES = {
    f"amqp_{name}": name for name in ("content_encoding", "user_id", "app_id", "cluster_id")
}
# The headers that AMQP has a property for, or that a publish names.
NATIVE_NAMES = {name: name for name in _TEXTS} | {
    "id": "message_id",
    "sent_at": "timestamp",
    "priority": "priority",
    "express": "delivery_mode",
    "time_to_live": "expiration",
    "exchange": "exchange",
    "routing_key": "routing_key",
}
NOT_CARRIED = ("delivery_count", "destination")  # the broker keeps its own account of these
# The rest go among AMQP's `headers`: each name there, with its field and that field's default.
_OWN = {
    header.prefixed_name.encode(): (header.name, header.default)
    for header in TRAVELLING_HEADERS
    if header.name not in (*NATIVE_NAMES, *NOT_CARRIED)
}
_SENT_AT, _LIFETIME = b"queuescope-sent-at", b"queuescope-time-to-live"  # where AMQP would round
_ROUTE, _TYPES = b"queuescope-route", b"queuescope-types"  # in JSON
_FIELDS = {header: name for header, (name, _) in _OWN.items()}
_FIELDS |= {_SENT_AT: "sent_at", _LIFETIME: "time_to_live"}
_RESERVED = {*_FIELDS, _TYPES}
_TRUE_NAMES = {stand_in: name for name, stand_in in STAND_INS.items()} | {
    USER_STAND_IN: b"amqp_user_id"
}
_HINTS = get_type_hints(Message, include_extras=True)
_DEFAULT_PRIORITY = Message().priority
_PERSISTENT, _TRANSIENT = b"\2", b"\1"
_MOMENT_SECONDS = 0.001  # a lifetime must be above 0
_LAST_SECOND = 253_402_214_400  # of those that a date can show
_MOST_MILLISECONDS = 315_360_000_000  # ten years


def spelling(header: bytes) -> bytes:
    """The name under which `write` gives a header that `read` has seen."""
    return STAND_INS.get(header) or fields.readable(header).encode()


def read(head: Head) -> dict[str, Any]:
    """The fields of a `Message` that AMQP's properties give. What does not fit one is left out."""
    native = head.native
    found: dict[str, Any] = {
        name: fields.readable(native[name]) for name in _TEXTS if name in native
    }
    found["id"] = fields.readable(native.get("message_id", b""))
    found["express"] = native.get("delivery_mode") != _PERSISTENT
    if "priority" in native:
        found["priority"] = min(native["priority"][0], limits.MAX_PRIORITY)
    if (expiration := native.get("expiration", b"")).isdigit():
        seconds = min(int(expiration), limits.MAX_SECONDS * 1000) / 1000
        found["time_to_live"] = max(seconds, _MOMENT_SECONDS)
    stamp = int.from_bytes(native.get("timestamp", b""))
    found["sent_at"] = stamp if stamp < _LAST_SECOND else stamp / 1000  # many write milliseconds
    properties: dict[str, Any] = {}
    types = None
    for header, value in head.headers:
        if header in _RESERVED:
            with suppress(msgspec.MsgspecError, TypeError, ValueError, RecursionError):
                if header == _TYPES:
                    types = json.decode(fields.decode(value))
                else:
                    found[_FIELDS[header]] = _field(header, fields.decode(value))
        elif header and len(properties) < limits.MAX_PROPERTIES - len(_AS_PROPERTIES):
            properties[fields.readable(_TRUE_NAMES.get(header, header))] = fields.decode(value)
    if "expiration" not in native:  # a dead letter has lost it
        found.pop("time_to_live", None)
    found["sent_at"] = float(found["sent_at"]) if 0 < found["sent_at"] < _LAST_SECOND else 0.0
    for name, own in _AS_PROPERTIES.items():
        if own in native:
            properties[name] = fields.readable(native[own])
    found["properties"] = fields.retyped(properties, types) if types else properties
    return found


def write(message: Message) -> Head:
    """A message's AMQP properties. The headers are sorted, as the broker leaves them."""
    native = {
        name: text.encode() for name in _TEXTS if (text := getattr(message, name)) is not None
    }
    native["delivery_mode"] = _TRANSIENT if message.express else _PERSISTENT
    if message.priority != _DEFAULT_PRIORITY:  # or it would overtake those that have none
        native["priority"] = bytes([message.priority])
    own = {
        header: value
        for header, (name, default) in _OWN.items()
        if (value := getattr(message, name)) != default
    }
    if message.id:
        native["message_id"] = message.id.encode()
    if message.sent_at > 0:
        native["timestamp"] = int(message.sent_at).to_bytes(8)
        if message.sent_at % 1:
            own[_SENT_AT] = message.sent_at
    if lifetime := message.time_to_live:
        milliseconds = min(max(round(lifetime * 1000), 1), _MOST_MILLISECONDS)
        native["expiration"] = b"%d" % milliseconds
        if milliseconds / 1000 != lifetime:
            own[_LIFETIME] = lifetime
    if message.route:
        own[_ROUTE] = json.encode(message.route).decode()
    properties = dict(message.properties)
    for name, native_name in _AS_PROPERTIES.items():
        if isinstance(properties.get(name), str):
            native[native_name] = properties.pop(name).encode()
    headers, types = fields.encode_each(properties.items())
    for header, _ in headers:
        if header in _RESERVED:
            raise InvalidMessage(f"On RabbitMQ, no property can be named “{header.decode()}”.")
    if types:
        own[_TYPES] = json.encode(types, order="sorted").decode()
    headers = [(STAND_INS.get(header, header), value) for header, value in headers]
    headers += [(header, fields.encode(value)[0]) for header, value in own.items()]
    return Head(native, sorted(headers))


def _field(header: bytes, value: Any) -> Any:
    hint = _HINTS[_FIELDS[header]]
    if header == _ROUTE:
        return json.decode(value, type=hint)
    return msgspec.convert(value, hint, builtin_types=(bytes,))
