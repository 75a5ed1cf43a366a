"""The headers of a message as people read them, for the inspector and for the list's columns."""

from collections.abc import Callable
from typing import NamedTuple

from engine import Acknowledge, Message, MessageClass
from explorer.text.wording import duration_text, size_text, time_text


class Header(NamedTuple):
    title: str
    text: Callable[[Message], object]  # something false where it has nothing to say


def _class(message: Message) -> str:
    number = message.message_class
    return number.name + f" (0x{number:04X})" * (number is not MessageClass.NORMAL)


def _size(message: Message) -> str:
    if message.is_body_withheld:
        return "withheld by the broker"
    rounded = f" ({size_text(message.size)})" if message.size > 1023 else ""
    return f"{message.kind}, {message.size:,} bytes{rounded}"


def _acknowledge(message: Message) -> str:
    asked = [flag.name or "" for flag in Acknowledge if flag in message.acknowledge]
    return ", ".join(asked).lower().replace("_", " ")


def _route(message: Message) -> object:
    return message.route and " → ".join([*(hop.node for hop in message.route), "here"])


def _duration(seconds: float | None) -> object:
    return seconds and duration_text(seconds)


# By the attribute of `Message`.
HEADERS = {
    "reason": Header("Reason", lambda m: m.reason),
    "destination": Header("Original queue", lambda m: m.destination),
    "label": Header("Label", lambda m: m.label),
    "id": Header("Id", lambda m: m.id),
    "correlation_id": Header("Correlation id", lambda m: m.correlation_id),
    "type": Header("Type", lambda m: m.type),
    "priority": Header("Priority", lambda m: str(m.priority)),
    "express": Header("Delivery", lambda m: "express" if m.express else "recoverable"),
    "message_class": Header("Class", _class),
    "size": Header("Body", _size),
    "content_type": Header("Content type", lambda m: m.content_type),
    "sent_at": Header("Sent", lambda m: m.sent_at and time_text(m.sent_at)),
    "arrived_at": Header("Arrived", lambda m: m.arrived_at and time_text(m.arrived_at)),
    "sender": Header("Sender", lambda m: m.sender),
    "source": Header("Source node", lambda m: m.source),
    "route": Header("Route", _route),
    "delivery_count": Header("Delivery count", lambda m: str(m.delivery_count)),
    "delay": Header("Delay", lambda m: _duration(m.delay)),
    "time_to_reach_queue": Header(
        "Time to reach the queue", lambda m: _duration(m.time_to_reach_queue)
    ),
    "time_to_live": Header("Time to be received", lambda m: _duration(m.time_to_live)),
    "expires_at": Header("Expires", lambda m: m.expires_at and time_text(m.expires_at)),
    "reply_to": Header("Response queue", lambda m: m.reply_to),
    "admin_queue": Header("Administration queue", lambda m: m.admin_queue),
    "acknowledge": Header("Acknowledge", _acknowledge),
    "journal": Header("Source journal", lambda m: m.journal and "yes"),
    "dead_letter": Header("Dead-letter on failure", lambda m: not m.dead_letter and "no"),
    "trace": Header("Traced", lambda m: m.trace and "yes"),
    "app_specific": Header("App-specific", lambda m: m.app_specific),
    "extension": Header("Extension", lambda m: m.extension.hex(" ")),
    "key": Header("Lookup key", lambda m: m.key),
}
