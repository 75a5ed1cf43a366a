"""A generator of traffic and a test consumer, each at a set rate."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from engine.api.actions import STEP_BYTES, STEP_MESSAGES
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.model.errors import InvalidSetting
from engine.model.limits import MAX_SECONDS
from engine.operations.reading import in_steps
from engine.operations.templates import Maker

LEAST_RATE, MOST_RATE = 0.001, 100_000
REJECTION = "A test consumer rejected it."

_TICK_SECONDS = 0.01  # what falls due within one tick shares a commit
_CATCH_UP_SECONDS = 1.0  # after a longer stall, the rest is not made up for in a flood
_IDLE_SECONDS = 0.1

Clock = Callable[[], float]


@dataclass(frozen=True)
class Pace:
    """A rate in messages a second, until the count or the seconds are reached."""

    rate: float
    count: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        if not LEAST_RATE <= self.rate <= MOST_RATE:
            raise InvalidSetting(f"The rate is from {LEAST_RATE} to {MOST_RATE:,} a second.")
        if self.count is not None and self.count < 1:
            raise InvalidSetting("The count is at least 1.")
        if self.seconds is not None and not 0 < self.seconds <= MAX_SECONDS:
            raise InvalidSetting("The duration is above 0 seconds, and up to 100 years.")

    @property
    def most(self) -> int | None:
        """How many messages that makes at most, or None if there is no end."""
        # Rounded first, since 0.07 * 100 is a little more than 7.
        in_time = max(1, math.ceil(round(self.rate * self.seconds, 6))) if self.seconds else None
        return min((int(each) for each in (self.count, in_time) if each), default=None)


@dataclass(frozen=True)
class Failures:
    """The deliveries that fail, evenly spread. They are rolled back, unless they are rejected."""

    percent: float = 0
    rejected: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.percent <= 100:
            raise InvalidSetting("The share of failures is from 0 to 100 percent.")

    def among(self, count: int) -> int:
        """How many of the first `count` deliveries fail."""
        return count * round(self.percent * 10**6) // 10**8

    def words(self, count: int) -> str:
        """What became of `count` deliveries."""
        failed, fate = self.among(count), "rejected" if self.rejected else "rolled back"
        removed = f"{count - failed:,} removed"
        return f"{removed}, {failed:,} {fate}" if failed else removed


NO_FAILURES = Failures()


def generate(
    queue: Queue,
    make: Maker,
    pace: Pace,
    progress: Progress | None = None,
    clock: Clock = time.monotonic,
) -> Progress:
    """Sends the messages that `make` makes, at a pace. It carries on from `progress.done`."""
    progress = progress or Progress()
    messages = map(make, itertools.count(progress.done + 1))

    def step(due: int) -> int:
        return len(queue.send_many(next(in_steps(itertools.islice(messages, due)))))

    return _keep_pace(pace, step, progress, clock)


def consume(
    queue: Queue,
    pace: Pace,
    selector: str | None = None,
    failures: Failures = NO_FAILURES,
    progress: Progress | None = None,
    clock: Clock = time.monotonic,
) -> Progress:
    """Receives messages at a pace, so what does not fail is gone for good.

    Each delivery counts, failed or not.
    """
    counts = progress or Progress()
    room = 1  # as many as fit in a step, to judge by the last ones

    def step(due: int) -> int:
        nonlocal room
        with queue.node.transaction() as transaction:
            holder = transaction if failures.percent else None
            taken = queue.receive_many(
                min(due, room), _IDLE_SECONDS, transaction=holder, selector=selector
            )
            failing = [
                message
                for number, message in enumerate(taken, counts.done)
                if failures.among(number + 1) > failures.among(number)
            ]
            if failures.rejected:
                for message in failing:
                    transaction.reject(message, REJECTION)
            elif failing:
                transaction.rollback(failing)
        largest = max((each.size + 1 for each in taken), default=STEP_BYTES)
        room = max(1, STEP_BYTES // largest)
        return len(taken)

    return _keep_pace(pace, step, counts, clock)


def _keep_pace(
    pace: Pace, step: Callable[[int], int], progress: Progress, clock: Clock
) -> Progress:
    """Calls `step` with the number of messages that are due, until the pace ends.

    Each message has its time on a fixed schedule, so that late wake-ups do not add up.
    """
    progress.total = pace.most
    start = clock()
    due_at, end = start + progress.done / pace.rate, start + (pace.seconds or math.inf)
    while not progress.cancelled and progress.done != progress.total:
        now = clock()
        due_at = max(due_at, now - _CATCH_UP_SECONDS)
        if now >= due_at:
            wanted = progress.total - progress.done if progress.total else STEP_MESSAGES
            done = step(min(int((now - due_at) * pace.rate) + 1, wanted, STEP_MESSAGES))
            progress.done += done
            due_at = due_at + done / pace.rate if done else clock()  # idle time earns no burst
        if now >= end or progress.done == progress.total:
            break
        progress.wait(max(0, min(max(due_at, now + _TICK_SECONDS), end) - clock()))
    return progress
