"""Reads any number of messages in little memory."""

from collections.abc import Iterable, Iterator, Sequence

from engine.api.actions import STEP_BYTES, STEP_MESSAGES
from engine.api.queue import Queue
from engine.model.message import Message

_KEYS_AT_A_TIME = 1000
_SMALL_BODY_BYTES = 16 * 2**10


def messages_at(queue: Queue, keys: Sequence[int], bodies: bool = True) -> Iterator[Message]:
    """The messages with these keys, but those that are gone. Reads large bodies one at a time."""
    for start in range(0, len(keys), _KEYS_AT_A_TIME):
        some = keys[start : start + _KEYS_AT_A_TIME]
        for message in queue.fetch(some, max_body=_SMALL_BODY_BYTES if bodies else 0):
            if bodies and message.headers_only:
                yield from queue.fetch([message.key])
            else:
                yield message


def in_steps(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Groups messages into lists that one step of an action should store."""
    some, size = [], 0
    for message in messages:
        some.append(message)
        size += len(message.body)
        if size >= STEP_BYTES or len(some) >= STEP_MESSAGES:
            yield some
            some, size = [], 0
    if some:
        yield some
