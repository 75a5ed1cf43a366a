"""Who is using a queue, what they hold, and what has happened to a traced message."""

from enum import StrEnum

from msgspec import Struct

from engine.model.message import Message
from engine.model.queues import Access


class Opener(Struct, frozen=True):
    who: str
    access: Access
    exclusive: bool
    since: float


class Vitals(Struct, frozen=True):
    oldest_at: float | None = None  # when the ready message that has waited longest arrived
    receivers: int = 0


class Snapshot(Struct, frozen=True):
    """The list of a broker's queue, as it was once."""

    at: float
    count: int
    depth: int  # how many the queue had
    is_cut: bool  # the broker gave fewer than were asked for and there
    is_marked: bool  # looking has marked them as redelivered


class HeldState(StrEnum):
    LOCKED = "locked"  # received, but not yet committed or acknowledged
    STAGED = "staged"  # sent, but not yet committed
    DELAYED = "delayed"


class Held(Struct, frozen=True):
    """A message that belongs to a queue but cannot be received now."""

    queue: str
    state: HeldState
    message: Message  # without its body
    since: float
    holder: int | None = None  # a transaction's id, for `Node.release`
    who: str | None = None
    due_at: float | None = None


class Step(StrEnum):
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
