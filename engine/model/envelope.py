"""A message as it is stored: its headers in one MessagePack blob, beside the untouched body."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import force_setattr, replace

from engine.model import checksums, limits, values
from engine.model.checksums import ChecksumMismatch, agree
from engine.model.classes import MessageClass
from engine.model.errors import InvalidMessage, MessageTooLarge
from engine.model.headers import NODE_HEADERS
from engine.model.message import Message
from engine.model.rules import explain

_encode = msgpack.Encoder().encode
decode = msgpack.Decoder(Message, ext_hook=values.read_extension).decode
_NORMAL = MessageClass.NORMAL
_STAMP_BYTES = 64  # what a delivery count may have added since the send
_STAMPED = ("id", "size", "sender", "source", "sent_at")
# The other headers that a node sets tell of a message's past, and a send clears them.
_NO_PAST = {header.name: header.default for header in NODE_HEADERS if header.name not in _STAMPED}
_past_of = attrgetter(*_NO_PAST)
_BLANK_PAST = tuple(_NO_PAST.values())

# A row as reads select it: key, deliveries, arrived_at, headers, and the body or None.
Row = tuple[int, int, float, bytes, bytes | None]
# Set where a damaged message cannot be set aside. It is then read as a note without its body.
NOTING_DAMAGE: ContextVar[bool] = ContextVar("noting_damage", default=False)


class _Named(Struct):
    id: str = ""


class Envelope(Struct, gc=False):
    """A checked message that is ready to be stored, with its headers both decoded and encoded."""

    message: Message  # the headers alone
    headers: bytearray  # the driver binds a bytearray several times faster than bytes
    body: bytes

    def whole(self) -> Message:
        """The message with its body."""
        return replace(self.message, body=self.body)


def stamp(message: Message, id: str, sender: str, source: str, now: float) -> Envelope:
    """Checks a message that is being sent, and sets all that the node is to set."""
    body = checked_body(message)
    if _past_of(message) != _BLANK_PAST:
        message = replace(message, **_NO_PAST)
    return _sealed(
        replace(
            message, body=b"", id=id, size=len(body), sender=sender, source=source, sent_at=now
        ),
        body,
    )


def readmit(message: Message, now: float, renewed: bool = False) -> Envelope:
    """Checks a message from another queue or a file, keeping the id and the past that it has.

    With `renewed`, its lifetime starts again. A dead letter or journal copy always starts afresh.
    """
    if message.destination:  # it is a dead letter or a journal copy
        renewed = True
        message = replace(
            message,
            delivery_count=0,
            message_class=_NORMAL,
            reason=None,
            destination=None,
            route=(),
        )
    body = checked_body(message)
    limited = message.time_to_live or message.time_to_reach_queue
    # A broker's message may have a lifetime but no time of sending.
    sent_at = now if limited and (renewed or not message.sent_at) else message.sent_at
    headers = replace(message, body=b"", key=0, arrived_at=0.0, size=len(body), sent_at=sent_at)
    return _sealed(headers, body, limits.MAX_HEADER_BYTES + _STAMP_BYTES)


def admit(
    messages: Sequence[Message], now: float, stamped: Callable[[list[Message]], list[Envelope]]
) -> list[Envelope]:
    """Checks messages that come from elsewhere. Those with no id are `stamped`, as new sends.

    One whose time is up starts afresh: it lay in a file, or its broker counts from its arrival.
    """
    unnamed = [each for each in messages if not each.id]
    new = (  # or one could go round a loop of bridges for ever
        reseal(sent.message, sent.body, forwarded_by=old.forwarded_by) if old.forwarded_by else sent
        for old, sent in zip(unnamed, stamped(unnamed), strict=True)
    )
    return [
        readmit(each, now, (each.expires_at or now) < now) if each.id else next(new)
        for each in messages
    ]


def checked_body(message: Message) -> bytes:
    """The body of a message that is to be sent. Raises if it is too large, or not whole."""
    if len(message.body) > limits.MAX_BODY_BYTES:
        raise MessageTooLarge(f"The body has {len(message.body):,} bytes; the limit is 100 MiB.")
    if message.headers_only or message.lacks:
        message.check_whole()
    return message.body


def reseal(message: Message, body: bytes, **changes: Any) -> Envelope:
    """A stored message with some headers changed, ready to arrive somewhere else."""
    headers = replace(message, body=b"", key=0, arrived_at=0.0, headers_only=False, **changes)
    return _sealed(headers, body, limit=None)


def stored(headers: bytes, body: bytes) -> Envelope:
    """A message that has not arrived yet, from its row. Raises `ChecksumMismatch`."""
    if (message := checked(headers, body)) is None:
        raise ChecksumMismatch([(0, headers)])
    return Envelope(message, bytearray(headers), body)


def checked(headers: bytes, body: bytes | None = None) -> Message | None:
    """The stored headers, or None if they or the body have changed."""
    try:
        return decode(headers) if agree(headers, body) else None
    except (msgspec.DecodeError, ValueError):
        return None


def salvage(headers: bytes, address: str = "") -> Message:
    """What can be trusted of a damaged message's headers, with the damage as its reason."""
    found, part = checked(headers), "body is"
    if found is None:
        raw = headers if isinstance(headers, bytes) else b""
        found, part = Message(extension=raw), "headers are"
        with suppress(msgspec.DecodeError, ValueError):
            found = replace(found, id=msgpack.decode(raw, type=_Named).id)
    name = f"Message {found.id}" if found.id else "A message"
    place = f" in “{address}”" if address else ""
    return replace(
        found,
        message_class=MessageClass.NACK_DAMAGED,
        reason=f"{name}{place} was damaged on disk: its {part} not as sent.",
        destination=None,
        express=False,
    )


def unseal(rows: Iterable[Row]) -> list[Message]:
    """The messages in these rows. Raises `ChecksumMismatch` for all that have changed."""
    found, damaged = [], []
    for key, deliveries, arrived_at, headers, body in rows:
        if (message := checked(headers, body)) is None:
            damaged.append((key, headers))
            message, body = replace(salvage(headers), lacks="its body, which is damaged"), b""
        force_setattr(message, "key", key)
        force_setattr(message, "arrived_at", arrived_at)
        if deliveries:
            force_setattr(message, "delivery_count", message.delivery_count + deliveries)
        if body is None:
            force_setattr(message, "headers_only", True)
        else:
            force_setattr(message, "body", body)
        found.append(message)
    if damaged and not NOTING_DAMAGE.get():
        raise ChecksumMismatch(damaged)
    return found


def _sealed(message: Message, body: bytes, limit: int | None = limits.MAX_HEADER_BYTES) -> Envelope:
    """Encodes and checks the headers, and adds the checksums."""
    try:
        if message.properties != {}:
            force_setattr(message, "properties", _packable(message.properties))
        headers = _encode(message)
        if len(headers) > limits.MAX_PROPERTY_BYTES:
            _check_size(message, len(headers), limit)
        # Reading it back checks every header's type and range, and proves that it can be read.
        return Envelope(decode(headers), checksums.add(headers, body), body)
    except msgspec.ValidationError as error:
        raise InvalidMessage(explain(error, Message)) from None
    except UnicodeError:
        raise InvalidMessage("A header or property holds text that is not valid Unicode.") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InvalidMessage(f"A header has a value that cannot be sent: {error}.") from None


def _packable(properties: object) -> dict[str, Any]:
    if properties is None:
        return {}
    if not isinstance(properties, dict):
        raise InvalidMessage("Properties are a dict of names and values.")
    if len(properties) > limits.MAX_PROPERTIES:
        raise MessageTooLarge(f"There are {len(properties):,} properties; the limit is 1,000.")
    packed = {}
    for name, value in properties.items():
        if not (name and isinstance(name, str)):
            raise InvalidMessage(f"A property's name must be text that is not empty, not {name!r}.")
        kind = type(value)
        is_plain = kind is str or (kind is int and value in values.INT64)
        packed[name] = value if is_plain else values.packable(value, f"Property “{name}”")
    return packed


def _check_size(message: Message, size: int, limit: int | None) -> None:
    if (taken := len(_encode(message.properties))) > limits.MAX_PROPERTY_BYTES:
        raise MessageTooLarge(f"The properties take {taken:,} bytes; the limit is 256 KiB.")
    if limit and size > limit:
        raise MessageTooLarge(f"The headers take {size:,} bytes; the limit is 512 KiB.")
