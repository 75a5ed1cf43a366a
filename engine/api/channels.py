"""A node's side of store-and-forward: what leaves for a neighbour, and what comes from one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from msgspec import Struct

MOST_HOPS = 15
KNOWN_NODES = "node"  # the kind of definition whose folded names are the nodes that can be sent to


class Parcel(Struct, array_like=True, gc=False):
    to: str  # with the node's name in front
    headers: bytes
    body: bytes


class Batch(Struct):
    number: int  # rises by one for each batch to that neighbour
    parcels: list[Parcel]


class Channels(ABC):
    """A neighbour is known by its node's GUID. Each step is on disk when it returns."""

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
        """For a link that is removed: dead-letters what is in doubt, since it may have arrived."""
