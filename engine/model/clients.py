"""Who uses a node: its clients, what each does with which queue, and what blocks them."""

from collections.abc import Iterator

from msgspec import Struct

from engine.model.queues import Access

NO_LIMIT = -1  # as a prefetch
_ALARMS = {
    "memory": "Publishers are blocked: the broker is low on memory",
    "disk": "Publishers are blocked: the broker is low on disk",
    "store": "Publishers of persistent messages are blocked: the broker's store is full",
    "temp": "Publishers of non-persistent messages are blocked: the temporary store is full",
}


class Subscription(Struct, frozen=True):
    """One client's use of a queue or topic. A count that the node does not tell is None."""

    queue: str
    access: Access = Access.RECEIVE
    prefetch: int | None = None
    unacknowledged: int | None = None
    shared_by: int = 1  # how many subscriptions `unacknowledged` is the total of
    selector: str | None = None
    notes: tuple[str, ...] = ()  # in words for users, such as "exclusive"

    @property
    def receives(self) -> bool:
        """Whether it takes messages, rather than only sending or looking."""
        return Access.RECEIVE in self.access


class Client(Struct, frozen=True):
    """A connection to a node, or a program that has the node's file open."""

    id: str
    name: str  # as the client gave it, so it proves nothing
    host: str = ""  # with the port
    user: str = ""
    protocol: str = ""
    encrypted: bool = False
    since: float | None = None
    unacknowledged: int | None = None  # in all the queues that were asked about
    blocked: bool = False  # the broker takes no messages from it now
    is_ours: bool = False  # it is QueueScope, here or elsewhere
    can_close: bool = True
    subscriptions: tuple[Subscription, ...] = ()

    @property
    def title(self) -> str:
        """Its name with its host, which tells it from others of that name."""
        return f"{self.name} at {self.host}" if self.host else self.name


class Clients(Struct, frozen=True):
    """The clients that a node has told of, to loop over. `caveat` says what the list lacks."""

    found: tuple[Client, ...] = ()
    caveat: str = ""

    def __iter__(self) -> Iterator[Client]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)


class Alarm(Struct, frozen=True):
    """A broker has run short of something, such as "memory" or "disk". As text, it says so."""

    resource: str
    where: str = ""  # the node of a cluster

    def __str__(self) -> str:
        words = _ALARMS.get(self.resource, f"The broker is short of {self.resource}")
        return f"{words} ({self.where})" if self.where else words
