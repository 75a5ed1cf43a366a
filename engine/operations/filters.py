"""Which messages someone is looking for."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from msgspec import Struct

from engine.api.node import Node
from engine.api.queue import Queue
from engine.bodies import AUTOMATIC, Choice
from engine.model.errors import QueueNotFound
from engine.model.message import Message
from engine.model.queues import QueueInfo, QueueKind
from engine.operations.reading import messages_at
from engine.query.selectors import body_needed, compile_selector
from engine.query.words import changes_the_text, compile_words, contains

_KEYS_AT_A_TIME = 250


class Filter(Struct, frozen=True):
    """The conditions of a search. A message must meet them all, and an empty filter is false."""

    selector: str = ""
    words: tuple[str, ...] = ()
    since: float | None = None  # it arrived at this time or later
    until: float | None = None  # and before this one
    keys: Sequence[int] | None = None  # it has one of these, which ascend

    def __bool__(self) -> bool:
        is_timed = (self.since, self.until) != (None, None)
        return bool(self.selector.strip() or self.words or is_timed) or self.keys is not None

    @property
    def reads_bodies(self) -> bool:
        """Whether `matches` needs a message's body."""
        return bool(self.words or body_needed(self.selector))

    def admits(self, key: int) -> bool:
        """Whether the condition on `keys` lets this one pass."""
        if self.keys is None:
            return True
        place = bisect_left(self.keys, key)
        return place < len(self.keys) and self.keys[place] == key

    def matches(self, message: Message, choice: Choice = AUTOMATIC) -> bool:
        """Whether the message meets the conditions, with its body read as `choice` says."""
        selects = compile_selector(self.selector)
        return (
            self.admits(message.key)
            and (self.since is None or self.since <= message.arrived_at)
            and (self.until is None or message.arrived_at < self.until)
            and (not selects or selects(message, choice))
            and (not self.words or contains(message, compile_words(self.words), choice))
        )


def search(queue: Queue, wanted: Filter, choice: Choice = AUTOMATIC) -> Iterator["array[int]"]:
    """The keys of the ready messages that match, in queue order. Some pages may be empty."""
    # The queue reads bodies as they declare themselves, and knows nothing of a user's choice.
    own, handed = (wanted.words, ()) if changes_the_text(choice) else ((), wanted.words)
    is_own = choice != AUTOMATIC and body_needed(wanted.selector)
    rest, selector = (
        Filter(wanted.selector if is_own else "", own),
        "" if is_own else wanted.selector,
    )
    for page in queue.keys(selector, words=handed, since=wanted.since, until=wanted.until):
        keys = page if wanted.keys is None else array("q", filter(wanted.admits, page))
        if not (rest and keys):
            yield keys
            continue
        for start in range(0, len(keys), _KEYS_AT_A_TIME):
            yield matching(queue, rest, keys[start : start + _KEYS_AT_A_TIME], choice)


def holding_messages(infos: Iterable[QueueInfo]) -> list[QueueInfo]:
    """The queues that a search of a whole node looks in. An alias would repeat its target."""
    stores = (each for each in infos if each.kind is not QueueKind.TOPIC)
    return [each for each in stores if each.depth and not each.settings.target]


def search_all(
    node: Node, choices: dict[str, Choice], wanted: Filter
) -> Iterator[tuple[str, "array[int]"]]:
    """Searches each of the addresses as `search` does. Passes over a queue that is gone."""
    for address, choice in choices.items():
        with suppress(QueueNotFound):
            for keys in search(node.open(address), wanted, choice):
                yield address, keys


def matching(
    queue: Queue, wanted: Filter, keys: Sequence[int], choice: Choice = AUTOMATIC
) -> "array[int]":
    """Those of the keys whose messages match."""
    messages = messages_at(queue, keys, wanted.reads_bodies)
    return array("q", (each.key for each in messages if wanted.matches(each, choice)))


def first_match(
    queue: Queue, wanted: Filter, choice: Choice, read: Callable[..., Message | None]
) -> Message | None:
    """The first message that matches, read with `read`: the queue's `peek` or `receive`."""
    if wanted == Filter(wanted.selector) and (choice == AUTOMATIC or not wanted.reads_bodies):
        return read(selector=wanted.selector)
    keys = chain.from_iterable(search(queue, wanted, choice))
    return next(filter(None, (read(key=key) for key in keys)), None)
