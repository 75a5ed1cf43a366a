"""What a watcher sees. `queue` is always an address within the node."""

from enum import StrEnum

from msgspec import Struct

from engine.model.message import Message


class Departure(StrEnum):
    """Why messages are no longer ready in their queue."""

    RECEIVED = "received"
    LOCKED = "locked"  # taken in a transaction: it is received or returned later
    REMOVED = "removed"  # deleted, moved or edited by an administrator
    DIED = "died"  # expired, rejected or poison


class Change(StrEnum):
    """What has happened to a queue as a whole."""

    CREATED = "created"
    CONFIGURED = "configured"
    PURGED = "purged"
    REFILLED = "refilled"  # an undo has put back messages, too many to name
    DELETED = "deleted"
    USED = "used"  # opened or closed, or its staged or delayed messages changed


class Arrived(Struct, frozen=True, gc=False):
    """A message became ready, even if it has been taken since."""

    queue: str
    message: Message


class Unrouted(Arrived, frozen=True, gc=False):
    """A message came to a broker's exchange, which `queue` names, and no queue took it."""


class Departed(Struct, frozen=True):
    """Messages are no longer ready in their queue."""

    queue: str
    keys: list[int]
    cause: Departure


class Returned(Struct, frozen=True):
    """Locked or removed messages are back in their places."""

    queue: str
    keys: list[int]


class QueueChanged(Struct, frozen=True):
    """Something has happened to a queue as a whole."""

    queue: str
    change: Change


class Missed(Struct, frozen=True):
    """The watcher fell behind or was cut off. Arrivals, and maybe other events, are gone."""

    count: int  # of those arrivals, or 0 if it is not known


class BlindSpots(Struct, frozen=True):
    """What a watcher of a broker cannot see from now on, in a sentence each."""

    queue: str
    reasons: tuple[str, ...]


Event = Arrived | Departed | Returned | QueueChanged | Missed | BlindSpots
