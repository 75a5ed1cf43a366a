"""Turns a look's raw messages into messages, and picks those that a caller asks for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Unpack

from msgspec.structs import replace

from engine.api.arguments import count_of
from engine.api.queue import Where
from engine.brokers.driver import Driver, RawMessage
from engine.brokers.listing import Look
from engine.model.message import Message
from engine.query.selectors import Predicate, compile_selector
from engine.query.words import compile_words, contains


def message_of(driver: Driver, raw: RawMessage, key: int, delivered: bool = False) -> Message:
    """The raw message as a message with that key. With `delivered`, this delivery counts."""
    message = driver.message(raw)
    return replace(
        message,
        key=key,
        size=len(message.body),
        arrived_at=message.arrived_at or message.sent_at,
        delivery_count=raw.deliveries + 1 if delivered else raw.deliveries,
    )


def trimmer(max_body: int | None) -> Callable[[Message], Message]:
    """A function that leaves out a body longer than `max_body`."""
    if max_body is None:
        return lambda message: message
    most = count_of(max_body, "max_body")
    return lambda each: replace(each, body=b"", headers_only=True) if each.size > most else each


def tests_of(**where: Unpack[Where]) -> list[Predicate]:
    """The tests that a message must pass to match `where`."""

    def equal(name: str, value: object) -> Predicate:
        return lambda message: getattr(message, name) == value

    named = [(name, where.get(name)) for name in ("id", "correlation_id", "key")]
    tests = [equal(name, value) for name, value in named if value is not None]
    if (after := where.get("after")) is not None:
        tests.append(lambda message: message.key > after)
    return [*tests, *filter(None, [compile_selector(where.get("selector"))])]


def search_tests(words: Sequence[str], since: float | None, until: float | None) -> list[Predicate]:
    """The tests that a message must pass to have these words, and arrive in that period."""
    tests: list[Predicate] = []
    if since is not None:
        tests.append(lambda message: since <= message.arrived_at)
    if until is not None:
        tests.append(lambda message: message.arrived_at < until)
    if compiled := compile_words(tuple(words)):
        tests.append(lambda message: contains(message, compiled))
    return tests


def matching(
    driver: Driver, look: Look, tests: list[Predicate], after: int = 0
) -> Iterator[tuple[int, Message]]:
    """The messages of a look that pass all the tests, with their positions."""
    for at, key in look.present(after):
        message = message_of(driver, look.raw_messages[at], key)
        if all(test(message) for test in tests):
            yield at, message
