"""A queue manager."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, Unpack
from uuid import UUID

from engine.api import lookup
from engine.api.actions import Actions
from engine.api.channels import Channels
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.api.routing import Routing
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.actions import NodeSettingChanges, NodeSettings
from engine.model.activity import Finding, HistoryEntry, Vitals
from engine.model.capabilities import OWN_ENGINE, Capability
from engine.model.errors import AccessDenied, InvalidMessage, QueueNotFound, Unsupported
from engine.model.message import Body, Headers, Message
from engine.model.queues import Access, NewQueueSettings, QueueInfo, QueueKind, Settings


class Node(Resource):
    """Safe to share between threads. Closing it releases all that it holds."""

    name: str
    guid: UUID
    location: str  # what `connect` takes to reach it again
    capabilities: frozenset[Capability] = OWN_ENGINE
    reasons: Mapping[Capability, str] = MappingProxyType({})  # its back end's, for `why_not`
    read_only = False  # while it is set, this connection refuses all that would change anything
    loads_by_itself = True  # if not, a broker's messages are read only by `Queue.load`

    @abstractmethod
    def create_queue(self, address: str, **settings: Unpack[NewQueueSettings]) -> Queue:
        r"""Makes `orders` or `private$\orders`. The keywords are `QueueSettings`'s fields."""

    @abstractmethod
    def create_topic(self, name: str, **settings: Unpack[Settings]) -> Queue: ...

    @abstractmethod
    def create_temporary_queue(self, **settings: Unpack[Settings]) -> Queue:
        """A private queue that anyone may send to. It ends when closed, or with this connection."""

    @abstractmethod
    def create_temporary_topic(self, **settings: Unpack[Settings]) -> Queue: ...

    @abstractmethod
    def open(
        self, address: str, *, access: Access | str | None = None, exclusive: bool = False
    ) -> Queue:
        """Without `access`, all is allowed, and it counts as open once it sends or receives."""

    @abstractmethod
    def describe(self, addresses: Iterable[str] | None = None) -> list[QueueInfo]:
        """Those of `addresses` that exist; or all queues, topics, subscriptions and parts."""

    @abstractmethod
    def transaction(self) -> Transaction: ...

    @abstractmethod
    def release(self, holder: int) -> int:
        """Rolls back someone's transaction, whose commit then fails. Counts what it had locked."""

    @abstractmethod
    def history(self, message_id: str) -> list[HistoryEntry]:
        """What happened to a traced message, oldest first."""

    @abstractmethod
    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher: ...

    @abstractmethod
    def ping(self, timeout: float = 2.0) -> float:
        """The seconds that one real round trip took. A `NodeError` gives the cause of a failure."""

    @property
    @abstractmethod
    def actions(self) -> Actions: ...

    @abstractmethod
    def settings(self) -> NodeSettings: ...

    @abstractmethod
    def configure(self, **settings: Unpack[NodeSettingChanges]) -> NodeSettings: ...

    @abstractmethod
    def vitals(self) -> dict[str, Vitals]:
        """By address, for the queues that have a ready message or a receiver."""

    @abstractmethod
    def definitions(self, kind: str) -> dict[str, str]:
        """What a service keeps in the node, such as its triggers: JSON by name."""

    @abstractmethod
    def define(self, kind: str, name: str, definition: str | None, logged: bool = True) -> None:
        """Watchers see it as a change in the settings of `system$;journal`. None removes it."""

    @abstractmethod
    def claim(self, duty: str) -> bool:
        """Whether this connection is now the one with that duty. It has it until it ends."""

    @abstractmethod
    def give_up(self, duty: str) -> None: ...

    @abstractmethod
    def claimant(self, duty: str) -> str | None:
        """Who has the duty."""

    @abstractmethod
    def back_up(self, path: Path, progress: Progress | None = None, replace: bool = False) -> None:
        """Writes the node, as it is at one moment, to a file. Others go on using it meanwhile."""

    def check(self, progress: Progress | None = None) -> list[Finding]:
        """Reads the whole node, and gives the damage in it: nothing, if it is sound.

        A damaged message is set aside as a dead letter, and is named for as long as it lies there.
        """
        raise AccessDenied(Capability.HOSTING.value)

    @property
    def channels(self) -> Channels:
        raise AccessDenied(Capability.HOSTING.value)

    @property
    def routing(self) -> Routing:
        raise Unsupported(self.why_not(Capability.ROUTING))

    def visit(self, user: str, who: str) -> "Node":
        """Another connection, for someone whom this one serves. It checks no rights."""
        raise AccessDenied(Capability.HOSTING.value)

    def why_not(self, capability: Capability) -> str:
        """Says, in words for users, why this node lacks a capability."""
        return self.reasons.get(capability, capability.value)

    def require(self, capability: Capability) -> None:
        if capability not in self.capabilities:
            raise Unsupported(self.why_not(capability))

    def check_writable(self) -> None:
        if self.read_only:
            raise AccessDenied(f"Node “{self.name}” is open as read-only.")

    def list_queues(self) -> list[QueueInfo]:
        """The public and private queues, or those of a broker."""
        kinds = (QueueKind.PUBLIC, QueueKind.PRIVATE, QueueKind.BROKER)
        return [info for info in self.describe() if info.kind in kinds]

    def list_topics(self) -> list[QueueInfo]:
        return [info for info in self.describe() if info.kind is QueueKind.TOPIC]

    def find_queues(self, **criteria: Any) -> list[QueueInfo]:
        """For example `find_queues(label="billing", created_at=(">", yesterday))`."""
        tests = lookup.criteria(criteria)
        return [info for info in self.list_queues() if all(test(info) for test in tests)]

    def exists(self, address: str) -> bool:
        return bool(self.describe([address]))

    def delete_queue(self, address: str) -> None:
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
        """Sends to the request's response queue, with the request's id as correlation id."""
        if not request.reply_to:
            raise InvalidMessage("The message names no response queue.")
        headers.setdefault("correlation_id", request.id)
        return self.open(request.reply_to).send(message, transaction=transaction, **headers)

    def related(
        self, message: Message, among: Iterable[str] | None = None
    ) -> Iterator[tuple[str, Message]]:
        """Its request, replies, acknowledgements and other copies, with their queues."""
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
