"""An open queue, topic or subscription."""

from __future__ import annotations

from abc import abstractmethod
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from msgspec.structs import asdict

from engine.api.consumer import AckMode, Consumer
from engine.api.cursor import Cursor
from engine.api.deadline import check_timeout
from engine.api.listeners import Listener, Notification
from engine.api.progress import Progress
from engine.api.replies import reply_selector
from engine.api.resource import Resource
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.activity import Held, Opener, Snapshot
from engine.model.capabilities import Capability
from engine.model.errors import InvalidMessage, Unsupported
from engine.model.message import Body, Headers, Message
from engine.model.queues import QueueInfo, Settings
from engine.query.fields import Field, Origin

if TYPE_CHECKING:
    from engine.api.node import Node


class Where(TypedDict, total=False):
    """Which messages a read is about. A message must meet all that are given and not None."""

    selector: str | None
    id: str | None
    correlation_id: str | None
    key: int | None
    after: int | None  # a key: only messages behind it


class Queue(Resource):
    """An open queue, topic or subscription. `Node.open` and `Node.create_queue` give one.

    It is safe to share between threads. A time-out is in seconds: 0 does not wait, and None waits
    for ever. Reads that take `max_body` leave out longer bodies, and mark the message
    `headers_only`.
    """

    node: Node
    address: str

    @abstractmethod
    def info(self) -> QueueInfo:
        """Its settings and counts at this moment. Raises `QueueNotFound` once it is deleted."""

    @abstractmethod
    def configure(self, **settings: Unpack[Settings]) -> QueueInfo:
        """Changes the named settings, and returns the new `info`. Raises `InvalidSetting`.

        Lowering a quota spares the stored messages.
        """

    @abstractmethod
    def purge(self) -> int:
        """Puts the ready and the delayed messages in the Trash, and says how many."""

    @abstractmethod
    def delete(self) -> None:
        """Deletes the queue with its parts, or a topic with its subscriptions."""

    @abstractmethod
    def send_many(
        self, messages: Iterable[Message | Body], *, transaction: Transaction | None = None
    ) -> list[str]:
        """Sends messages or bodies, all or none, and returns their ids.

        Raises as `send` does. A broker that confirms only some of them raises `PartlyStored`.
        """

    @abstractmethod
    def receive_many(
        self,
        count: int,
        timeout: float | None = 0,
        *,
        transaction: Transaction | None = None,
        **where: Unpack[Where],
    ) -> list[Message]:
        """Takes up to `count` messages, as `receive` takes one. It waits only for the first."""

    @abstractmethod
    def peek(
        self, timeout: float | None = 0, *, max_body: int | None = None, **where: Unpack[Where]
    ) -> Message | None:
        """The first matching message, left in the queue, or None if none comes in `timeout`."""

    @abstractmethod
    def browse(
        self,
        selector: str | None = None,
        offset: int = 0,
        limit: int | None = None,
        *,
        max_body: int | None = None,
        id: str | None = None,
        correlation_id: str | None = None,
        after: int | None = None,
    ) -> Iterator[Message]:
        """The ready messages in queue order, read a page at a time. Changes nothing."""

    @abstractmethod
    def keys(
        self,
        selector: str | None = None,
        *,
        words: Sequence[str] = (),
        since: float | None = None,
        until: float | None = None,
    ) -> Iterator[array[int]]:
        """The keys of the ready messages in queue order, in pages, some of which may be empty.

        A message must contain all the `words`, and have arrived from `since` to before `until`.
        """

    @abstractmethod
    def fetch(self, keys: Iterable[int], *, max_body: int | None = None) -> list[Message]:
        """The messages with these keys, even for a minute after they left. Skips the rest."""

    @abstractmethod
    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        """A watcher of what happens in this queue from now on. It consumes nothing.

        On a broker this opens a tap, by which the broker sends a copy of each arrival.
        """

    def watch_contents(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        """Like `watch`, but it opens no tap, so a broker tells only that the queue has changed."""
        return self.watch(max_body=max_body)

    @abstractmethod
    def openers(self) -> list[Opener]:
        """Who has the queue open."""

    @abstractmethod
    def held(self, limit: int = 1000) -> list[Held]:
        """The locked, staged and delayed messages, up to `limit` of each."""

    @abstractmethod
    def subscribe(self, name: str | None = None, *, selector: str | None = None) -> Queue:
        """Subscribes to this topic, and returns the subscription, to receive from.

        With a name it is durable; without, it ends when it is closed.
        """

    def send(
        self,
        message: Message | Body = b"",
        *,
        transaction: Transaction | None = None,
        **headers: Unpack[Headers],
    ) -> str:
        """Sends a `Message`, or a body with `Message`'s keywords, and returns its id.

        In a transaction, it arrives at the commit. Raises `InvalidMessage`, `QueueFull`,
        `QueuePaused` or `AccessDenied`, and then nothing was stored.
        """
        return self.send_many((as_message(message, headers),), transaction=transaction)[0]

    def receive(
        self,
        timeout: float | None = 0,
        *,
        transaction: Transaction | None = None,
        **where: Unpack[Where],
    ) -> Message | None:
        """Takes the first matching message, or returns None if none comes within `timeout`.

        Without a transaction, the message is gone once this returns. In one, it stays locked until
        the commit, and a rollback puts it back in its place. Raises `QueuePaused`, `AccessDenied`
        or `InvalidSelector`.
        """
        messages = self.receive_many(1, timeout, transaction=transaction, **where)
        return messages[0] if messages else None

    def header_values(self, keys: Sequence[int], name: str) -> list[Any]:
        """One header of each key's message, or None where `fetch` would skip the message."""
        found = {message.key: getattr(message, name) for message in self.fetch(keys, max_body=0)}
        return list(map(found.get, keys))

    def quick_values(self, keys: Sequence[int], fields: Sequence[Field]) -> list[list[Any]]:
        """For each field, its value in each key's message, or `...` where only `fetch` can tell."""
        names = [field.name for field in fields if field.origin is Origin.PROPERTY]
        if len(names) + sum(field.is_stored for field in fields) < len(fields):
            return [[...] * len(keys) for _ in fields]
        held = self.header_values(keys, "properties") if names else []
        return [
            self.header_values(keys, field.name)
            if field.is_stored
            else [each.get(field.name) if each else None for each in held]
            for field in fields
        ]

    def load(self, limit: int | None = None, progress: Progress | None = None) -> Snapshot:
        """Reads a broker's first messages anew, for `keys` and `fetch`. It holds none of them."""
        raise Unsupported("The list of this queue is always current.")

    def snapshot(self) -> Snapshot | None:
        """What this connection last loaded of a broker's queue."""
        return None

    def why_unsafe_to_load(self) -> str:
        """Why a look could make a broker drop messages. Empty if it could not."""
        return ""

    def why_final(self, keys: Sequence[int] | None = None) -> str:
        """Why deleting these messages, or purging, could not be undone. Empty if it could."""
        return ""

    def unschedule(self, jobs: Collection[str] | None = None) -> int:
        """Deletes messages that wait in a broker's scheduler for this queue, and says how many.

        `jobs` come from the schedules that `held` gives, and None is all. It cannot be undone.
        """
        raise Unsupported(self.node.why_not(Capability.SCHEDULER))

    def front(self) -> Sequence[int] | None:
        """Keys for whichever messages come next, where it would do harm to read the real ones.

        There are as many as there are messages now, and they serve only inside `claim`.
        """
        return None

    def claim(self, keys: Sequence[int], progress: Progress) -> AbstractContextManager[object]:
        """A context for the steps of a job, so that a broker is searched only once for them."""
        return nullcontext()

    def depth(self) -> int:
        """How many messages are ready to be received."""
        return self.info().depth

    def request(
        self,
        message: Message | Body = b"",
        *,
        timeout: float | None = 30,
        **headers: Unpack[Headers],
    ) -> Message | None:
        """Sends a request, and returns its reply, or None if none comes within `timeout`.

        It waits on a temporary queue, to which the receiver answers with `Node.reply`.
        """
        check_timeout(timeout)
        with self.node.create_temporary_queue() as replies:
            headers["reply_to"] = replies.address
            asked = as_message(message, headers)
            selector = reply_selector(self.send(asked), asked.correlation_id)
            return replies.receive(timeout, selector=selector)

    def cursor(self, selector: str | None = None) -> Cursor:
        """A cursor that steps through the messages that match the selector."""
        return Cursor(self, selector)

    def consumer(self, mode: AckMode | str = AckMode.AUTO, selector: str | None = None) -> Consumer:
        """A consumer in one of JMS's acknowledgement modes: "auto", "client" or "dups_ok"."""
        return Consumer(self, mode, selector)

    def notify(
        self, callback: Callable[[Message], object], selector: str | None = None
    ) -> Notification:
        """Calls back once, on another thread, when there is a message. Reserves nothing."""
        return Notification(self, callback, selector)

    def listen(
        self,
        callback: Callable[[Message], object],
        selector: str | None = None,
        *,
        retry_delay: float = 1.0,
    ) -> Listener:
        """Hands each message to `callback` on another thread. If that raises, it is put back."""
        return Listener(self, callback, selector, retry_delay)


def as_message(message: Message | Body, headers: Mapping[str, Any]) -> Message:
    """The message that `send`'s arguments stand for. Refuses a header that does not exist."""
    try:
        if not isinstance(message, Message):
            return Message(message, **headers)
        return Message(**asdict(message) | dict(headers)) if headers else message
    except TypeError:
        unknown = min(headers.keys() - set(Message.__struct_fields__), default="body")
        raise InvalidMessage(f"A message has no header “{unknown}”.") from None
