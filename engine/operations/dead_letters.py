"""Failed messages and dead letters, and their way back."""

import math
import time
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from engine.api.actions import STEP_MESSAGES
from engine.api.arguments import count_of
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.failures.revival import Revival, revival_of
from engine.model.actions import Verb
from engine.model.errors import (
    REFUSALS,
    AccessDenied,
    InvalidAddress,
    InvalidSetting,
    QueueNotFound,
)
from engine.operations.origins import Origins, Way, failed_elsewhere
from engine.operations.reading import messages_at
from engine.operations.transfer import Keys, Step, choose, run_steps, settling

SLOWEST = 0.001  # messages a second
_STEP_SECONDS = 0.25
_HOLD_SECONDS = 240  # RabbitMQ's consumer time-out is 30 minutes, and should not be set below 5


class Target(NamedTuple):
    """Messages that return by the same way, with what each loses on it."""

    way: Way
    keys: Sequence[int]
    revivals: Sequence[Revival | None]

    def up_to(self, last: int) -> "Target":
        """The same without the messages behind that key."""
        count = bisect_right(self.keys, last)
        return Target(self.way, self.keys[:count], self.revivals[:count])


def replay(
    queue: Queue,
    keys: Keys = None,
    progress: Progress | None = None,
    *,
    to: str | Sequence[str] = (),
    first: int | None = None,
    rate: float | None = None,
) -> Progress:
    """Returns failed messages, dead letters or journal copies to their queues, as if just sent.

    `first` takes only that many, and `rate` is the most to send in a second. Where an exchange
    leads to several queues, `to` names the one that is meant. A queue that is gone, full or paused
    holds up no other. Its messages stay, and it is named in the error that follows.
    """
    progress = progress or Progress()
    with settling(queue, keys, progress):
        chosen, _ = choose(queue, keys, progress)
        targets = plan(queue, chosen, progress, to, first)
        return deliver(queue, targets, progress, rate)


def plan(
    queue: Queue,
    keys: Sequence[int],
    progress: Progress,
    to: str | Sequence[str] = (),
    first: int | None = None,
) -> list[Target]:
    """Where these messages would go, the largest target first. It changes nothing.

    Those that are gone count as skipped in `progress`. `to` and `first` are as for `replay`.
    """
    if first is not None:
        keys = keys[: count_of(first, "The number of messages")]
    origins, wanted = Origins(queue.node, queue.address), [to] if isinstance(to, str) else to
    members: dict[Way, array[int]] = defaultdict(partial(array, "q"))
    revivals: dict[Way, list[Revival | None]] = defaultdict(list)
    shared: dict[Revival | None, Revival | None] = {}  # since most are equal
    for message in messages_at(queue, keys, bodies=False):
        if progress.cancelled:
            return []
        way = origins.way_or_choice(message).chosen(wanted)
        revival = revival_of(message, queue.address)
        members[way].append(message.key)
        revivals[way].append(shared.setdefault(revival, revival))
    if unused := [each for each in wanted if Way(each) not in members]:
        _refuse(unused[0], members)
    progress.total = len(keys) + progress.skipped
    progress.skipped += len(keys) - sum(map(len, members.values()))
    targets = [Target(_checked(queue, way), own, revivals[way]) for way, own in members.items()]
    return sorted(targets, key=lambda target: -len(target.keys))


def deliver(
    queue: Queue, targets: Sequence[Target], progress: Progress, rate: float | None = None
) -> Progress:
    """Carries out a `plan`, as one action that can be undone."""
    pace, actions, problems = _Pace(rate, progress), queue.node.actions, []
    action = actions.begin(Verb.REPLAY, queue)

    def step(target: Target, to: Queue, keys: Sequence[int]) -> tuple[int, int]:
        start = bisect_left(target.keys, keys[0])
        own = zip(keys, target.revivals[start : start + len(keys)], strict=True)
        return actions.relay(action, queue, keys, to, {key: each for key, each in own if each})

    for target in targets:
        try:
            if not target.way.queue:
                raise target.way.refusal()
            with queue.node.open(target.way.queue) as to:
                for spell in pace.spells(target.keys):
                    with queue.claim(spell, progress):
                        run_steps(spell, partial(pace.keep, partial(step, target, to)), progress)
        except REFUSALS as error:
            problems.append(error)
    if problems:
        raise type(problems[0])(" ".join(map(str, problems[:3])))
    return progress


def holds_failures(queue: Queue) -> bool:
    """Whether any of the queue's first messages failed in another, as those of an error queue."""
    front = queue.browse(limit=STEP_MESSAGES, max_body=0)
    return any(failed_elsewhere(message, queue.address) for message in front)


def _checked(queue: Queue, way: Way) -> Way:
    """The way, or one that leads nowhere if its queue does not exist."""
    try:
        if way.queue:
            with suppress(AccessDenied):  # which delivering will tell
                queue.node.open(way.queue).close()
    except (QueueNotFound, InvalidAddress) as error:
        return Way(why_not=str(error))
    return way


def _refuse(unused: str, ways: Collection[Way]) -> None:
    """Raises for a choice that fits no message, since the user expects them to go there."""
    if ways:
        open_choice = next((f" {way.refusal()}" for way in ways if way.choices), "")
        raise InvalidAddress(f"None of these messages came from “{unused}”.{open_choice}")


class _Pace:
    """Keeps a job to a number of messages a second, or lets it run freely."""

    def __init__(self, rate: float | None, progress: Progress) -> None:
        if rate is not None and not (isinstance(rate, int | float) and SLOWEST <= rate < math.inf):
            raise InvalidSetting(f"The rate is a number of messages a second, from {SLOWEST} up.")
        self._rate = rate
        self._progress = progress
        self._due = 0.0

    def spells(self, keys: Sequence[int]) -> Iterator[Sequence[int]]:
        """The keys in parts that take so little time that a broker lets each be held."""
        size = len(keys) if self._rate is None else int(self._rate * _HOLD_SECONDS)
        for start in range(0, len(keys), size := max(size, 1)):
            if not self._progress.cancelled:
                yield keys[start : start + size]

    def keep(self, step: Step, keys: Sequence[int]) -> tuple[int, int]:
        """Takes a step with as many of the keys as are due, once they are."""
        if self._rate is None:
            return step(keys)
        if self._progress.wait(max(0.0, self._due - time.monotonic())):
            return 0, 0
        began = time.monotonic()
        looked_at, done = step(keys[: math.ceil(self._rate * _STEP_SECONDS)])
        self._due = began + done / self._rate
        return looked_at, done
