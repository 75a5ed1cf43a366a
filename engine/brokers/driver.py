"""All that differs between brokers. The rest of this package is written once, on top of it."""

from abc import abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from engine.api.progress import Progress
from engine.api.resource import Resource
from engine.api.routing import Routing
from engine.model.capabilities import Capability
from engine.model.errors import Unsupported
from engine.model.message import Message


class RawMessage(Struct, frozen=True, array_like=True, gc=False):
    """A message in the broker's own terms. The fields are part of the undo store's file format.

    Two with the same head, body and routing key cannot be told apart. A look changes none.
    """

    head: bytes
    body: bytes
    deliveries: int = 0  # before this one, or 1 where the broker says only that there were some
    lacks: str = ""  # as in `Message`
    returned: bool = False  # it bears the marks of a dead letter, but is back where it lived
    routing_key: bytes | None = None  # on RabbitMQ; with None, it goes by the name of its queue


Taken = tuple[int, RawMessage]  # with the tag by which its hold knows it


class QueueStats(Struct, frozen=True, gc=False):
    """What a broker says of a queue."""

    name: str
    ready: int = 0
    unacknowledged: int = 0
    size: int = 0
    consumers: int = 0
    arrived: int = 0  # running totals
    departed: int = 0
    settings: dict[str, Any] | None = None  # those of `QueueSettings` that truly apply
    traits: tuple[tuple[str, str], ...] = ()
    unknown: tuple[str, ...] = ()  # as in `QueueInfo`, and by its names


class MessageHold(Resource):
    """Keeps messages from other consumers. Closing it, or a break, puts them back in their places.

    It is used by one thread at a time, and takes no more messages than it is asked for.
    """

    @abstractmethod
    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        """From the front, waiting only for the first. With no time-out it still gets any there."""

    @abstractmethod
    def find(
        self, queue: str, raw_messages: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        """The tag of each, or None if it is not there. Equal ones match in their order.

        With a `depth`, they come from a look that deep, and no later arrival may pass for one.
        Without, this program published them, and they may lie anywhere.
        """

    @abstractmethod
    def commit(self, tags: Sequence[int], sends: Sequence[tuple[str, RawMessage]] = ()) -> None:
        """Removes them, and returns once the broker has. `sends` come only with TRANSACTIONS."""

    @abstractmethod
    def put_back(self, tags: Sequence[int]) -> None:
        """The others stay held."""

    def check(self) -> None:
        """Raises if the broker is known to have taken back what was held."""

    @property
    def is_at_risk(self) -> bool:
        """Whether a break or a time-out could make the broker drop what is held."""
        return False

    @abstractmethod
    def reject(self, tags: Sequence[int]) -> None:
        """Has the broker dead-letter them. Refuses where it would drop them instead."""


class Driver(Resource):
    """Safe to share between threads. After a break, the next call connects again.

    It raises only `MessagingError`s, and nothing but `create` and `recreate` makes a queue.
    """

    capabilities: ClassVar[frozenset[Capability]]

    @abstractmethod
    def ping(self, timeout: float) -> None:
        """One real round trip on the protocol that carries messages."""

    @abstractmethod
    def queues(self) -> list[QueueStats]:
        """The counts may be some seconds old."""

    @abstractmethod
    def queue(self, name: str) -> QueueStats | None:
        """With a count of ready messages that is current."""

    @abstractmethod
    def create(self, name: str, settings: Mapping[str, Any]) -> None:
        """Refuses a setting that the broker would not keep as QueueScope means it."""

    @abstractmethod
    def definition(self, name: str) -> str:
        """All that `recreate` needs to make the queue again."""

    @abstractmethod
    def recreate(self, name: str, definition: str) -> None: ...

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def purge(self, name: str) -> int:
        """The broker's own, which leaves no copy."""

    @abstractmethod
    def look(self, name: str, limit: int | None) -> Generator[list[RawMessage], None, None]:
        """The messages in queue order, a page at a time. Once it ends or is closed, none is held.

        Raises `UnsafeLook` where `why_unsafe` has a reason.
        """

    @abstractmethod
    def hold(self, for_a_job: bool, in_order: bool = False) -> MessageHold:
        """What an administrator's job puts back must not be dropped as a failed delivery.

        With `in_order`, it keeps its place for as long as that is safe, though it is counted.
        """

    @abstractmethod
    def publish(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        """To that queue and no other. Returns once all are confirmed, and drops none to make room.

        Raises `PartlyStored` if the broker confirmed only some.
        """

    @abstractmethod
    def message(self, raw: RawMessage) -> Message:
        """Never raises, and the result can be stored on a local node."""

    @abstractmethod
    def raw_message(self, message: Message) -> RawMessage:
        """Raises `InvalidMessage` for what the protocol cannot carry."""

    def why_unsafe(self, name: str) -> str:
        """Empty unless a look could make the broker drop messages."""
        return ""

    def why_not_taken(self, name: str) -> str:
        """Empty unless the queue gives up no messages, as with a stream."""
        return ""

    def visible(self, stats: QueueStats) -> int:
        """How many messages a whole look at the queue would give."""
        return stats.ready

    def can_publish(self, raw: RawMessage) -> bool:
        """Of one that was read."""
        return not raw.lacks

    def why_altered(self, raw: RawMessage) -> str:
        """Empty unless the broker's other clients would find it changed if it were published."""
        return ""

    def revived(self, raw: RawMessage) -> RawMessage:
        """As it is to be published by a move: a dead letter starts afresh, and any other stays."""
        return raw

    def edited_id(self, message: Message) -> str | None:
        """The id that an edit of this message keeps, or None if it is to get a new one."""
        return None

    def check_sendable(self, message: Message) -> None:
        """Before it loses its id: raises `InvalidMessage` if sending it anew would alter it."""

    def died_at(self, message: Message) -> float | None:
        """When a dead letter became one, if the broker has recorded that."""
        return None

    def relay(self, name: str, raw_messages: Iterable[RawMessage], to: str) -> list[bool] | None:
        """The broker's own move, if it has one. Says for each whether it went."""
        return None

    @property
    def routing(self) -> Routing:
        raise Unsupported(Capability.ROUTING.value)
