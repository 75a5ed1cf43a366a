"""What a replay takes off a failed message, and what it gives back."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from engine.failures import deaths
from engine.failures.conventions import any_of
from engine.failures.reading import Reading
from engine.model.limits import MAX_SECONDS
from engine.model.message import Message

_LONGEST_KEY = 255
_MARKS_OF_DEATH = any_of(deaths.MARKS)
_Short = Annotated[bytes, Meta(max_length=_LONGEST_KEY)]


class Revival(Struct, frozen=True, array_like=True, gc=False):
    """The changes that make a failed message new again. None leaves a header as it is."""

    removed: tuple[str, ...] = ()  # properties
    reset: tuple[str, ...] = ()  # counters that start from 0
    exchange: _Short | None = None
    routing_key: _Short | None = None
    lifetime: Annotated[int, Meta(ge=0)] | None = None  # in milliseconds, if it has none now

    def applied(self, message: Message) -> Message:
        """The message with these changes."""
        changes: dict[str, Any] = {"properties": self.properties(message.properties)}
        for name, value in (("exchange", self.exchange), ("routing_key", self.routing_key)):
            if value is not None:
                changes[name] = value.decode(errors="backslashreplace")
        if self.lifetime is not None and message.time_to_live is None:
            changes["time_to_live"] = min(max(self.lifetime, 1) / 1000, MAX_SECONDS)
        return replace(message, **changes)

    def properties(self, old: dict[str, Any]) -> dict[str, Any]:
        """These properties without the failure."""
        return {
            name: zero_like(value) if name in self.reset else value
            for name, value in old.items()
            if name not in self.removed
        }


def revival_of(message: Message, lying_in: str) -> Revival | None:
    """The revival of a message in the queue at that address. None if nothing is to change."""
    reading = Reading(message)
    if is_a_copy(message) or not (found := reading.conventions):
        return None
    names = message.properties
    removed = [
        name
        for name in names
        if _MARKS_OF_DEATH.match(name) or any(each.remove.match(name) for each in found)
    ]
    reset = [name for each in found for name in each.reset if name in names]
    exchange, key = reading.exchange(), reading.value("routing_key")
    if key is None and message.routing_key == lying_in:
        # The framework has replaced its key.
        exchange, key = "", reading.text("origin") or reading.origin_by_name(lying_in)
    lifetime = reading.text("lifetime") or ""
    revival = Revival(
        tuple(removed),
        tuple(reset),
        _short(exchange),
        _short(key),
        int(lifetime) if lifetime.isdecimal() and len(lifetime) <= 12 else None,
    )
    return None if revival == Revival() else revival


def is_a_copy(message: Message) -> bool:
    """Whether it is a journal's copy, which returns as it is, whatever it once went through."""
    return bool(message.destination) and not message.reason


def zero_like(counter: object) -> int | str:
    """A count of nothing, as text if the counter is text."""
    return "0" if isinstance(counter, str) else 0


def _short(value: object) -> bytes | None:
    if isinstance(value, str):
        value = value.encode(errors="replace")
    return value if isinstance(value, bytes) and len(value) <= _LONGEST_KEY else None
