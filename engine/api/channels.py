"""A node's side of store-and-forward: what leaves for a neighbour, and what comes from one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from engine.model.limits import MAX_HEADER_BYTES

MOST_HOPS = 15
MAX_BATCH_MESSAGES = 1000  # in one batch
KNOWN_NODES = "node"  # the kind of definition whose folded names are the nodes that can be sent to


class ChannelMessage(Struct, array_like=True, gc=False):
    to: Annotated[str, Meta(max_length=1000)]  # with the node's name in front
    headers: Annotated[bytes, Meta(max_length=2 * MAX_HEADER_BYTES)]  # they grow on the way
    body: bytes


class Batch(Struct):
    number: int  # rises by one for each batch to that neighbour
    parcels: Annotated[list[ChannelMessage], Meta(max_length=MAX_BATCH_MESSAGES)]


class Numbers(Struct, frozen=True):
    """Of the last batches on one link, as one end knows them."""

    settled: int
    sent: int
    received: int

    def cover(self, other: "Numbers") -> bool:
        """False if the other end remembers batches that this one has forgotten."""
        return self.sent >= other.received and self.received >= other.settled


class Channels(ABC):
    """A neighbour is known by the id of the link to it. Each step is on disk when it returns."""

    @abstractmethod
    def take(self, neighbour: str, name: str, nodes: Sequence[str]) -> Batch | None:
        """The batch that is in doubt, or else a new one from the outgoing queues for `nodes`.

        Until `settle`, its messages are locked: they cannot be moved, purged or expire.
        """

    @abstractmethod
    def settle(self, neighbour: str, number: int) -> None:
        """The neighbour has stored that batch."""

    @abstractmethod
    def accept(self, neighbour: str, batch: Batch, may_send: Callable[[str], bool]) -> None:
        """Stores a batch together with its number, unless that was done before.

        `may_send` is asked about each queue of this node, and each address elsewhere, that a
        message would go to. What cannot be delivered is dead-lettered and nacked.
        """

    @abstractmethod
    def in_doubt(self, neighbour: str) -> dict[str, int]:
        """How many messages of the unsettled batch are for each node, by folded name."""

    @abstractmethod
    def abandon(self, neighbour: str) -> int:
        """For a link that is removed: dead-letters what is in doubt, since it may have arrived.

        From then on, nothing is taken or accepted under that id.
        """

    @abstractmethod
    def numbers(self, neighbour: str) -> Numbers | None:
        """None once it has been abandoned."""

    @abstractmethod
    def doubt(self) -> None:
        """For a node that has lost its numbers: what it held on opening is never sent on."""

    @abstractmethod
    def mark(self) -> int:
        """A place behind all that has arrived so far."""

    @abstractmethod
    def has_left(self, node: str, mark: int) -> bool:
        """Whether nothing from before the mark is waiting, or in doubt, for that node."""
