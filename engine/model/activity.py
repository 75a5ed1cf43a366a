"""What a node reports of its use and health: openers, held messages, traces, checks and pings."""

from enum import StrEnum

from msgspec import Struct

from engine.model.message import Message
from engine.model.queues import Access


class Opener(Struct, frozen=True):
    """Someone who has a queue open."""

    who: str
    access: Access
    exclusive: bool
    since: float


class Vitals(Struct, frozen=True):
    """Whether a queue is being served: how old its backlog is, and how many receive from it."""

    oldest_at: float | None = None  # when the ready message that has waited longest arrived
    receivers: int = 0


class Snapshot(Struct, frozen=True):
    """When the list of a broker's queue was loaded, and how much of the queue it has."""

    at: float
    count: int
    depth: int  # how many the queue had
    is_cut: bool  # the broker gave fewer than were asked for and there
    is_marked: bool  # looking has marked them as redelivered
    doubt: str = ""  # why these may not be just the queue's messages


class HeldState(StrEnum):
    """Why a message cannot be received now."""

    LOCKED = "locked"  # received, but not yet committed or acknowledged
    STAGED = "staged"  # sent, but not yet committed
    DELAYED = "delayed"


class Schedule(Struct, frozen=True):
    """The job in a broker's scheduler that will send a delayed message."""

    job: str  # its id, for `Queue.unschedule`
    period: float = 0.0  # the seconds between repeats
    repeats: int = 0  # still to come, or -1 for no end
    cron: str = ""


class Held(Struct, frozen=True):
    """A message that belongs to a queue but cannot be received now."""

    queue: str
    state: HeldState
    message: Message  # without its body, unless it has a schedule
    since: float
    holder: int | None = None  # a transaction's id, for `Node.release`
    who: str | None = None
    due_at: float | None = None
    schedule: Schedule | None = None


class Step(StrEnum):
    """A kind of thing that can happen to a traced message."""

    SENT = "sent"
    STAGED = "staged"
    DELAYED = "delayed"
    ARRIVED = "arrived"
    LOCKED = "locked"
    ROLLED_BACK = "rolled back"
    MOVED = "moved"
    FORWARDED = "forwarded"
    REPORTED = "reported"
    EXPIRED = "expired"
    DEAD_LETTERED = "dead-lettered"
    DISCARDED = "discarded"
    RECEIVED = "received"


class HistoryEntry(Struct, frozen=True):
    """One thing that happened to a traced message."""

    at: float
    step: Step
    queue: str
    who: str
    why: str


class Finding(Struct, frozen=True):
    """Damage that a check of a node has found."""

    problem: str
    queue: str | None = None
    id: str | None = None  # of the message, if the damage is to one

    def __str__(self) -> str:
        return self.problem if self.id is None else f"{self.problem} It lies in “{self.queue}”."


class PingReport(Struct, frozen=True):
    """The results of a series of pings.

    `seconds` has one round-trip time for each ping, or None where it was lost.
    """

    seconds: tuple[float | None, ...] = ()

    def plus(self, seconds: float | None) -> "PingReport":
        """A report with one more ping."""
        return PingReport((*self.seconds, seconds))

    @property
    def answered(self) -> list[float]:
        """The times of the pings that were answered."""
        return [seconds for seconds in self.seconds if seconds is not None]

    @property
    def loss(self) -> float:
        """The share of the pings that were lost, from 0 to 1."""
        return self.seconds.count(None) / len(self.seconds) if self.seconds else 0.0

    @property
    def minimum(self) -> float | None:
        """The shortest time, or None if no ping was answered."""
        return min(self.answered, default=None)

    @property
    def mean(self) -> float | None:
        """The mean time, or None if no ping was answered."""
        return sum(self.answered) / len(self.answered) if self.answered else None

    @property
    def maximum(self) -> float | None:
        """The longest time, or None if no ping was answered."""
        return max(self.answered, default=None)
