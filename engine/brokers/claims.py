"""The messages of a job, kept from consumers until the job has dealt with them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from engine.api.actions import STEP_BYTES, STEP_MESSAGES
from engine.api.progress import Progress
from engine.api.resource import Resource
from engine.brokers.driver import Driver, MessageHold, RawMessage, Taken
from engine.brokers.listing import Listing, Look
from engine.brokers.spool import Excerpt, one_step

FRONT = 2**62  # keys from here on stand for whichever messages come next
_FIRST_TAKE = 16  # until the size of the messages is known


class ClaimedMessage(NamedTuple):
    """A message that a claim holds, with its key in the listing and its tag in the hold."""

    key: int
    tag: int
    raw: RawMessage


def find(
    hold: MessageHold, queue: str, look: Look, positions: Sequence[int], progress: Progress
) -> Iterator[tuple[int, int]]:
    """Holds the messages at these positions of a look. Gives position and tag of those found."""
    tags = hold.find(queue, Excerpt(look.raw_messages, positions), len(look.keys), progress)
    return ((at, tag) for at, tag in zip(positions, tags, strict=True) if tag is not None)


class Claim(Resource):
    """Holds the messages with these keys for a job, a step at a time.

    It holds nothing until `claimed` is called, as a broker's own move skips what is held.
    """

    def __init__(
        self, driver: Driver, queue: str, listing: Listing, keys: Sequence[int], progress: Progress
    ) -> None:
        self._driver = driver
        self._queue = queue
        self._listing = listing
        self._keys = keys
        self._progress = progress
        self._hold: MessageHold | None = None
        self._taken: dict[int, Taken] = {}
        self._next_take = _FIRST_TAKE

    def listed(self, keys: Sequence[int]) -> tuple[int, dict[int, RawMessage]]:
        """How many keys one step covers, and the raw messages of those that may be sought."""
        places = self._places
        known = [key for key in keys[:STEP_MESSAGES] if key in places]
        raw_messages = one_step(places[key][0].raw_messages[places[key][1]] for key in known)
        rest = known[len(raw_messages) :]
        covered = keys.index(rest[0]) if rest else min(len(keys), STEP_MESSAGES)
        return covered, dict(zip(known, raw_messages, strict=False))

    def claimed(self, keys: Sequence[int]) -> tuple[int, list[ClaimedMessage]]:
        """How many keys one step covers, and those of their messages that are held now."""
        if keys and keys[0] >= FRONT:
            return self._from_the_front(keys)
        tags = self._tags
        covered, raw_messages = self.listed(keys)
        return covered, [
            ClaimedMessage(key, tags[key], raw_messages[key]) for key in raw_messages if key in tags
        ]

    def commit(self, claimed: Sequence[ClaimedMessage]) -> None:
        """Removes these messages from the queue."""
        if claimed:
            self._opened_hold().commit([each.tag for each in claimed])
        for each in claimed:
            (self._taken if each.key >= FRONT else self._tags).pop(each.key)

    def close(self) -> None:
        if self._hold:
            self._hold.close()

    @cached_property
    def _places(self) -> dict[int, tuple[Look, int]]:
        located = filter(None, map(self._listing.locate, self._keys))
        places = {}
        for look, positions in _by_look(located).items():
            doubtful = look.with_unchosen_twin(positions)
            for at in positions:
                if look.keys[at] in look.gone:
                    continue
                if at in doubtful:
                    self._progress.ambiguous += 1
                else:
                    places[look.keys[at]] = look, at
        return places

    @cached_property
    def _tags(self) -> dict[int, int]:
        return {
            look.keys[at]: tag
            for look, positions in _by_look(self._places.values()).items()
            for at, tag in find(self._opened_hold(), self._queue, look, positions, self._progress)
        }

    def _from_the_front(self, keys: Sequence[int]) -> tuple[int, list[ClaimedMessage]]:
        if keys[0] not in self._taken and self._next_take:
            taken = self._opened_hold().take(self._queue, min(len(keys), self._next_take), 0)
            self._taken.update(zip(keys, taken, strict=False))
            size = 1 + sum(len(raw.body) for _, raw in taken)
            fitting = max(1, len(taken) * STEP_BYTES // size)
            self._next_take = min(STEP_MESSAGES, fitting) if taken else 0
        claimed = [
            ClaimedMessage(key, *self._taken[key])
            for key in keys[:STEP_MESSAGES]
            if key in self._taken
        ]
        return len(claimed) or len(keys), claimed

    def _opened_hold(self) -> MessageHold:
        self._hold = self._hold or self._driver.hold(for_a_job=True)
        return self._hold


def _by_look(places: Iterable[tuple[Look, int]]) -> dict[Look, list[int]]:
    positions = defaultdict(list)
    for look, at in places:
        positions[look].append(at)
    return positions
