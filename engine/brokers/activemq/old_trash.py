"""The Trash from when QueueScope spoke STOMP to ActiveMQ: its messages have STOMP's headers."""

import json
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct, msgpack

from engine.brokers.activemq import names
from engine.brokers.driver import RawMessage
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import text, values

_SHORT_ARRAYS = range(0x90, 0xA0)  # how MessagePack begins so few fields
_PARSERS: dict[str, Callable[[Any], object]] = {
    "Byte": int,
    "Short": int,
    "Int": int,
    "Long": int,
    "Float": lambda spelling: struct.unpack("f", struct.pack("f", float(spelling)))[0],
    "Double": float,
    "Boolean": lambda spelling: spelling in ("true", True),
    "null": lambda spelling: None,
}


class _Head(Struct, array_like=True):
    headers: dict[str, str]
    is_text: bool
    java_types: dict[str, str] = {}  # of the properties that were not strings on the broker
    hidden: dict[str, Any] = {}  # properties that were named like one of STOMP's headers


def is_old(raw: RawMessage) -> bool:
    """Whether it has STOMP's form."""
    return raw.head[0] in _SHORT_ARRAYS


def converted(raw: RawMessage) -> wire.Message:
    """The message as it lay on the broker, as far as STOMP gave it."""
    head = msgpack.decode(raw.head, type=_Head)
    rest: dict[str, Any] = head.headers
    message = wire.TextMessage() if head.is_text else wire.BytesMessage()
    message.content = _text_content(raw.body) if head.is_text else raw.body
    message.id = wire.MessageId(rest.pop("message-id", None))
    message.timestamp = int(rest.pop("timestamp", 0))
    message.expiration = int(rest.pop("expires", 0))
    message.priority = int(rest.pop("priority", 4))
    message.is_persistent = rest.pop("persistent", "") == "true"
    message.correlation_id, message.type = rest.pop("correlation-id", None), rest.pop("type", None)
    message.user, message.group = rest.pop("JMSXUserID", None), rest.pop("JMSXGroupID", None)
    message.group_sequence = int(rest.pop("JMSXGroupSeq", 0))
    if reply_to := rest.pop("reply-to", None):
        message.reply_to = names.destination(reply_to.removeprefix("/queue/"))
    if origin := rest.pop(names.ORIGIN, None):
        message.original_destination = names.destination(origin)
    rest |= head.hidden
    for name, kind in head.java_types.items():
        if name in rest:
            rest[name] = _PARSERS[kind](rest[name])
    _forget_types(rest, {*head.java_types, "JMSXGroupSeq"})
    types = {name: kind.lower() for name, kind in head.java_types.items()}
    message.properties = values.write_map(rest, types)
    return message


def _text_content(body: bytes) -> bytes:
    with suppress(ValueError):
        body = text.encode(text.decode(body))
    return len(body).to_bytes(4) + body


def _forget_types(properties: dict[str, Any], typed: set[str]) -> None:
    """Takes the properties that now have types of their own out of the one that named them."""
    with suppress(KeyError, ValueError, AttributeError, RecursionError):
        kinds = json.loads(properties[names.TYPES]).items()
        del properties[names.TYPES]
        if rest := {name: kind for name, kind in kinds if name not in typed}:
            properties[names.TYPES] = json.dumps(rest)
