"""Keeps the reading of bodies for subscriptions' selectors out of the write lock.

A job that meets bodies which may be slow to judge raises `NeedsDecoding`, and is rolled back. The
sender judges them with no lock held, and runs the job again.
"""

import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from engine.model.envelope import Envelope
from engine.query.fields import Field
from engine.query.selectors import Selector
from engine.query.values import Values

T = TypeVar("T")
Verdict = frozenset[Selector]  # those that a message matches

_LOCKED_BYTES = 4096  # of a body that is judged under the lock
_LOCKED_SECONDS = 0.005  # for all those of one send
_MOST_ATTEMPTS = 5


class Case(NamedTuple):
    """All that decides which selectors a message matches."""

    selectors: tuple[Selector, ...]
    body: bytes
    body_type: str | None
    headers: str  # the values of those that the selectors read


# What each waiting sender has judged. Any thread may run its job, as they share commits.
_judged: dict[int, dict[Case, Verdict]] = {}
_IS_LAST_ATTEMPT: ContextVar[bool] = ContextVar("is_last_attempt", default=False)


class NeedsDecoding(Exception):
    """A job cannot go on until these messages are judged."""

    def __init__(self, unread: dict[Case, Values]) -> None:
        super().__init__("A subscription's selector has to read these bodies.")
        self.unread = unread


def verdicts(envelopes: Sequence[Envelope], selectors: tuple[Selector, ...]) -> list[Verdict]:
    """For each message, the selectors that it matches. Raises `NeedsDecoding`."""
    fields = tuple(dict.fromkeys(field for each in selectors for field in each.fields))
    sides = [field for each in selectors for field in each.subtracted]
    headers = [field for field in (*fields, *sides) if not field.reads_body]
    messages = [Values(each.whole(), fields) for each in envelopes]
    cases = [
        Case(selectors, each.body, each.body_type, repr([each.get(field) for field in headers]))
        for each in messages
    ]
    known = list(_judged.values())
    found = {case: each[case] for each in known for case in cases if case in each}
    unread = {case: each for case, each in zip(cases, messages, strict=True) if case not in found}
    ends_at = time.monotonic() + _LOCKED_SECONDS
    for case, values in unread.items():
        is_quick = time.monotonic() < ends_at and _read_quickly(values, fields)
        if not (is_quick or _IS_LAST_ATTEMPT.get()):
            raise NeedsDecoding(unread)
        found[case] = _verdict(case, values)
    return [found[case] for case in cases]


def decode_and_retry(unread: dict[Case, Values], attempt: Callable[[], T]) -> T:
    """Judges these messages and makes an attempt, until that asks for no more."""
    own: dict[Case, Verdict] = {}
    _judged[id(own)] = own
    try:
        for _ in range(_MOST_ATTEMPTS):
            own.update({case: _verdict(case, values) for case, values in unread.items()})
            try:
                return attempt()
            except NeedsDecoding as more:  # for another topic, or a new subscription
                unread = more.unread
        # An acknowledgement has a new id and time in each attempt, and a selector may read those.
        token = _IS_LAST_ATTEMPT.set(True)
        try:
            return attempt()
        finally:
            _IS_LAST_ATTEMPT.reset(token)
    finally:
        del _judged[id(own)]


def _read_quickly(values: Values, fields: tuple[Field, ...]) -> bool:
    """Reads the body if it is a short piece of plain JSON, and says whether it was."""
    from engine.query.paths import read_quickly  # plain sends need no decoders

    quick = read_quickly(values.message, fields) if len(values.body) <= _LOCKED_BYTES else None
    if quick is not None:
        values.in_body = quick
    return quick is not None


def _verdict(case: Case, values: Values) -> Verdict:
    return frozenset(each for each in case.selectors if each.condition(values) is True)
