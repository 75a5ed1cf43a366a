"""The fields that are worked out from a message's headers, and so are not stored themselves."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from engine.failures import reading
from engine.model.classes import MessageClass
from engine.model.headers import HEADERS, Header, HeaderType


class Derived(NamedTuple):
    """How to read a header, or a field that is made from headers.

    `read` may be given an object that has only the `attributes`, which are stored fields of
    `Message`. It returns a value that a property could hold, or None if the message has none.
    """

    name: str  # it is spelt with an @, unless it is one of JMS's
    read: Callable[[Any], Any]
    attributes: tuple[str, ...]
    type: HeaderType = HeaderType.TEXT  # a TIME is seconds since 1970; JMS's are milliseconds
    title: str = ""  # of its column, if not its spelling


def _expiry(message: Any) -> float | None:
    return None if message.time_to_live is None else message.sent_at + message.time_to_live


def _notes(message: Any) -> str:
    """Why a message is dead or what it reports, or else its notable headers."""
    if message.reason or message.message_class is not MessageClass.NORMAL:
        return str(message.reason or message.message_class.meaning)
    marks = {
        "express": message.express,
        "expires": message.time_to_live,
        "wants a reply": message.reply_to,
        "traced": message.trace,
        f"delivered {message.delivery_count}×": message.delivery_count,
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


_LIFETIME = ("sent_at", "time_to_live")
_NOTED = (
    "reason",
    "message_class",
    "express",
    "time_to_live",
    "reply_to",
    "trace",
    "delivery_count",
)

# These depend on the table of conventions, to which each user may add.
OF_FAILURES = (
    Derived("failure", reading.exception_of, reading.ATTRIBUTES, title="Failure"),
    Derived("failure_text", reading.text_of, reading.ATTRIBUTES, title="Failure text"),
    Derived("origin", reading.origin_of, reading.ATTRIBUTES, title="Origin"),
    Derived("failed_at", reading.time_of, reading.ATTRIBUTES, HeaderType.TIME, "Failed"),
)

DERIVED = (
    Derived("expires_at", _expiry, _LIFETIME, HeaderType.TIME, "Expires"),
    Derived("notes", _notes, _NOTED, title="Notes"),
    *OF_FAILURES,
)

JMS = (
    Derived("JMSCorrelationID", attrgetter("correlation_id"), ("correlation_id",)),
    Derived(
        "JMSDeliveryMode",
        lambda message: "NON_PERSISTENT" if message.express else "PERSISTENT",
        ("express",),
    ),
    Derived(
        "JMSExpiration",
        lambda message: int((_expiry(message) or 0) * 1000),
        _LIFETIME,
        HeaderType.TIME,
    ),
    Derived("JMSMessageID", attrgetter("id"), ("id",)),
    Derived("JMSPriority", attrgetter("priority"), ("priority",), HeaderType.NUMBER),
    # This and the count include the delivery that is being considered.
    Derived(
        "JMSRedelivered",
        lambda message: message.delivery_count > 0,
        ("delivery_count",),
        HeaderType.FLAG,
    ),
    Derived("JMSReplyTo", attrgetter("reply_to"), ("reply_to",)),
    Derived(
        "JMSTimestamp", lambda message: int(message.sent_at * 1000), ("sent_at",), HeaderType.TIME
    ),
    Derived("JMSType", attrgetter("type"), ("type",)),
    Derived(
        "JMSXDeliveryCount",
        lambda message: message.delivery_count + 1,
        ("delivery_count",),
        HeaderType.NUMBER,
    ),
)

_AS_IN_JSON: dict[HeaderType, Callable[[Any], Any]] = {
    HeaderType.CLASS: lambda value: value.name.lower(),
    HeaderType.ACKNOWLEDGE: lambda value: [flag.name.lower() for flag in value],
    HeaderType.ROUTE: lambda value: [[hop.node, hop.at] for hop in value],
}


def _stored(header: Header) -> Derived:
    """A stored header, with the value that `--json` gives."""
    stored, convert = attrgetter(header.name), _AS_IN_JSON.get(header.type)
    read = (lambda message: convert(stored(message))) if convert else stored
    return Derived(header.name, read, (header.name,), header.type, header.title)


STORED_NAMES = {name for name, header in HEADERS.items() if header.type not in _AS_IN_JSON}
JMS_NAMES = tuple(each.name for each in JMS)
HEADER_READERS = {each.name: each for each in (*map(_stored, HEADERS.values()), *DERIVED, *JMS)}
