"""All that differs between brokers. The rest of this package is written once, on top of it."""

from abc import abstractmethod
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from engine.api.firehose import Firehose
from engine.api.progress import Progress
from engine.api.resource import Resource
from engine.api.routing import Routing
from engine.failures.revival import Revival
from engine.model.activity import Held
from engine.model.capabilities import Capability
from engine.model.clients import Alarm, Client, Clients
from engine.model.errors import Unsupported
from engine.model.events import Missed
from engine.model.message import Message
from engine.model.queues import QueueKind


class RawMessage(Struct, frozen=True, array_like=True, gc=False):
    """A message in the broker's own terms. The fields are part of the undo store's file format.

    Two with the same head, body, routing key and exchange cannot be told apart.
    """

    head: bytes
    body: bytes
    deliveries: int = 0  # before this one, or 1 where the broker says only that there were some
    lacks: str = ""  # what the broker left out, as in `Message`
    returned: bool = False  # it bears the marks of a dead letter, but is back where it lived
    routing_key: bytes | None = None  # on RabbitMQ; with None, it goes by the name of its queue
    exchange: bytes | None = None  # on RabbitMQ, if it is known


Taken = tuple[int, RawMessage]  # with the tag by which its hold knows it


class QueueStats(Struct, frozen=True, gc=False):
    """What a broker says of a queue, topic or subscription. `name` is its address."""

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
    delayed: int = 0
    kind: QueueKind = QueueKind.BROKER
    parent: str | None = None


class MessageHold(Resource):
    """Keeps messages from other consumers. Closing it, or a break, puts them back in their places.

    It is used by one thread at a time, and takes no more messages than it is asked for.
    """

    @abstractmethod
    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        """Holds up to `count` messages from the front, waiting only for the first.

        With a time-out of 0, it still gets any that are there.
        """

    @abstractmethod
    def find(
        self, queue: str, raw_messages: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        """Holds these messages, and gives the tag of each, or None if it is not there.

        Equal ones match in their order. With a `depth`, they come from a look that deep, and no
        later arrival may pass for one. Without, this program published them, and they may lie
        anywhere.
        """

    @abstractmethod
    def commit(self, tags: Sequence[int], sends: Sequence[tuple[str, RawMessage]] = ()) -> None:
        """Removes them, and returns once the broker has. `sends` come only with TRANSACTIONS."""

    @abstractmethod
    def put_back(self, tags: Sequence[int]) -> None:
        """Returns these messages to their queues. The others stay held."""

    def check(self) -> None:
        """Raises if the broker is known to have taken back what was held."""

    @property
    def is_at_risk(self) -> bool:
        """Whether a break or a time-out could make the broker drop what is held."""
        return False

    @abstractmethod
    def reject(self, tags: Sequence[int]) -> None:
        """Has the broker dead-letter them. Refuses where it would drop them instead."""


class Copy(Struct, frozen=True, gc=False):
    """A tap's copy of a message that has arrived."""

    raw: RawMessage
    address: str = ""  # where it arrived, if that is not what was tapped, as under a wildcard
    is_routed: bool = True  # false if no queue took it


class Tap(Resource):
    """Copies of what arrives at one address from now on. It takes and changes nothing there.

    It is used by one thread at a time. What waits to be read is bounded in messages and bytes, and
    nothing of it stays on the broker once it is closed or its process is killed.
    """

    blind_spots: tuple[str, ...] = ()  # a sentence on each thing that it cannot see at present

    @abstractmethod
    def read(self, timeout: float) -> list[Copy | Missed]:
        """The next copies, with a `Missed` for each gap. It waits only for the first.

        After a break it connects again and gives `Missed(0)`. It raises only once it has ended.
        """


class Driver(Resource):
    """What one kind of broker must provide for `BrokerNode` to work with it.

    It is safe to share between threads, and after a break the next call connects again. It raises
    only `MessagingError`s, and nothing but `create` and `recreate` makes a queue.
    """

    capabilities: ClassVar[frozenset[Capability]]
    spend_delivery = False  # as in `Node`

    @abstractmethod
    def ping(self, timeout: float) -> None:
        """Makes one real round trip on the protocol that carries messages."""

    @abstractmethod
    def queues(self) -> list[QueueStats]:
        """All the queues. Their counts may be some seconds old."""

    @abstractmethod
    def queue(self, name: str) -> QueueStats | None:
        """One queue, with a current count of ready messages, or None if it does not exist."""

    @abstractmethod
    def create(self, name: str, settings: Mapping[str, Any]) -> None:
        """Makes a queue. Refuses a setting that the broker would not keep as it is meant."""

    @abstractmethod
    def definition(self, name: str) -> str:
        """All that `recreate` needs to make the queue again."""

    @abstractmethod
    def recreate(self, name: str, definition: str) -> None:
        """Makes a queue again from what `definition` gave."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Deletes a queue with its messages."""

    @abstractmethod
    def purge(self, name: str) -> int:
        """Empties a queue by the broker's own means, with no copy. Returns how many went."""

    @abstractmethod
    def look(self, name: str, limit: int | None) -> Generator[list[RawMessage], None, None]:
        """The messages in queue order, a page at a time. Once it ends or is closed, none is held.

        Raises `UnsafeLook` where `why_unsafe` has a reason, until the user has agreed.
        """

    @abstractmethod
    def hold(self, for_a_job: bool, in_order: bool = False) -> MessageHold:
        """A new, empty hold on messages.

        With `for_a_job`, what it puts back must not be dropped as a failed delivery. With
        `in_order`, that keeps its place for as long as that is safe, though it is counted.
        """

    @abstractmethod
    def publish(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        """Stores messages in that queue and no other, and returns once all are confirmed.

        It drops none to make room. Raises `PartlyStored` if the broker confirmed only some.
        """

    @abstractmethod
    def message(self, raw: RawMessage) -> Message:
        """Converts a raw message. It never raises, and a local node can store the result."""

    @abstractmethod
    def raw_message(self, message: Message) -> RawMessage:
        """Converts a message. Raises `InvalidMessage` for what the protocol cannot carry."""

    @abstractmethod
    def clients(self, queue: str | None) -> Clients:
        """All connections, or those that consume from that queue."""

    @abstractmethod
    def close_client(self, client: Client) -> bool:
        """Ends a connection, and says whether it was still there."""

    @abstractmethod
    def alarms(self) -> list[Alarm]:
        """What the broker has run short of."""

    def why_unsafe(self, name: str) -> str:
        """What a look costs, such as one of a limited number of deliveries, or "" if nothing."""
        return ""

    def restore_dropped(self) -> list[RawMessage]:
        """Publishes, from copies, what the broker dropped when a hold broke.

        Returns the messages that such breaks may have left twice, and that it has not yet given.
        """
        return []

    def may_linger(self, name: str, raw_messages: Sequence[RawMessage]) -> bool:
        """Whether these, if a break took them from a hold, may exist without being ready again."""
        return False

    def depth(self, name: str) -> int:
        """How many messages are ready now, by the quickest means. 0 if there is no such queue."""
        stats = self.queue(name)
        return stats.ready if stats else 0

    def why_not_taken(self, name: str) -> str:
        """Why the queue gives up no messages, as with a stream, or "" if it does."""
        return ""

    def doubt_about_look(self, name: str) -> str:
        """Why a look may not give just the queue's messages, or "" if it does."""
        return ""

    def create_topic(self, name: str, settings: Mapping[str, Any]) -> str:
        """Makes a topic, and returns its address. It needs the capability `TOPICS`.

        The methods on queues then take that address, and those of its subscriptions.
        """
        raise Unsupported(Capability.TOPICS.value)

    def subscribe(self, topic: str, name: str, selector: str | None) -> str:
        """Makes a durable subscription to the topic at that address, and returns its address."""
        raise Unsupported(Capability.TOPICS.value)

    def scheduled(self, name: str, limit: int) -> list[Held]:
        """What waits in the scheduler for a queue. It needs the capability `SCHEDULER`."""
        raise Unsupported(Capability.SCHEDULER.value)

    def unschedule(self, name: str, jobs: Collection[str] | None) -> int:
        """As `Queue.unschedule`."""
        raise Unsupported(Capability.SCHEDULER.value)

    def visible(self, stats: QueueStats) -> int:
        """How many messages a whole look at the queue would give."""
        return stats.ready

    def can_publish(self, raw: RawMessage) -> bool:
        """Whether a copy in the undo store is whole, so that it can be published again."""
        return not raw.lacks

    @abstractmethod
    def revived(self, raw: RawMessage, revival: Revival | None) -> RawMessage:
        """The message as a move publishes it: changed by the revival, and otherwise byte for byte.

        With no revival, a dead letter starts afresh and any other message stays as it is.
        """

    def edited_id(self, message: Message) -> str | None:
        """The id that an edit of this message keeps, or None if it is to get a new one."""
        return None

    def suffices(self, revival: Revival | None) -> bool:
        """Whether `relay` by itself makes all the changes of that revival."""
        return revival is None

    def relay(self, name: str, raw_messages: Iterable[RawMessage], to: str) -> list[bool] | None:
        """Uses the broker's own move, and says for each whether it went. None if it has none."""
        return None

    def tap(self, address: str) -> Tap:
        """A tap on whatever `Node.open` gives for that address. It needs the capability `TAPS`."""
        raise Unsupported(Capability.TAPS.value)

    def firehose_tap(self, address: str) -> Tap:
        """A tap that has the firehose on meanwhile. With "", it is on the whole virtual host."""
        raise Unsupported(Capability.FIREHOSE.value)

    @property
    def firehose(self) -> Firehose:
        """The firehose's switch. Raises `Unsupported` if the broker has none."""
        raise Unsupported(Capability.FIREHOSE.value)

    def publish_to_exchange(self, name: str, raw_messages: Sequence[RawMessage]) -> None:
        """Publishes each message by its routing key, and returns once all are confirmed.

        Raises `Unroutable` if no queue takes one, and otherwise as `publish` does.
        """
        raise Unsupported(Capability.ROUTING.value)

    @property
    def routing(self) -> Routing:
        """The broker's exchanges and bindings. Raises `Unsupported` if it has none."""
        raise Unsupported(Capability.ROUTING.value)
