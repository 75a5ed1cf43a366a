"""Between an OpenWire message's content and a body."""

import zlib
from contextlib import suppress
from typing import NamedTuple

from engine.model import values as plain
from engine.model.errors import InvalidMessage, ProtocolError
from engine.model.limits import MAX_BODY_BYTES
from engine.model.message import (
    MAP_TYPE,
    NONE_TYPE,
    OBJECT_TYPE,
    STREAM_TYPE,
    TEXT_TYPE,
    BodyKind,
    Message,
)
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import frames, text, values

# Of a body that is the content as it came, within an OpenWire message that has nothing else.
OPAQUE_TYPE = "application/x-activemq-content"
_NO_TEXT = "null"
_OF_THE_BODY = ("content", "is_compressed", "data", "url", "mime_type", "is_deleted_by_broker")


class Content(NamedTuple):
    """A body, with the content type of its kind, and the Java types within it."""

    body: bytes
    content_type: str | None
    types: values.Types = None


def read(message: wire.Message) -> Content:
    """The message's body. One that cannot be read is given whole, as `OPAQUE_TYPE`."""
    with suppress(ProtocolError, InvalidMessage, ValueError, zlib.error):
        if message.data is None:
            return _read(message)
    return Content(frames.encode(_only_the_body(message)), OPAQUE_TYPE)


def write(message: Message, kind: object = None, types: object = None) -> wire.Message:
    """An OpenWire message with only this body. `kind` overrules what its content type says."""
    body = message.body
    if kind == BodyKind.BYTES:
        return wire.BytesMessage(content=body)
    # What is not as its content type says, or has values that Java lacks, goes as bytes.
    with suppress(InvalidMessage, ProtocolError, UnicodeError):
        match BodyKind.TEXT if kind == BodyKind.TEXT else message.kind:
            case BodyKind.TEXT if types == _NO_TEXT and not body:
                return wire.TextMessage()
            case BodyKind.TEXT if kind or body.decode() == message.text:
                data = text.encode(body.decode())
                return wire.TextMessage(content=len(data).to_bytes(4) + data)
            case BodyKind.MAP if isinstance(value := message.value, dict):
                return wire.MapMessage(content=values.write_map(value, types))
            case BodyKind.STREAM if isinstance(value := message.value, list):
                return wire.StreamMessage(content=values.write_stream(value, types))
            case BodyKind.OBJECT:
                return wire.ObjectMessage(content=body or None)
            case BodyKind.NONE if not body:
                return wire.Message()
            case BodyKind.BYTES if message.content_type == OPAQUE_TYPE:
                if isinstance(opaque := frames.decode(body), wire.Message):
                    return _only_the_body(opaque)
    return wire.BytesMessage(content=body)


def _read(message: wire.Message) -> Content:
    data = _inflated(message)
    match message:
        case wire.TextMessage() if data in (b"", b"\xff" * 4):
            return Content(b"", TEXT_TYPE, _NO_TEXT)
        case wire.TextMessage() if len(data) - 4 == int.from_bytes(data[:4]):
            return Content(text.decode(data[4:]).encode(), TEXT_TYPE)
        case wire.BytesMessage():
            return Content(data, None)
        case wire.MapMessage():
            entries, types = values.read_map(data) if data else ({}, None)
            return Content(plain.pack(entries, "A value"), MAP_TYPE, types)
        case wire.StreamMessage():
            items, types = values.read_stream(data)
            return Content(plain.pack(items, "A value"), STREAM_TYPE, types)
        case wire.ObjectMessage():
            return Content(data, OBJECT_TYPE)
    if data or type(message) is not wire.Message:
        raise ValueError("it is of no kind that JMS has")
    return Content(b"", NONE_TYPE)


def _inflated(message: wire.Message) -> bytes:
    data = message.content or b""
    if not (data and message.is_compressed):
        return data
    size = None
    if isinstance(message, wire.BytesMessage):  # Java compresses its whole buffer, past that size
        size, data = int.from_bytes(data[:4]), data[4:]
    inflater = zlib.decompressobj()
    data = inflater.decompress(data, 2 * MAX_BODY_BYTES)
    if not inflater.eof or len(data) < (size or 0):
        raise ValueError("it is cut short, or too long")
    return data[:size]


def _only_the_body(message: wire.Message) -> wire.Message:
    return type(message)(**{x: getattr(message, x) for x in _OF_THE_BODY if hasattr(message, x)})
