"""A node's side of store-and-forward: what leaves for a neighbour, and what comes from one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated

from msgspec import Meta, Struct, field

from engine.model.limits import MAX_HEADER_BYTES

MOST_HOPS = 15
MAX_BATCH_MESSAGES = 1000  # in one batch
KNOWN_NODES = "node"  # the kind of definition whose folded names are the nodes that can be sent to


class ChannelMessage(Struct, array_like=True, gc=False):
    """A message as a channel carries it: its address, and its headers and body as stored."""

    to: Annotated[str, Meta(max_length=1000)]  # with the node's name in front
    headers: Annotated[bytes, Meta(max_length=2 * MAX_HEADER_BYTES)]  # they grow on the way
    body: bytes


_Messages = Annotated[list[ChannelMessage], Meta(max_length=MAX_BATCH_MESSAGES)]


class Batch(Struct):
    """Messages that cross a link together, and are stored exactly once."""

    number: int  # rises by one for each batch to that neighbour
    messages: _Messages = field(name="parcels")  # its name on the wire


class BatchNumbers(Struct, frozen=True):
    """The numbers of the last batches on one link, as one end knows them."""

    settled: int
    sent: int
    received: int

    def covers(self, other: "BatchNumbers") -> bool:
        """Whether this end still knows of all the batches that the other end remembers."""
        return self.sent >= other.received and self.received >= other.settled


class Channels(ABC):
    """The steps by which a node exchanges batches of messages with its neighbours.

    A neighbour is known by the id of the link to it. Each step is on disk when it returns.
    """

    @abstractmethod
    def take(self, neighbour: str, name: str, nodes: Sequence[str]) -> Batch | None:
        """The batch to send: the one in doubt, or a new one from the outgoing queues for `nodes`.

        Until `settle`, its messages are locked: they cannot be moved, purged or expire.
        """

    @abstractmethod
    def settle(self, neighbour: str, number: int) -> None:
        """Lets go of a batch that the neighbour has stored."""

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
        """Dead-letters what is in doubt on a link that is removed, since it may have arrived.

        From then on, nothing is taken or accepted under that id.
        """

    @abstractmethod
    def numbers(self, neighbour: str) -> BatchNumbers | None:
        """The link's batch numbers, or None once it has been abandoned."""

    @abstractmethod
    def doubt(self) -> None:
        """Keeps what the node held on opening from being sent on, once it has lost its numbers."""

    @abstractmethod
    def mark(self) -> int:
        """A place behind all that has arrived so far, for `has_left`."""

    @abstractmethod
    def has_left(self, node: str, mark: int) -> bool:
        """Whether nothing from before the mark is waiting, or in doubt, for that node."""
