"""The interface of a node, which holds queues and topics."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, Unpack
from uuid import UUID

from engine.api import clients, lookup
from engine.api.actions import Actions
from engine.api.channels import Channels
from engine.api.firehose import Firehose
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.api.routing import Routing
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.actions import NodeSettingChanges, NodeSettings
from engine.model.activity import Finding, HistoryEntry, Vitals
from engine.model.capabilities import OWN_ENGINE, Capability
from engine.model.clients import Alarm, Client, Clients
from engine.model.errors import AccessDenied, InvalidMessage, QueueNotFound, Unsupported
from engine.model.message import Body, Headers, Message
from engine.model.queues import Access, NewQueueSettings, QueueInfo, QueueKind, Settings


class Node(Resource):
    """A connection to a node: a file of queues, a served node or a broker. `connect` opens one.

    It is safe to share between threads. Closing it releases all that it holds. What a kind of node
    cannot do raises `Unsupported`, which `capabilities` tells beforehand.
    """

    name: str
    guid: UUID
    location: str  # what `connect` takes to reach it again
    capabilities: frozenset[Capability] = OWN_ENGINE
    reasons: Mapping[Capability, str] = MappingProxyType({})  # its back end's, for `why_not`
    read_only = False  # while it is set, this connection refuses all that would change anything
    loads_by_itself = True  # if not, a broker's messages are read only by `Queue.load`
    spend_delivery = False  # whether a look may use up one of a broker's limited deliveries

    @property
    def host_in_use(self) -> str:
        """The host and port that it is using, if its URL names several. Otherwise it is empty."""
        return ""

    @property
    def is_backup(self) -> bool:
        """Whether it is a backup that has only been read so far. It never waits."""
        return False

    @abstractmethod
    def create_queue(self, address: str, **settings: Unpack[NewQueueSettings]) -> Queue:
        r"""Creates a queue, such as `orders` or `private$\orders`, and returns it open.

        The keywords are the fields of `QueueSettings`. Raises `QueueExists`, `InvalidAddress` or
        `InvalidSetting`.
        """

    @abstractmethod
    def create_topic(self, name: str, **settings: Unpack[Settings]) -> Queue:
        """Creates a topic, which copies each message to its subscriptions, and returns it open.

        Raises as `create_queue` does.
        """

    @abstractmethod
    def create_temporary_queue(self, **settings: Unpack[Settings]) -> Queue:
        """Creates a private queue that ends when it is closed, or with this connection.

        Anyone who knows its address may send to it.
        """

    @abstractmethod
    def create_temporary_topic(self, **settings: Unpack[Settings]) -> Queue:
        """Creates a topic that ends when it is closed, or with this connection."""

    @abstractmethod
    def open(
        self, address: str, *, access: Access | str | None = None, exclusive: bool = False
    ) -> Queue:
        """Opens a queue, topic or subscription. Raises `QueueNotFound`.

        `access` is "send", "peek", "receive" or "all". Without it all is allowed, and the queue
        counts as open once it sends or receives. `exclusive` keeps other receivers out, and a clash
        raises `SharingViolation`.
        """

    @abstractmethod
    def describe(self, addresses: Iterable[str] | None = None) -> list[QueueInfo]:
        """Describes those of `addresses` that exist, or else everything in the node.

        That is all its queues, topics and subscriptions, with their journals and dead letters.
        """

    @abstractmethod
    def transaction(self) -> Transaction:
        """Starts a transaction, to give to `send` and `receive` on this connection's queues.

        As a context manager, it commits at the end and rolls back on an exception.
        """

    @abstractmethod
    def release(self, holder: int) -> int:
        """Rolls back someone's transaction, and returns how many messages it had locked.

        `holder` comes from `Queue.held`. That transaction's commit then raises
        `TransactionAborted`.
        """

    @abstractmethod
    def history(self, message_id: str) -> list[HistoryEntry]:
        """What happened to a traced message, oldest first."""

    @abstractmethod
    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        """A watcher of all that happens in the node from now on. It consumes nothing."""

    @abstractmethod
    def ping(self, timeout: float = 2.0) -> float:
        """Makes one real round trip, and returns its seconds. Raises a `NodeError` on failure."""

    @property
    @abstractmethod
    def actions(self) -> Actions:
        """The log and the steps of administration, on which `engine.operations` is built."""

    @abstractmethod
    def settings(self) -> NodeSettings:
        """The node's own settings, such as how long its Trash keeps things."""

    @abstractmethod
    def configure(self, **settings: Unpack[NodeSettingChanges]) -> NodeSettings:
        """Changes the named settings of the node, and returns them all. Raises `InvalidSetting`."""

    @abstractmethod
    def vitals(self) -> dict[str, Vitals]:
        """The oldest arrival and the receivers, by address, of each queue that has either."""

    @abstractmethod
    def definitions(self, kind: str) -> dict[str, str]:
        """What a service keeps in the node, such as its triggers: JSON by name."""

    @abstractmethod
    def define(self, kind: str, name: str, definition: str | None, logged: bool = True) -> None:
        """Stores one of a service's definitions, or removes it if given None.

        Watchers see that as a change in the settings of `system$;journal`.
        """

    @abstractmethod
    def claim(self, job: str) -> bool:
        """Tries to become the one connection that does a job, such as running the triggers.

        Returns whether it now is. It stays so until `give_up`, or until the connection ends.
        """

    @abstractmethod
    def give_up(self, job: str) -> None:
        """Ends this connection's `claim`, so that another may take the job."""

    @abstractmethod
    def claimant(self, job: str) -> str | None:
        """Who has claimed the job, or None if no one has."""

    @abstractmethod
    def back_up(self, path: Path, progress: Progress | None = None, replace: bool = False) -> None:
        """Writes the node, as it is at one moment, to a file. Others go on using it meanwhile."""

    def clients(self, queue: str | None = None) -> Clients:
        """Who is connected, each with its subscriptions, or only who uses that queue.

        The result's `caveat` says what a broker has not told. Raises `QueueNotFound`.
        """
        return clients.listed(self, queue)

    def close_client(self, client: Client) -> bool:
        """Ends the connection of one of the `clients`, and returns False if it had ended already.

        What the client has not acknowledged goes back to its queues. It may connect again.
        """
        return clients.close(self, client)

    def alarms(self) -> list[Alarm]:
        """What a broker has run short of, so that it blocks publishers. Others have no alarms."""
        return []

    def check(self, progress: Progress | None = None) -> list[Finding]:
        """Reads the whole node, and gives the damage in it: nothing, if it is sound.

        A damaged message is set aside as a dead letter, and is named for as long as it lies there.
        """
        raise AccessDenied(Capability.HOSTING.value)

    @property
    def channels(self) -> Channels:
        """The steps of store-and-forward. Only the machine with the node's file has them."""
        raise AccessDenied(Capability.HOSTING.value)

    @property
    def routing(self) -> Routing:
        """RabbitMQ's virtual hosts, exchanges and bindings. Other nodes raise `Unsupported`."""
        raise Unsupported(self.why_not(Capability.ROUTING))

    @property
    def firehose(self) -> Firehose:
        """The switch of RabbitMQ's firehose. Other nodes raise `Unsupported`."""
        raise Unsupported(self.why_not(Capability.FIREHOSE))

    def watch_firehose(
        self, address: str | None = None, *, max_body: int | None = WATCHED_BODY_BYTES
    ) -> Watcher:
        """A watcher of a queue, an exchange or all, which has the firehose on until it is closed.

        Unlike a plain tap, it sees what is sent straight to a queue, and what is `Unrouted`.
        """
        raise Unsupported(self.why_not(Capability.FIREHOSE))

    def visit(self, user: str, who: str) -> "Node":
        """Opens another connection, for someone whom this one serves. It checks no rights."""
        raise AccessDenied(Capability.HOSTING.value)

    def why_not(self, capability: Capability) -> str:
        """Says, in words for users, why this node lacks a capability."""
        return self.reasons.get(capability, capability.value)

    def require(self, capability: Capability) -> None:
        """Raises `Unsupported`, with the reason, if this node lacks the capability."""
        if capability not in self.capabilities:
            raise Unsupported(self.why_not(capability))

    def check_writable(self) -> None:
        """Raises `AccessDenied` if this connection is read-only."""
        if self.read_only:
            raise AccessDenied(f"Node “{self.name}” is open as read-only.")

    def list_queues(self) -> list[QueueInfo]:
        """The public and private queues, or those of a broker."""
        kinds = (QueueKind.PUBLIC, QueueKind.PRIVATE, QueueKind.BROKER)
        return [info for info in self.describe() if info.kind in kinds]

    def list_topics(self) -> list[QueueInfo]:
        """The topics, without their subscriptions."""
        return [info for info in self.describe() if info.kind is QueueKind.TOPIC]

    def find_queues(self, **criteria: Any) -> list[QueueInfo]:
        """The queues that meet all the criteria.

        A criterion is `name`, `label`, `guid`, `type_guid`, `created_at` or `modified_at`, with a
        value or a relation: `find_queues(label="billing", created_at=(">", yesterday))`.
        """
        tests = lookup.criteria(criteria)
        return [info for info in self.list_queues() if all(test(info) for test in tests)]

    def exists(self, address: str) -> bool:
        """Whether a queue, topic or subscription has this address."""
        return bool(self.describe([address]))

    def delete_queue(self, address: str) -> None:
        """Deletes the queue at this address, as `Queue.delete` does. Raises `QueueNotFound`."""
        with self.open(address) as queue:
            queue.delete()

    def reply(
        self,
        request: Message,
        message: Message | Body = b"",
        *,
        transaction: Transaction | None = None,
        **headers: Unpack[Headers],
    ) -> str:
        """Sends a reply to the request's response queue, and returns the reply's id.

        Its correlation id is the request's id, unless one is given. Raises `InvalidMessage` if the
        request has no `reply_to`.
        """
        if not request.reply_to:
            raise InvalidMessage("The message names no response queue.")
        headers.setdefault("correlation_id", request.id)
        return self.open(request.reply_to).send(message, transaction=transaction, **headers)

    def related(
        self, message: Message, among: Iterable[str] | None = None
    ) -> Iterator[tuple[str, Message]]:
        """Finds a message's request, replies, acknowledgements and other copies.

        Each comes with its queue's address, and without its body. `among` limits the queues.
        """
        ids = set(filter(None, (message.id, message.correlation_id)))
        for info in self.describe(among):
            if not info.depth:
                continue
            with suppress(QueueNotFound), self.open(info.address) as queue:
                found = {
                    other.key: other
                    for wanted in ids
                    for others in (
                        queue.browse(id=wanted, max_body=0),
                        queue.browse(correlation_id=wanted, max_body=0),
                    )
                    for other in others
                    if (other.key, other.id) != (message.key, message.id)
                }
                yield from ((info.address, found[key]) for key in sorted(found))
