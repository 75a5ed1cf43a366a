"""The table of a message's headers, from which every transport and view takes its own list.

A header is a field of `Message` with a row here. A transport adds only its spellings, and its
exceptions. What a signature covers is fixed in `engine.signing`, and never follows this table.
"""

from enum import Enum
from typing import Any, NamedTuple

from engine.model.message import Message

PREFIX = "queuescope-"
# The fields of `Message` that hold its content, or say how much of that was read.
NOT_HEADERS = frozenset({"body", "properties", "headers_only", "lacks"})

_BLANK = Message()


class HeaderType(Enum):
    """What a header holds, which decides how it is written, typed in and shown."""

    TEXT = "text"
    ADDRESS = "address"
    NUMBER = "number"
    FLAG = "flag"
    SECONDS = "seconds"
    TIME = "time"
    BYTES = "bytes"
    ACKNOWLEDGE = "flags"
    CLASS = "class"
    ROUTE = "list"


class Header(NamedTuple):
    """One row of the table."""

    name: str  # the field of `Message`
    type: HeaderType
    title: str  # in the window
    meaning: str  # in the manual
    set_by_node: bool = False  # otherwise by the sender
    travels: bool = True  # otherwise it describes one stored copy, and each queue sets it anew

    @property
    def default(self) -> Any:
        """Its value in a message that does not set it."""
        return getattr(_BLANK, self.name)

    @property
    def prefixed_name(self) -> str:
        """Its name in a protocol that has no such header of its own, such as `queuescope-label`."""
        return PREFIX + self.name.removeprefix("message_").replace("_", "-")


# In the order in which the window shows them.
_ROWS = (
    Header(
        "reason",
        HeaderType.TEXT,
        "Reason",
        "Why it became a dead letter.",
        set_by_node=True,
    ),
    Header(
        "destination",
        HeaderType.TEXT,
        "Original queue",
        "Where a dead letter or a journal copy was first sent.",
        set_by_node=True,
    ),
    Header(
        "label",
        HeaderType.TEXT,
        "Label",
        "A short description, which lists show.",
    ),
    Header(
        "exchange",
        HeaderType.TEXT,
        "Exchange",
        "The RabbitMQ exchange that it was published to. It is a record, and routes nothing.",
    ),
    Header(
        "routing_key",
        HeaderType.TEXT,
        "Routing key",
        "The key by which RabbitMQ's exchanges route it.",
    ),
    Header(
        "id",
        HeaderType.TEXT,
        "Id",
        "Identifies the message, also after it is moved.",
        set_by_node=True,
    ),
    Header(
        "correlation_id",
        HeaderType.TEXT,
        "Correlation id",
        "Ties it to another message. A reply has the id of its request here.",
    ),
    Header(
        "type",
        HeaderType.TEXT,
        "Type",
        "Your own name for this kind of message.",
    ),
    Header(
        "priority",
        HeaderType.NUMBER,
        "Priority",
        "From 0 to 9. The highest is received first.",
    ),
    Header(
        "express",
        HeaderType.FLAG,
        "Delivery",
        "The send does not wait for the disk. That is faster, but a power cut may lose it.",
    ),
    Header(
        "message_class",
        HeaderType.CLASS,
        "Class",
        "Whether it is an ordinary message, an acknowledgement or a report, or why it died.",
        set_by_node=True,
    ),
    Header(
        "size",
        HeaderType.NUMBER,
        "Body",
        "The length of the body in bytes.",
        set_by_node=True,
        travels=False,
    ),
    Header(
        "content_type",
        HeaderType.TEXT,
        "Content type",
        "The format of the body, such as `application/json`.",
    ),
    Header(
        "sent_at",
        HeaderType.TIME,
        "Sent",
        "When it was sent.",
        set_by_node=True,
    ),
    Header(
        "arrived_at",
        HeaderType.TIME,
        "Arrived",
        "When it reached this queue.",
        set_by_node=True,
        travels=False,
    ),
    Header(
        "sender",
        HeaderType.TEXT,
        "Sender",
        "The user who sent it.",
        set_by_node=True,
    ),
    Header(
        "source",
        HeaderType.TEXT,
        "Source node",
        "The node where it was sent.",
        set_by_node=True,
    ),
    Header(
        "route",
        HeaderType.ROUTE,
        "Route",
        "The nodes that it has left, and when it reached each.",
        set_by_node=True,
    ),
    Header(
        "forwarded_by",
        HeaderType.TEXT,
        "Forwarded by",
        "The triggers and bridges that it has passed, by which a loop is stopped.",
        set_by_node=True,
    ),
    Header(
        "delivery_count",
        HeaderType.NUMBER,
        "Delivery count",
        "How often it has been handed to a receiver.",
        set_by_node=True,
    ),
    Header(
        "delay",
        HeaderType.SECONDS,
        "Delay",
        "How long after the send it can first be received.",
    ),
    Header(
        "time_to_reach_queue",
        HeaderType.SECONDS,
        "Time to reach the queue",
        "It expires unless it reaches its queue within this time.",
    ),
    Header(
        "time_to_live",
        HeaderType.SECONDS,
        "Time to be received",
        "It expires unless it is received within this time.",
    ),
    Header(
        "reply_to",
        HeaderType.ADDRESS,
        "Response queue",
        "Where replies should go.",
    ),
    Header(
        "admin_queue",
        HeaderType.ADDRESS,
        "Administration queue",
        "Where acknowledgements go.",
    ),
    Header(
        "acknowledge",
        HeaderType.ACKNOWLEDGE,
        "Acknowledge",
        "Which events to acknowledge: arrival, receipt, or the failure of either.",
    ),
    Header(
        "journal",
        HeaderType.FLAG,
        "Source journal",
        "Keep a copy in the journal of the sender's node.",
    ),
    Header(
        "dead_letter",
        HeaderType.FLAG,
        "Dead-letter on failure",
        "Keep it as a dead letter if it expires or cannot be delivered.",
    ),
    Header(
        "trace",
        HeaderType.FLAG,
        "Traced",
        "Record its history.",
    ),
    Header(
        "app_specific",
        HeaderType.NUMBER,
        "App-specific",
        "A number for your own use, from 0 to 4,294,967,295.",
    ),
    Header(
        "extension",
        HeaderType.BYTES,
        "Extension",
        "Bytes for your own use.",
    ),
    Header(
        "signature",
        HeaderType.BYTES,
        "Signature",
        "Proves who sent it, and that it is unchanged. It is made by signing the message.",
    ),
    Header(
        "key",
        HeaderType.NUMBER,
        "Lookup key",
        "Identifies this stored copy, and rises in the order of the queue.",
        set_by_node=True,
        travels=False,
    ),
)

HEADERS = {header.name: header for header in _ROWS}
SENDER_HEADERS = tuple(header for header in _ROWS if not header.set_by_node)
NODE_HEADERS = tuple(header for header in _ROWS if header.set_by_node)
TRAVELLING_HEADERS = tuple(header for header in _ROWS if header.travels)
