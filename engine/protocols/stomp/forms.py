"""How STOMP names a message's headers, and writes their values as text."""

import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import json

from engine.model.classes import Acknowledge, MessageClass
from engine.model.headers import Header, HeaderType
from engine.model.limits import MAX_PRIORITY, MAX_SECONDS
from engine.model.message import Hop
from engine.model.typed_text import value_text

# The headers for which STOMP's brokers and clients agree on a name.
STANDARD_NAMES = {
    "id": "message-id",
    "sent_at": "timestamp",
    "priority": "priority",
    "express": "persistent",
    "time_to_live": "expiration",
    "content_type": "content-type",
    "correlation_id": "correlation-id",
    "type": "type",
    "reply_to": "reply-to",
}

_AT_ONCE = 1e-6  # a lifetime must be above 0
_MOMENT_SECONDS = 0.5  # for an expiration of 0, so that a consumer that waits still gets it


class Form(NamedTuple):
    """How one kind of value is read from text and written as text."""

    meaning: str  # what an error says was expected
    read: Callable[[str], Any]
    write: Callable[[Any], str] = str


def name_of(header: Header) -> str:
    """The header's name in a frame."""
    return STANDARD_NAMES.get(header.name, header.prefixed_name)


def form_of(header: Header) -> Form:
    """The form of the header's value in a frame."""
    return _BY_NAME.get(header.name) or _BY_TYPE[header.type]


def milliseconds(seconds: float) -> str:
    """A time or a duration as STOMP writes it."""
    return str(round(seconds * 1000))


def _read_flag(text: str) -> bool:
    return {"true": True, "false": False}[text.strip().lower()]


def _lifetime(milliseconds: float) -> float:
    return min(max(milliseconds / 1000, _AT_ONCE), MAX_SECONDS)


def _read_expiration(text: str) -> float:
    return _lifetime(int(text)) if int(text) else _MOMENT_SECONDS


def _read_deadline(text: str) -> float | None:
    return _lifetime(int(text) - time.time() * 1000) if int(text) else None


def _read_acknowledge(text: str) -> Acknowledge:
    if not 0 <= int(text) <= Acknowledge.ALL:
        raise ValueError(text)
    return Acknowledge(int(text))


TEXT = Form("text", str)
NUMBER = Form("a whole number", int)
FLAG = Form("true or false", _read_flag, value_text)
DELAY = Form("milliseconds", lambda text: max(int(text), 0) / 1000, milliseconds)
DEADLINE = Form("milliseconds since 1970", _read_deadline)  # it is read as a lifetime

_BY_TYPE = {
    HeaderType.TEXT: TEXT,
    HeaderType.ADDRESS: TEXT,
    HeaderType.NUMBER: NUMBER,
    HeaderType.FLAG: FLAG,
    HeaderType.SECONDS: Form("milliseconds", lambda text: _lifetime(int(text)), milliseconds),
    HeaderType.TIME: Form("milliseconds since 1970", lambda text: int(text) / 1000, milliseconds),
    HeaderType.BYTES: Form(
        "Base64", lambda text: b64decode(text, validate=True), lambda data: b64encode(data).decode()
    ),
    HeaderType.ACKNOWLEDGE: Form("a sum of 1, 2, 4 and 8", _read_acknowledge),
    HeaderType.CLASS: Form("a name", lambda text: MessageClass[text], lambda each: each.name),
    HeaderType.ROUTE: Form(
        "a list of nodes and times",
        lambda text: json.decode(text, type=tuple[Hop, ...]),
        lambda route: json.encode(route).decode(),
    ),
}
_BY_NAME = {
    "priority": Form(NUMBER.meaning, lambda text: min(max(int(text), 0), MAX_PRIORITY)),
    "express": Form(FLAG.meaning, lambda text: not _read_flag(text), lambda on: value_text(not on)),
    "delay": DELAY,
    "time_to_live": Form("milliseconds", _read_expiration, milliseconds),
}
