"""The message: a body of bytes that is never altered, and its headers."""

import codecs
import re
from contextlib import suppress
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack

from msgspec import DecodeError, Meta, Struct, field
from msgspec.structs import force_setattr

from engine.model import values
from engine.model.classes import Acknowledge, MessageClass
from engine.model.errors import InvalidMessage
from engine.model.extension import routing_key_in
from engine.model.limits import MAX_LABEL_LENGTH, MAX_PRIORITY, MAX_SECONDS

TEXT_TYPE = "text/plain; charset=utf-8"
MAP_TYPE = "application/x-queuescope-map+msgpack"
STREAM_TYPE = "application/x-queuescope-stream+msgpack"
OBJECT_TYPE = "application/x-java-serialized-object"
NONE_TYPE = "application/x-queuescope-none"
ITS_BODY = "its body"  # for `Message.lacks`
# The properties that hold a content encoding: AMQP's, and as STOMP clients spell it.
CONTENT_ENCODINGS = ("amqp_content_encoding", "content-encoding", "content_encoding")

Body = bytes | bytearray | memoryview | str | dict[str, Any] | list[Any] | None
Label = Annotated[
    str,
    Meta(max_length=MAX_LABEL_LENGTH, description=f"text of up to {MAX_LABEL_LENGTH} characters"),
]
Priority = Annotated[
    int, Meta(ge=0, le=MAX_PRIORITY, description=f"a whole number from 0 to {MAX_PRIORITY}")
]
Seconds = Annotated[
    float, Meta(ge=0, le=MAX_SECONDS, description="a number of seconds, from 0 to 100 years")
]
Lifetime = Annotated[
    float,
    Meta(gt=0, le=MAX_SECONDS, description="seconds above 0 and up to 100 years, or None for ever"),
]
UInt32 = Annotated[int, Meta(ge=0, lt=2**32, description="a whole number from 0 to 4,294,967,295")]


class BodyKind(StrEnum):
    """JMS's kinds of body. The content type decides, so the kind survives any transport."""

    TEXT = "text"
    BYTES = "bytes"
    MAP = "map"
    STREAM = "stream"
    OBJECT = "object"
    NONE = "none"


_KINDS = {
    MAP_TYPE: BodyKind.MAP,
    STREAM_TYPE: BodyKind.STREAM,
    OBJECT_TYPE: BodyKind.OBJECT,
    NONE_TYPE: BodyKind.NONE,
}


class Hop(Struct, frozen=True, array_like=True, gc=False):
    """A node that a message has passed through."""

    node: Label
    at: float  # when the message came there, by that node's clock


class Headers(TypedDict, total=False):
    """The headers that a sender can set, as keywords. `Message` has their limits and defaults."""

    label: str
    priority: int
    properties: dict[str, Any]
    content_type: str | None
    correlation_id: str | None
    type: str | None
    reply_to: str | None
    express: bool
    time_to_live: float | None
    time_to_reach_queue: float | None
    delay: float
    app_specific: int
    extension: bytes
    admin_queue: str | None
    acknowledge: Acknowledge
    journal: bool
    dead_letter: bool
    trace: bool
    signature: bytes
    exchange: str | None
    routing_key: str | None


class _AllHeaders(Headers, total=False):
    """The keywords of `Message`, which include the headers that a node sets."""

    id: str
    key: int
    size: int
    sender: str
    source: str
    sent_at: float
    arrived_at: float
    delivery_count: int
    message_class: MessageClass
    reason: str | None
    destination: str | None
    route: tuple[Hop, ...]
    forwarded_by: str
    headers_only: bool
    lacks: str


class Message(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True, gc=False):
    """A message: a body and its headers. It never changes.

    The body may be given as bytes, text, a dict, a list or None, and is kept as bytes; `text` and
    `value` read it back. The headers' limits are checked on sending. The field names are part of
    the file format.
    """

    body: bytes = b""
    label: Label = ""
    priority: Priority = 4
    properties: dict[str, Any] = field(default_factory=dict)
    content_type: str | None = None
    correlation_id: str | None = None
    type: str | None = None
    reply_to: str | None = None
    express: bool = False
    time_to_live: Lifetime | None = None
    time_to_reach_queue: Lifetime | None = None
    delay: Seconds = 0.0
    app_specific: UInt32 = 0
    extension: bytes = b""
    admin_queue: str | None = None
    acknowledge: Acknowledge = Acknowledge.NONE
    journal: bool = False
    dead_letter: bool = True
    trace: bool = False
    signature: bytes = b""  # `engine.signing` makes it, with the signer's certificate inside
    exchange: str | None = None  # "" is RabbitMQ's default exchange
    routing_key: str | None = None

    # The node sets the rest, and ignores what a sender gives.
    id: str = ""
    key: int = 0  # names this stored copy, and rises in queue order like MSMQ's lookup id
    size: int = 0
    sender: str = ""
    source: str = ""
    sent_at: float = 0.0
    arrived_at: float = 0.0
    delivery_count: int = 0
    message_class: MessageClass = MessageClass.NORMAL
    reason: str | None = None
    destination: str | None = None  # on a dead letter or journal copy: where it was sent
    route: tuple[Hop, ...] = ()  # the nodes that it has left
    forwarded_by: str = ""  # the triggers and bridges that it has passed, with commas between
    headers_only: bool = False  # the body was longer than the reader's `max_body`
    lacks: str = ""  # what damage or a broker has left out, such as `ITS_BODY`

    if TYPE_CHECKING:

        def __init__(self, body: Body = b"", **headers: Unpack[_AllHeaders]) -> None: ...

    def __post_init__(self) -> None:
        if self.body.__class__ is not bytes:
            body, content_type = _encode(self.body, self.content_type, self.properties)
            force_setattr(self, "body", body)
            force_setattr(self, "content_type", content_type)
        if self.extension and self.routing_key is None:
            # Some stored messages have it only there, and a signature may cover those bytes.
            force_setattr(self, "routing_key", routing_key_in(self.extension))

    @property
    def charset(self) -> str:
        """The charset that the headers declare, or else UTF-8."""
        return declared_charset(self.body_type) or "utf-8"

    @property
    def body_type(self) -> str | None:
        """The content type, with the charset of a content encoding if it names none itself."""
        return body_type(self.content_type, self.properties)

    @property
    def text(self) -> str:
        """The body as text, in its `charset`. Raises `InvalidMessage` if it is not such text."""
        body, charset = self._whole_body(), self.charset
        try:
            # Without a byte-order mark, Python would take Java's order for Windows's.
            if body.startswith(b"\0") and codecs.lookup(charset).name == "utf-16":
                charset = "utf-16-be"
            return body.decode(charset)
        except (ValueError, LookupError) as error:
            raise InvalidMessage(f"The body is not {self.charset} text: {error}.") from None

    @property
    def kind(self) -> BodyKind:
        """Which of JMS's kinds of body it has, by its content type."""
        media_type = (self.content_type or "").partition(";")[0].strip().lower()
        if media_type.startswith("text/") or media_type.endswith(("json", "xml")):
            return BodyKind.TEXT
        return _KINDS.get(media_type, BodyKind.BYTES)

    @property
    def value(self) -> Any:
        """The body as it was given: str, dict, list, None, or bytes (an object stays opaque)."""
        match self.kind:
            case BodyKind.TEXT:
                return self.text
            case BodyKind.NONE:
                return None
            case BodyKind.MAP | BodyKind.STREAM:
                try:
                    return values.unpack(self._whole_body())
                except (DecodeError, ValueError, RecursionError) as error:
                    raise InvalidMessage(f"The body is not a {self.kind}: {error}.") from None
        return self._whole_body()

    @property
    def expires_at(self) -> float | None:
        """When its time to live ends, in seconds since 1970, or None if it has none."""
        return None if self.time_to_live is None else self.sent_at + self.time_to_live

    @property
    def redelivered(self) -> bool:
        """Whether it has been delivered more than once."""
        return self.delivery_count > 1

    @property
    def lacks_body(self) -> bool:
        """Whether its body is missing, so that the empty `body` and its `size` mean nothing."""
        return self.lacks.startswith(ITS_BODY)

    def check_whole(self) -> None:
        """Raises `InvalidMessage` if a part is missing, so that it must not be sent on or saved."""
        if self.headers_only:
            raise InvalidMessage("This message was read without its body, so it cannot be sent.")
        if self.lacks:
            raise InvalidMessage(
                f"Message {self.id} was read without {self.lacks}, so a copy would not be whole."
            )

    def _whole_body(self) -> bytes:
        if self.headers_only:
            raise InvalidMessage("This message was read without its body.")
        return self.body


def _find_code_page(name: str) -> codecs.CodecInfo | None:
    """One of the code pages that Python lacks, such as z/OS's 1047, for `codecs.lookup`."""
    with suppress(LookupError):
        return import_module("ebcdic").lookup(name) if name.startswith("cp") else None
    return None


codecs.register(_find_code_page)


def declared_charset(content_type: str | None) -> str | None:
    """The charset that a content type names, if any."""
    named = re.search(r";\s*charset\s*=\s*\"?([^\s;\"]+)", str(content_type), re.IGNORECASE)
    return named[1] if named else None


def body_type(content_type: str | None, properties: dict[str, Any]) -> str | None:
    """`Message.body_type`, from the headers that decide it."""
    for name in CONTENT_ENCODINGS:
        encodings = properties.get(name)
        if isinstance(encodings, str) and not declared_charset(content_type):
            # It may name a compression instead, or as well: Spring writes “gzip:UTF-8”.
            for each in re.findall(r"[\w.-]+", encodings[:100], re.ASCII):
                with suppress(ValueError, LookupError):
                    "a".encode(each)
                    return f"{content_type or ''}; charset={each}"
    return content_type


def _encode(body: object, content_type: str | None, properties: object) -> tuple[bytes, str | None]:
    """A body of any kind as bytes, with its content type."""
    try:
        match body:
            case str():
                declared = content_type
                if content_type and isinstance(properties, dict):  # they are checked on sending
                    declared = body_type(content_type, properties)
                charset = (declared and declared_charset(declared)) or "utf-8"
                return body.encode(charset), content_type or TEXT_TYPE
            case bytes() | bytearray() | memoryview():
                return bytes(body), content_type
            case None:
                return b"", content_type or NONE_TYPE
            case dict() | list() if content_type is None:
                kind = MAP_TYPE if isinstance(body, dict) else STREAM_TYPE
                return values.pack(body, "A value in the body"), kind
            case dict() | list():
                raise InvalidMessage(f"Encode the body as {content_type} before sending it.")
    except (ValueError, LookupError) as error:
        raise InvalidMessage(f"The text cannot be encoded: {error}.") from None
    raise InvalidMessage(
        f"A body is bytes, text, a dict, a list or None, not a {type(body).__name__}."
    )
