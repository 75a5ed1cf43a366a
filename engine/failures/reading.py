"""Reads a message's failure from its headers alone."""

from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from engine.failures import deaths
from engine.failures.conventions import HEADERS, Convention, Place, conventions
from engine.failures.deaths import Death
from engine.failures.patterns import pattern_of
from engine.failures.times import seconds
from engine.model.address import EXCHANGE_PREFIX, original_exchange
from engine.model.classes import MessageClass
from engine.model.message import Message

ATTRIBUTES = ("properties", "message_class", *HEADERS)  # all that is read of a message
UNKNOWN = "unknown"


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
    reading = Reading(message)
    if not (exception := reading.exception()):
        return None
    return Failure(
        reading.conventions[0].name,
        exception,
        reading.text("text"),
        reading.origin(),
        reading.time(),
        reading.text("stack_trace"),
        reading.text("type"),
        reading.exchange(),
        reading.text("routing_key"),
    )


def exception_of(message: Message) -> str | None:
    """`Failure.exception` alone, which is quicker to read than the whole."""
    return Reading(message).exception()


def text_of(message: Message) -> str | None:
    """`Failure.text` alone."""
    return Reading(message).text("text")


def origin_of(message: Message) -> str | None:
    """`Failure.origin` alone."""
    return Reading(message).origin()


def time_of(message: Message) -> float | None:
    """`Failure.failed_at` alone."""
    return Reading(message).time()


def death_in(header: object) -> Death | None:
    """The death in an `x-death` header that was a failure, if any was."""
    return deaths.telling(deaths.deaths_in(header), conventions().delay_queues)


class Reading:
    """The parts of one message's failure, each read when it is asked for."""

    __slots__ = ("_death", "_message", "conventions")

    def __init__(self, message: Message) -> None:
        self._message = message
        self._death: Death | None = None
        self.conventions = self._recognised()  # empty if it has not failed

    def exception(self) -> str | None:
        """The exception's type, or the broker's reason."""
        if not self.conventions:
            return None
        kind = self.text("exception") or self.text("text") or UNKNOWN
        return pattern_of(kind) if " " in kind else kind  # a sentence may name the message

    def origin(self) -> str | None:
        """The address of the queue where it failed, or else of the exchange that led there."""
        if queue := self.text("origin"):
            return queue
        exchange = self.exchange()
        if exchange == "":  # the default exchange, whose keys are the names of queues
            return self.text("routing_key") or None
        return exchange and EXCHANGE_PREFIX + exchange

    def origin_by_name(self, error_queue: str) -> str | None:
        """The queue that an error queue is named after, if the framework names them so."""
        suffixes = (each for found in self.conventions for each in found.queue_suffixes)
        fitting = next(filter(error_queue.endswith, suffixes), None)
        return error_queue.removesuffix(fitting) if fitting else None

    def exchange(self) -> str | None:
        """The exchange. After a replay, the one that was noted is our stand-in for it."""
        name = self.text("exchange")
        return name and original_exchange(name)

    def time(self) -> float | None:
        """When it failed, in seconds since 1970."""
        for convention in self.conventions:
            for place in convention.places.get("time", ()):
                value = self._at(place)
                if value and (time := seconds(value, convention.time_format, self._sent)):
                    return time
        return None

    def text(self, part: str) -> str | None:
        """One of the conventions' parts, as text."""
        value = self.value(part)
        return None if value is None else _text(value)

    def value(self, part: str) -> Any:
        """One of the conventions' parts as the message has it, or None."""
        for convention in self.conventions:
            for place in convention.places.get(part, ()):
                value = self._at(place)
                if value is not None and (value != "" or part in ("exchange", "routing_key")):
                    return value
        return None

    def _sent(self) -> float | None:
        return seconds(self.value("sent"))

    def _recognised(self) -> list[Convention]:
        found: list[Convention] = []
        has_exception = has_origin = False
        properties = self._message.properties
        for convention in conventions().ordered:
            for name in convention.when:
                if name in properties or (name[:1] == "@" and self._header(name)):
                    places = convention.places
                    found.append(convention)
                    has_exception = has_exception or "exception" in places or "text" in places
                    has_origin = has_origin or "origin" in places or "exchange" in places
                    if has_exception and has_origin:
                        return found
                    break
        return found if has_exception else []

    def _at(self, place: Place) -> Any:
        name = place.name
        value = self._header(name) if name[:1] == "@" else self._message.properties.get(name)
        if value is None:
            return None
        if place.pattern:
            if not (match := place.pattern.search(_text(value))):
                return None
            value = match[match.lastindex or 0]
        return place.instead or (unquote(_text(value)) if place.unquote else value)

    def _header(self, name: str) -> Any:
        message = self._message
        if name == "@dead":  # an acknowledgement has such a class too, but no destination
            kind = message.message_class
            is_kept = message.destination or kind is MessageClass.NACK_DAMAGED
            return is_kept and kind.negative
        if name.startswith("@death."):
            if not self._death and (header := message.properties.get(deaths.HEADER)):
                self._death = death_in(header)
            return self._death and getattr(self._death, name.removeprefix("@death."))
        return getattr(message, name[1:])


def _text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
