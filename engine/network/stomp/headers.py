"""A message's headers and properties, to and from the headers of a frame."""

import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import json

from engine.model.classes import Acknowledge
from engine.model.errors import InvalidMessage, ProtocolError
from engine.model.limits import MAX_PRIORITY, MAX_SECONDS
from engine.model.message import Hop, Message
from engine.model.typed_text import value_text
from engine.network.stomp.destinations import Destinations
from engine.protocols.stomp.frames import Frame

_OWN_PREFIX = "queuescope-"
_AT_ONCE = 1e-6  # a lifetime must be above 0
_MOMENT_SECONDS = 0.5  # for an expiration of 0, so that a consumer that waits still gets it
_BLANK = Message()


class Form(NamedTuple):
    meaning: str
    read: Callable[[str], Any]
    write: Callable[[Any], str] = str


def _truth(text: str) -> bool:
    return {"true": True, "false": False}[text.strip().lower()]


def _lifetime(milliseconds: float) -> float:
    return min(max(milliseconds / 1000, _AT_ONCE), MAX_SECONDS)


def _milliseconds(seconds: float) -> str:
    return str(round(seconds * 1000))


_TEXT = Form("text", str)
NUMBER = Form("a whole number", int)
FLAG = Form("true or false", _truth, value_text)
_OPPOSITE = Form(FLAG.meaning, lambda text: not _truth(text), lambda on: value_text(not on))
_BASE64 = Form(
    "Base64", lambda text: b64decode(text, validate=True), lambda b: b64encode(b).decode()
)
_PRIORITY = Form(NUMBER.meaning, lambda text: min(max(int(text), 0), MAX_PRIORITY))
_DELAY = Form("milliseconds", lambda text: max(int(text), 0) / 1000, _milliseconds)
_LIFETIME = Form("milliseconds", lambda text: _lifetime(int(text)), _milliseconds)
_EXPIRATION = _LIFETIME._replace(
    read=lambda text: _lifetime(int(text)) if int(text) else _MOMENT_SECONDS
)
_DEADLINE = Form(
    "milliseconds since 1970",
    lambda text: _lifetime(int(text) - time.time() * 1000) if int(text) else None,
)
_REQUESTS = Form(
    "a sum of 1, 2, 4 and 8", lambda text: Acknowledge(range(Acknowledge.ALL + 1).index(int(text)))
)
_ROUTE = Form(
    "a list of nodes and times",
    lambda text: json.decode(text, type=tuple[Hop, ...]),
    lambda route: json.encode(route).decode(),
)

# Each header with its field of `Message`. These go out whenever they are not the default.
_BOTH_WAYS = {
    "content-type": ("content_type", _TEXT),
    "correlation-id": ("correlation_id", _TEXT),
    "type": ("type", _TEXT),
    "reply-to": ("reply_to", _TEXT),
    "expiration": ("time_to_live", _EXPIRATION),
    "queuescope-label": ("label", _TEXT),
    "queuescope-time-to-reach-queue": ("time_to_reach_queue", _LIFETIME),
    "queuescope-app-specific": ("app_specific", NUMBER),
    "queuescope-extension": ("extension", _BASE64),
    "queuescope-admin-queue": ("admin_queue", _TEXT),
    "queuescope-acknowledge": ("acknowledge", _REQUESTS),
    "queuescope-journal": ("journal", FLAG),
    "queuescope-dead-letter": ("dead_letter", FLAG),
    "queuescope-trace": ("trace", FLAG),
    "queuescope-signature": ("signature", _BASE64),
}
_INCOMING = _BOTH_WAYS | {
    "persistent": ("express", _OPPOSITE),
    "priority": ("priority", _PRIORITY),
    "expires": ("time_to_live", _DEADLINE),
    "queuescope-delay": ("delay", _DELAY),
    "AMQ_SCHEDULED_DELAY": ("delay", _DELAY),
    "x-delay": ("delay", _DELAY),
}
_STAMPS = {
    "queuescope-sender": ("sender", _TEXT),
    "queuescope-source": ("source", _TEXT),
    "queuescope-delivery-count": ("delivery_count", NUMBER),
    "queuescope-class": ("message_class", Form("a name", str, lambda each: each.name)),
    "queuescope-reason": ("reason", _TEXT),
    "queuescope-destination": ("destination", _TEXT),
    "queuescope-route": ("route", _ROUTE),
    "queuescope-forwarded-by": ("forwarded_by", _TEXT),
}
OWN_HEADERS = {
    name: each for name, each in (_BOTH_WAYS | _STAMPS).items() if name.startswith(_OWN_PREFIX)
}
_OUTGOING = [
    (name, field, form.write, getattr(_BLANK, field))
    for name, (field, form) in (_BOTH_WAYS | _STAMPS).items()
]
# A client may send on all the headers that it got, so these are passed over rather than refused.
_IGNORED = {
    *_STAMPS,
    *("destination", "content-length", "receipt", "transaction"),
    *("message-id", "subscription", "ack", "redelivered", "timestamp", "browser"),
}
_PROPERTY_PREFIX = f"{_OWN_PREFIX}property-"  # before a property that is named like a header
_RESERVED = _IGNORED | _INCOMING.keys()
_ADDRESSES = ("reply_to", "admin_queue")


def required(frame: Frame, name: str) -> str:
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
    fields: dict[str, Any] = {}
    properties = {}
    for name, text in frame.headers.items():
        if name in _IGNORED:
            continue
        if known := _INCOMING.get(name):
            field, form = known
            if (value := _read(name, text, form)) is not None:
                fields[field] = destinations.address(value) if field in _ADDRESSES else value
        elif name.startswith(_PROPERTY_PREFIX):
            properties[name.removeprefix(_PROPERTY_PREFIX)] = text
        elif name.startswith(_OWN_PREFIX):
            raise InvalidMessage(f"There is no header “{name[:60]}”.")
        else:
            properties[name] = text
    return Message(frame.body, properties=properties, **fields)


def headers_of(message: Message, destinations: Destinations) -> dict[str, str]:
    headers = {
        "message-id": message.id,
        "content-length": str(len(message.body)),
        "persistent": "false" if message.express else "true",
        "priority": str(message.priority),
        "redelivered": "true" if message.redelivered else "false",
        "timestamp": _milliseconds(message.sent_at),
        "expires": _milliseconds(message.expires_at or 0),
    }
    for name, field, write, default in _OUTGOING:
        if (value := getattr(message, field)) != default:
            headers[name] = destinations.name(value) if field in _ADDRESSES else write(value)
    for name, value in message.properties.items():
        bare = name.strip(" \t\r\n\0")  # as some clients would read it
        is_taken = bare in _RESERVED or bare.startswith(_OWN_PREFIX)
        headers[_PROPERTY_PREFIX + name if is_taken else name] = value_text(value)
    return headers


def _read(name: str, text: str, form: Form) -> Any:
    try:
        return form.read(text)
    except (ValueError, LookupError, OverflowError):
        raise ProtocolError(f"The header “{name}” is {form.meaning}, not “{text[:30]}”.") from None
