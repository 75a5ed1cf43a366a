"""What a raw message's head holds, and the SEND frame that publishes it."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, msgpack

from engine.brokers.activemq.names import LONGEST_HEADER, QUEUE
from engine.brokers.driver import RawMessage
from engine.model.errors import InvalidMessage
from engine.model.limits import MAX_PROPERTIES, MAX_PROPERTY_BYTES
from engine.protocols.stomp.frames import Frame

ID = "queuescope_id"  # a selector cannot name a property with a hyphen
TYPES = "queuescope-types"
ESCAPED = "queuescope-escaped"
ORIGIN = "queuescope-destination"
CAUSE = "dlqDeliveryFailureCause"
STANDARD = frozenset(
    ("message-id", "timestamp", "expires", "priority", "persistent", "correlation-id", "type")
) | {"reply-to", "original-destination", "JMSXUserID"}
OF_A_DELIVERY = frozenset(
    ("destination", "subscription", "ack", "redelivered", "content-length", "originalExpiration")
)
# The broker acts on these when they are sent, and keeps no such property.
COMMANDS = frozenset(
    {
        "receipt",
        "transaction",
        "transformation",
        "amq-msg-type",
        "JMSCorrelationID",
        "JMSDeliveryMode",
        "JMSExpiration",
        "JMSPriority",
        "JMSRedelivered",
        "JMSReplyTo",
        "JMSTimestamp",
        "JMSType",
        "JMSXDeliveryCount",
    }
)
# Of a message id, by its session's number. Such a sender gives only strings.
FROM_STOMP = re.compile(r":-1:\d+:\d+$").search
_STAMPED = {"message-id": ID, "JMSXUserID": "queuescope-sender"}
_UNSPEAKABLE = re.compile(r"[\\:\r\n\0]").search
_BEYOND_FFFF = re.compile("[\U00010000-\U0010ffff]").search
_ROOM_FOR_STAMPS = 20


class StompHead(Struct, array_like=True, gc=False):
    """A raw message's headers. The fields are part of the undo store's file format."""

    headers: dict[str, str]
    is_text: bool
    java_types: dict[str, str] = {}  # of the properties that are not strings on the broker
    hidden: dict[str, Any] = {}  # properties that are named like one of STOMP's headers

    @property
    def id(self) -> str:
        """The message's id, which outlasts publishing again, whereas the broker's own does not."""
        return self.headers.get(ID) or self.broker_id

    @property
    def broker_id(self) -> str:
        """The id that the broker gave it."""
        return self.headers.get("message-id", "")


pack = msgpack.Encoder(order="deterministic").encode
unpack = msgpack.Decoder(StompHead).decode
_read_text = msgspec.json.Decoder(str).decode


def renamed(head: StompHead) -> dict[str, str]:
    """The headers in a form that the broker keeps. It garbles properties beyond U+FFFF."""
    headers = dict(head.headers)
    for theirs, ours in _STAMPED.items():
        if theirs in headers:
            headers.setdefault(ours, headers.pop(theirs))
    if not "".join(headers.values()).isascii():
        fields = STANDARD | {"JMSXGroupID"}
        if odd := [x for x, text in headers.items() if x not in fields and _BEYOND_FFFF(text)]:
            headers |= {name: json.dumps(headers[name]) for name in odd}
            headers[ESCAPED] = json.dumps(odd)
    return headers


def unescape(headers: dict[str, str]) -> None:
    """Restores, in place, the values that `renamed` escaped."""
    if ESCAPED in headers:
        with suppress(KeyError, TypeError, ValueError, RecursionError, msgspec.DecodeError):
            headers |= {name: _read_text(headers[name]) for name in json.loads(headers[ESCAPED])}
            del headers[ESCAPED]


def why_unsendable(head: StompHead) -> str:
    """Why STOMP cannot carry these headers to the broker, or "" if it can."""
    headers = renamed(head)
    for name in (*head.hidden, *COMMANDS.intersection(headers)):
        return f"ActiveMQ would take the property “{name}” for one of STOMP's headers."
    sizes = 0
    for name, text in headers.items():
        if not name or _UNSPEAKABLE(name) or _BEYOND_FFFF(name):
            return f"ActiveMQ's STOMP cannot carry the property name {name[:60]!r}."
        if "\0" in text:
            return f"STOMP cannot carry the NUL character in “{name[:60]}”."
        sizes += (size := len(name) + len(text))
        if size > LONGEST_HEADER // 5 and _length(name, text) > LONGEST_HEADER:
            return f"“{name[:60]}” is longer than the 10 KiB that ActiveMQ's STOMP takes."
    if len(headers) + _ROOM_FOR_STAMPS > MAX_PROPERTIES or (
        sizes > MAX_PROPERTY_BYTES // 8
        and sum(map(_length, headers, headers.values())) > MAX_PROPERTY_BYTES - LONGEST_HEADER
    ):
        return "The message has more properties than fit in a STOMP frame."
    return ""


def sending(queue: str, raw: RawMessage) -> Frame:
    """The SEND frame for a raw message. Raises `InvalidMessage` if it would not arrive whole."""
    head = unpack(raw.head)
    if raw.lacks:
        raise InvalidMessage(f"The broker gave message {head.id} without {raw.lacks}.")
    if why := why_unsendable(head):
        raise InvalidMessage(why)
    headers = renamed(head)
    headers["destination"] = QUEUE + queue
    if not head.is_text:
        headers["content-length"] = str(len(raw.body))
    return Frame("SEND", headers, raw.body)


def _length(name: str, text: str) -> int:
    return len(f"{name}:{text}".encode()) + sum(map(text.count, ":\\\r\n"))
