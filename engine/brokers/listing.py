"""What a connection has seen of one queue, and the keys that it has given to those messages."""

import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property

from engine.api.progress import Progress
from engine.brokers.driver import Driver, RawMessage
from engine.brokers.spool import Spool
from engine.model.activity import Snapshot
from engine.model.capabilities import Capability

_MOST_EARLIER_LOOKS = 2


class Look:
    """The messages at the front of a queue at one time, with keys that rise."""

    snapshot: Snapshot

    def __init__(self) -> None:
        self.raw_messages = Spool()
        self.keys = array("q")
        self.marks = array("q")  # equal for messages that cannot be told apart
        self.gone: set[int] = set()  # the keys that this connection has removed since

    def position(self, key: int) -> int | None:
        """Where the message with that key is, or None."""
        at = bisect_left(self.keys, key)
        return at if at < len(self.keys) and self.keys[at] == key else None

    def present(self, after: int = 0) -> Iterator[tuple[int, int]]:
        """The positions and keys of those not removed since, from behind the key `after`."""
        keys = self.keys
        places = range(bisect_right(keys, after), len(keys))
        return ((at, keys[at]) for at in places if keys[at] not in self.gone)

    def with_unchosen_twin(self, positions: Sequence[int]) -> set[int]:
        """Those of the positions whose messages cannot be told from one at another position."""
        chosen, marks = set(positions), self.marks
        others = {marks[at] for at, _ in self.present() if at not in chosen}
        return {at for at in positions if marks[at] in others}

    def follower(self, mark: int, after: int) -> int | None:
        """The position of a message with that mark behind position `after`, or None."""
        first = self._firsts.get(mark)
        if first is None or first > after:
            return first
        return after + 1 if self.marks[after + 1 : after + 2] == array("q", [mark]) else None

    @cached_property
    def _firsts(self) -> dict[int, int]:
        return dict(zip(reversed(self.marks), reversed(range(len(self.marks))), strict=True))


class Listing:
    """The latest looks at one queue.

    A message keeps its key from one look to the next, as long as the keys can still rise.
    """

    def __init__(self, driver: Driver, name: str) -> None:
        self.looks: list[Look] = []  # the newest first
        self._driver = driver
        self._name = name
        self._newest_key = 0
        self._looking = threading.Lock()  # two at once would hide messages from each other

    def look(self, limit: int | None, depth: int, now: float, progress: Progress) -> Look:
        """Reads up to `limit` messages from the broker. `depth` is the queue's, just before."""
        with self._looking:
            new, after = Look(), -1
            old = max(self.looks, key=lambda each: len(each.keys), default=Look())
            progress.total = wanted = depth if limit is None else min(depth, limit)
            with closing(self._driver.look(self._name, limit)) as pages:
                for page in pages:
                    after = self._add(new, page, old, after)
                    progress.done += len(page)
                    if progress.cancelled:
                        break
            count = len(new.keys)
            if is_cut := count < wanted and not progress.cancelled:  # or consumers were quicker
                stats = self._driver.queue(self._name)
                depth = min(depth, self._driver.visible(stats) if stats else 0)
                is_cut = count < depth
            is_harmless = Capability.HARMLESS_LOOKS in self._driver.capabilities
            is_marked = not (is_harmless or self._driver.why_not_taken(self._name))
            doubt = self._driver.doubt_about_look(self._name) if count else ""
            new.snapshot = Snapshot(now, count, max(depth, count), is_cut, is_marked, doubt)
            self._keep(new)
            return new

    def locate(self, key: int) -> tuple[Look, int] | None:
        """The newest look that has the key, and its position there, or None."""
        for look in self.looks:
            if (position := look.position(key)) is not None:
                return look, position
        return None

    def drop(self, keys: Iterable[int]) -> None:
        """Notes that this connection has removed these messages."""
        gone = set(keys)
        for look in self.looks:
            look.gone |= gone

    def _add(self, new: Look, page: list[RawMessage], old: Look, after: int) -> int:
        """Adds a page to the new look, and returns how far the earlier one has been followed."""
        new.raw_messages.extend(page)
        for raw in page:
            mark = hash((raw.head, raw.body, raw.routing_key, raw.exchange))
            seen = old.follower(mark, after) if after < len(old.keys) - 1 else None
            if seen is None:
                self._newest_key += 1
                after, key = len(old.keys), self._newest_key
            else:
                after, key = seen, old.keys[seen]
            new.marks.append(mark)
            new.keys.append(key)
        return after

    def _keep(self, new: Look) -> None:
        """Stores a look, with some earlier ones.

        A job may still use the keys of the last look, and a script those of a deeper one.
        """
        deeper = [each for each in self.looks[1:] if len(each.keys) > len(new.keys)]
        kept = self.looks[:1] + sorted(deeper, key=lambda each: -len(each.keys))
        self.looks = [new, *kept[:_MOST_EARLIER_LOOKS]]
