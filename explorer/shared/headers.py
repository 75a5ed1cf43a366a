"""The headers of a message as people read them, for the inspector and for the list's columns."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from engine import Acknowledge, Message, MessageClass
from engine.model import headers
from engine.model.headers import HeaderType
from explorer.text.wording import duration_text, size_text, time_text

_WHEN_EMPTY = {"exchange": "(default)", "routing_key": "(empty)"}


class ShownHeader(NamedTuple):
    """A header's title, and what gives its text: an empty one where it has nothing to say."""

    title: str
    text: Callable[[Message], str]


def _text(header: headers.Header, message: Message) -> str:
    """The header's value in words, unless it is the default."""
    value = getattr(message, header.name)
    if value == header.default:
        return ""
    if value == "":
        return _WHEN_EMPTY.get(header.name, "")
    match header.type:
        case HeaderType.FLAG:
            return "yes" if value else "no"
        case HeaderType.SECONDS:
            return duration_text(value)
        case HeaderType.TIME:
            return time_text(value)
        case HeaderType.BYTES:
            return bytes.hex(value, " ")
        case HeaderType.ACKNOWLEDGE:
            asked = [flag.name or "" for flag in Acknowledge if flag in value]
            return ", ".join(asked).lower().replace("_", " ")
        case HeaderType.ROUTE:
            return " → ".join([*(hop.node for hop in value), "here"])
    return str(value)


def _class(message: Message) -> str:
    number = message.message_class
    return number.name if number is MessageClass.NORMAL else f"{number.name} (0x{number:04X})"


def _size(message: Message) -> str:
    rounded = f" ({size_text(message.size)})" if message.size > 1023 else ""
    return f"{message.kind}, {message.size:,} bytes{rounded}"


def _expiry(message: Message) -> str:
    return time_text(message.expires_at) if message.expires_at else ""


# These have something to say even when they are the default.
_ALWAYS_SHOWN: dict[str, Callable[[Message], str]] = {
    "priority": lambda message: str(message.priority),
    "express": lambda message: "express" if message.express else "recoverable",
    "message_class": _class,
    "size": _size,
    "delivery_count": lambda message: str(message.delivery_count),
}
_NEVER_SHOWN = ("signature", "forwarded_by")  # their values mean nothing to a person


def _shown() -> Iterator[tuple[str, ShownHeader]]:
    for name, header in headers.HEADERS.items():
        if name not in _NEVER_SHOWN:
            yield name, ShownHeader(header.title, _ALWAYS_SHOWN.get(name, partial(_text, header)))
        if name == "time_to_live":
            yield "expires_at", ShownHeader("Expires", _expiry)


HEADERS = dict(_shown())  # by the attribute of `Message`
