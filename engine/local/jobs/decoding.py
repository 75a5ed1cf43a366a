"""Keeps the decoding of bodies for subscriptions' selectors out of the write lock.

A job that meets a body which is slow to decode raises `NeedsDecoding`, before it has stored
anything. The sender decodes it with no lock held, and runs the job again.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from engine.model.envelope import Envelope
from engine.query.fields import Field
from engine.query.values import Values

T = TypeVar("T")
Key = tuple[bytes, str | None, tuple[Field, ...]]  # a body, its type, and what is read from it

# What each waiting sender has decoded. Any thread may run its job, as they share commits.
_decoded: dict[int, dict[Key, dict[Field, Any] | None]] = {}


class NeedsDecoding(Exception):
    """A job cannot go on until these bodies are decoded."""

    def __init__(self, unread: dict[Key, Values]) -> None:
        super().__init__("A subscription's selector has to read these bodies.")
        self.unread = unread


def values_in(envelopes: Sequence[Envelope], fields: tuple[Field, ...]) -> list[Values]:
    """The fields of each message, with its body already read. Raises `NeedsDecoding`."""
    from engine.query.paths import read_quickly  # plain sends need no decoders

    found, unread = [Values(each.whole(), fields) for each in envelopes], {}
    for values in found:
        if (quick := read_quickly(values.message, fields)) is not None:
            values.in_body = quick
            continue
        key = (values.message.body, values.message.body_type, fields)
        if known := [each for each in list(_decoded.values()) if key in each]:
            values.in_body = known[0][key]
        else:
            unread[key] = values
    if unread:
        raise NeedsDecoding(unread)
    return found


def decode_and_retry(unread: dict[Key, Values], attempt: Callable[[], T]) -> T:
    """Decodes these bodies and makes an attempt, until that asks for no more."""
    own: dict[Key, dict[Field, Any] | None] = {}
    _decoded[id(own)] = own
    try:
        while True:
            own.update((key, values.in_body) for key, values in unread.items())
            try:
                return attempt()
            except NeedsDecoding as more:  # for another topic, or a new subscription
                unread = more.unread
    finally:
        del _decoded[id(own)]
