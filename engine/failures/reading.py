"""Reads a message's failure from its headers alone."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from engine.failures import deaths
from engine.failures.conventions import Convention, Place, conventions
from engine.failures.deaths import Death
from engine.failures.patterns import pattern_of
from engine.model.address import EXCHANGE_PREFIX, STAND_IN_EXCHANGE
from engine.model.classes import MessageClass
from engine.model.message import Message

UNKNOWN = "unknown"
_LAST_SECOND = 10**11  # a larger number counts milliseconds


class Failure(Struct, frozen=True, gc=False):
    """Why, where and when a message failed. None is what its headers do not tell."""

    convention: str  # the framework or broker that noted it
    exception: str  # its type, or the broker's reason
    text: str | None
    origin: str | None  # the address of a queue, or of an exchange if only that was noted
    failed_at: float | None
    stack_trace: str | None
    message_type: str | None
    exchange: str | None  # by which it came to its origin
    routing_key: str | None


def failure_of(message: Message) -> Failure | None:
    """The failure that a message's headers tell of, or None. It needs no body and no node."""
    if not (found := recognised(message)):
        return None
    return Failure(
        found[0].name,
        _exception(message, found),
        _text(message, found, "text"),
        _origin(message, found),
        _time(message, found),
        _text(message, found, "stack_trace"),
        _text(message, found, "type"),
        _exchange(message, found),
        _text(message, found, "routing_key", may_be_empty=True),
    )


def exception_of(message: Message) -> str | None:
    """`Failure.exception` alone, which is quicker to read than the whole."""
    return _exception(message, found) if (found := recognised(message)) else None


def text_of(message: Message) -> str | None:
    """`Failure.text` alone."""
    return _text(message, recognised(message), "text")


def origin_of(message: Message) -> str | None:
    """`Failure.origin` alone."""
    return _origin(message, recognised(message))


def time_of(message: Message) -> float | None:
    """`Failure.failed_at` alone."""
    return _time(message, recognised(message))


def recognised(message: Message) -> list[Convention]:
    """The conventions that together tell of a message's failure. Empty if it has none."""
    found: list[Convention] = []
    has_exception = has_origin = False
    properties = message.properties
    for convention in conventions().ordered:
        for name in convention.when:
            if name in properties or (name[:1] == "@" and _header(message, name)):
                places = convention.places
                found.append(convention)
                has_exception = has_exception or "exception" in places or "text" in places
                has_origin = has_origin or "origin" in places or "exchange" in places
                if has_exception and has_origin:
                    return found
                break
    return found if has_exception else []


def death_in(header: object) -> Death | None:
    """The death in an `x-death` header that was a failure, if any was."""
    return deaths.telling(deaths.deaths_in(header), conventions().delay_queues)


def _exception(message: Message, found: Sequence[Convention]) -> str:
    kind = _text(message, found, "exception") or _text(message, found, "text") or UNKNOWN
    return pattern_of(kind) if " " in kind else kind  # a sentence may name the message


def _origin(message: Message, found: Sequence[Convention]) -> str | None:
    if queue := _text(message, found, "origin"):
        return queue
    exchange = _exchange(message, found)
    if exchange == "":  # the default exchange, whose keys are the names of queues
        return _text(message, found, "routing_key")
    return exchange and EXCHANGE_PREFIX + exchange


def _exchange(message: Message, found: Sequence[Convention]) -> str | None:
    """The exchange. After a replay, the one that was noted is our stand-in for it."""
    name = _text(message, found, "exchange", may_be_empty=True)
    stand_in = STAND_IN_EXCHANGE.fullmatch(name or "")
    return stand_in[1] if stand_in else name


def _time(message: Message, found: Sequence[Convention]) -> float | None:
    for convention in found:
        for place in convention.places.get("time", ()):
            if value := _value(message, place):
                with suppress(ValueError, TypeError, OverflowError):
                    if 0 < (seconds := _seconds(value, convention.time_format)) < _LAST_SECOND:
                        return seconds
    return None


def _seconds(value: Any, form: str | None) -> float:
    """A time in seconds since 1970. One that names no zone is in UTC."""
    if isinstance(value, str) and form:
        value = datetime.strptime(value, form)
    elif isinstance(value, str) and not value.replace(".", "", 1).isdigit():
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    number = float(value)
    return number if number < _LAST_SECOND else number / 1000


def _text(
    message: Message, found: Sequence[Convention], part: str, may_be_empty: bool = False
) -> str | None:
    for convention in found:
        for place in convention.places.get(part, ()):
            value = _value(message, place)
            if value is not None and (value != "" or may_be_empty):
                return str(value)
    return None


def _value(message: Message, place: Place) -> Any:
    name = place.name
    value = _header(message, name) if name[:1] == "@" else message.properties.get(name)
    if value is None:
        return None
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if place.pattern:
        if not (match := place.pattern.search(str(value))):
            return None
        value = match[match.lastindex or 0]
    return place.instead or (unquote(str(value)) if place.unquote else value)


def _header(message: Message, name: str) -> Any:
    if name == "@dead":  # an acknowledgement has such a class too, but no destination
        kind = message.message_class
        return kind and kind.negative and (message.destination or kind is MessageClass.NACK_DAMAGED)
    if name.startswith("@death."):
        header = message.properties.get(deaths.HEADER)
        death = death_in(header) if header else None
        return death and getattr(death, name.removeprefix("@death."))
    return getattr(message, name[1:])
