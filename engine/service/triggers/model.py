"""What a trigger is, and what it reports."""

import time
from dataclasses import dataclass, field
from enum import StrEnum

from engine.model.address import parse_address
from engine.model.errors import InvalidSetting
from engine.query.selectors import compile_selector
from engine.service.definitions.kinds import Definition, Kind
from engine.service.definitions.supervisor import Runnable

MAX_DEPTH = 1_000_000
MAX_AT_ONCE = 32
MAX_TIMEOUT_SECONDS = 7 * 86_400


class When(StrEnum):
    """When a trigger fires: at every arrival, at the first, or at a certain depth."""

    EVERY = "every"
    FIRST = "first"
    DEPTH = "depth"


class Notify(Definition, frozen=True, tag_field="do", tag="notify"):
    """The action that tells the user."""


class Forward(Definition, frozen=True, tag_field="do", tag="forward"):
    """The action that moves or copies the message to another queue."""

    to: str
    copy: bool = False

    def __post_init__(self) -> None:
        parse_address(self.to)


class Run(Definition, frozen=True, tag_field="do", tag="run"):
    """The action that runs a program with the message."""

    command: tuple[str, ...]  # the program and its arguments
    receive: bool = False  # the message leaves its queue if the program exits with 0
    timeout: float = 60.0
    at_once: int = 1

    def __post_init__(self) -> None:
        if not (self.command and self.command[0]):
            raise InvalidSetting("Name the program to run.")
        # Whoever approves it must be able to see all of it.
        if not all(word.strip() and word.isprintable() for word in self.command):
            raise InvalidSetting("An argument cannot be blank, or hold invisible characters.")
        if not 0 < self.timeout <= MAX_TIMEOUT_SECONDS:
            raise InvalidSetting("The time limit must be above 0, and at most 7 days.")
        if not 1 <= self.at_once <= MAX_AT_ONCE:
            raise InvalidSetting(f"From 1 to {MAX_AT_ONCE} programs can run at once.")


class Trigger(Runnable, frozen=True):
    """A queue to watch, a condition, and what to do when that is met."""

    queue: str
    action: Notify | Forward | Run
    when: When = When.EVERY
    depth: int = 1  # for When.DEPTH
    selector: str | None = None

    def __post_init__(self) -> None:
        parse_address(self.queue)
        compile_selector(self.selector)
        if not 1 <= self.depth <= MAX_DEPTH:
            raise InvalidSetting(f"The depth must be from 1 to {MAX_DEPTH:,}.")

    @property
    def threshold(self) -> int:
        """How many matching messages must be waiting for it to fire."""
        return self.depth if self.when is When.DEPTH else 1

    @property
    def takes(self) -> bool:
        """Whether it takes messages out of the queue, rather than only seeing them arrive."""
        match self.action:
            case Forward(copy=copy):
                return not copy
            case Run(receive=receive):
                return receive
        return False


TRIGGERS = Kind("trigger", Trigger)


class Outcome(StrEnum):
    """How a firing went."""

    DONE = "done"
    NOTICE = "notice"  # the user is to be told
    FAILED = "failed"


@dataclass(frozen=True)
class Firing:
    """One report of a trigger: what it did, or why it failed."""

    trigger: str
    outcome: Outcome
    text: str
    at: float = field(default_factory=time.time)
