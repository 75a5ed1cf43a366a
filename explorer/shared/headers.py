"""The headers of a message as people read them, for the inspector and for the list's columns."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from engine import Acknowledge, Message, MessageClass
from engine.model import extension, headers
from engine.model.headers import HeaderType
from engine.protocols.amqp.head import Head
from explorer.text.wording import duration_text, size_text, time_text

_DEFAULT_PRIORITY = headers.HEADERS["priority"].default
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


def has_priority(message: Message) -> bool:
    """Whether its priority sets it apart. Many of RabbitMQ's clients write 0 for none."""
    is_none = message.priority == 0 and message.exchange is not None
    return message.priority != _DEFAULT_PRIORITY and not is_none


def header_texts(message: Message, on_broker: bool) -> dict[str, str]:
    """The texts of the headers that have something to say, by their names.

    A node's message shows its whole model, and a broker's only what somebody has set.
    """
    texts = {name: header.text(message) for name, header in HEADERS.items()}
    if on_broker:
        texts |= _on_broker(message)
    return {name: text for name, text in texts.items() if text}


def _on_broker(message: Message) -> dict[str, str]:
    """The texts that differ on a broker."""
    texts = {"key": ""}  # it only numbers the rows of the loaded list
    texts["express"] = "not persistent" if message.express else "persistent"
    for name in ("priority", "message_class", "delivery_count"):
        if getattr(message, name) == headers.HEADERS[name].default:
            texts[name] = ""
    if message.arrived_at == message.sent_at:  # a broker notes no time of arrival
        texts["arrived_at"] = ""
    if message.extension.startswith(extension.AMQP):  # our copy of the properties as they came
        texts["extension"] = ""
        with suppress(LookupError):
            given = Head.parse(extension.unpack(message.extension)[0]).native
            texts["priority"] = str(given["priority"][0]) if "priority" in given else ""
            if "delivery_mode" not in given:
                texts["express"] = ""
    return texts
