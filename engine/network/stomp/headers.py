"""A message's headers and properties, to and from the headers of a frame."""

from typing import Any

from engine.model.errors import InvalidMessage, ProtocolError
from engine.model.headers import (
    HEADERS,
    NODE_HEADERS,
    PREFIX,
    SENDER_HEADERS,
    TRAVELLING_HEADERS,
    HeaderType,
)
from engine.model.message import Message
from engine.model.typed_text import value_text
from engine.network.stomp.destinations import Destinations
from engine.protocols.stomp.forms import DEADLINE, DELAY, Form, form_of, milliseconds, name_of
from engine.protocols.stomp.frames import Frame

# What a client may send: each name with its field of `Message`, and the form of its value.
INCOMING = {name_of(header): (header.name, form_of(header)) for header in SENDER_HEADERS} | {
    "expires": ("time_to_live", DEADLINE),
    "AMQ_SCHEDULED_DELAY": ("delay", DELAY),
    "x-delay": ("delay", DELAY),
}
_IN_EVERY_FRAME = ("id", "sent_at", "express", "priority")
# These go out when they are not the default. Not the delay, which a client might send on.
_OUTGOING = [
    (name_of(header), header.name, form_of(header).write, header.default)
    for header in TRAVELLING_HEADERS
    if header.name not in (*_IN_EVERY_FRAME, "delay")
]
# A client may send on all the headers that it got, so these are passed over rather than refused.
_IGNORED = {name_of(header) for header in NODE_HEADERS if header.travels} | {
    "destination",
    "content-length",
    "receipt",
    "transaction",
    "subscription",
    "ack",
    "redelivered",
    "browser",
}
_PROPERTY_PREFIX = f"{PREFIX}property-"  # before a property that is named like a header
_RESERVED = _IGNORED | INCOMING.keys()
_ADDRESSES = {name for name, header in HEADERS.items() if header.type is HeaderType.ADDRESS}


def required(frame: Frame, name: str) -> str:
    """The value of a header that the frame must have. Raises `ProtocolError` without it."""
    if not (value := frame.headers.get(name)):
        raise ProtocolError(f"{frame.command} needs the header “{name}”.")
    return value


def option(frame: Frame, form: Form, *spellings: str) -> Any:
    """The value of the first of these headers that is there, or None."""
    for name in spellings:
        if name in frame.headers:
            return _read(name, frame.headers[name], form)
    return None


def message_of(frame: Frame, destinations: Destinations) -> Message:
    """The message in a SEND frame. Headers that are not known become its properties."""
    fields: dict[str, Any] = {}
    properties = {}
    for name, text in frame.headers.items():
        if name in _IGNORED:
            continue
        if known := INCOMING.get(name):
            field, form = known
            if (value := _read(name, text, form)) is not None:
                fields[field] = destinations.address(value) if field in _ADDRESSES else value
        elif name.startswith(_PROPERTY_PREFIX):
            properties[name.removeprefix(_PROPERTY_PREFIX)] = text
        elif name.startswith(PREFIX):
            raise InvalidMessage(f"There is no header “{name[:60]}”.")
        else:
            properties[name] = text
    return Message(frame.body, properties=properties, **fields)


def headers_of(message: Message, destinations: Destinations) -> dict[str, str]:
    """The headers of the MESSAGE frame that delivers a message."""
    headers = {
        "message-id": message.id,
        "content-length": str(len(message.body)),
        "persistent": "false" if message.express else "true",
        "priority": str(message.priority),
        "redelivered": "true" if message.redelivered else "false",
        "timestamp": milliseconds(message.sent_at),
        "expires": milliseconds(message.expires_at or 0),
    }
    for name, field, write, default in _OUTGOING:
        if (value := getattr(message, field)) != default:
            headers[name] = destinations.name(value) if field in _ADDRESSES else write(value)
    for name, value in message.properties.items():
        bare = name.strip(" \t\r\n\0")  # as some clients would read it
        is_taken = bare in _RESERVED or bare.startswith(PREFIX)
        headers[_PROPERTY_PREFIX + name if is_taken else name] = value_text(value)
    return headers


def _read(name: str, text: str, form: Form) -> Any:
    try:
        return form.read(text)
    except (ValueError, LookupError, OverflowError):
        raise ProtocolError(f"The header “{name}” is {form.meaning}, not “{text[:30]}”.") from None
