"""Which messages someone is looking for."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.model.message import Message
from engine.operations.fields import Field, Origin, Value, Values
from engine.operations.reading import messages_at
from engine.selectors import compile_selector

_KEYS_AT_A_TIME = 250


class Filter(Struct, frozen=True):
    """A message must meet all of it."""

    selector: str = ""
    equal: tuple[tuple[Field, Value], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.selector.strip() or self.equal)

    @property
    def reads_bodies(self) -> bool:
        return any(field.origin is Origin.BODY for field, _ in self.equal)

    def matches(self, message: Message, choice: Choice = AUTOMATIC) -> bool:
        selects, values = compile_selector(self.selector) or bool, Values(message, choice)
        return selects(message) and all(values.get(field) == value for field, value in self.equal)


def search(queue: Queue, wanted: Filter, choice: Choice = AUTOMATIC) -> Iterator["array[int]"]:
    """The keys of the ready messages that match, in queue order. Some pages may be empty."""
    for keys in queue.keys(wanted.selector):
        if not (wanted.equal and keys):
            yield keys
            continue
        for start in range(0, len(keys), _KEYS_AT_A_TIME):
            yield matching(queue, wanted, keys[start : start + _KEYS_AT_A_TIME], choice)


def matching(
    queue: Queue, wanted: Filter, keys: Sequence[int], choice: Choice = AUTOMATIC
) -> "array[int]":
    messages = messages_at(queue, keys, wanted.reads_bodies)
    return array("q", (each.key for each in messages if wanted.matches(each, choice)))


def first_match(
    queue: Queue, wanted: Filter, choice: Choice, read: Callable[..., Message | None]
) -> Message | None:
    """`read` is the queue's `peek` or `receive`."""
    if wanted == Filter(wanted.selector):
        return read(selector=wanted.selector)
    keys = chain.from_iterable(search(queue, wanted, choice))
    return next(filter(None, (read(key=key) for key in keys)), None)
