"""An open queue, as one user may use it."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, Unpack

from engine.api.arguments import NOT_A_BATCH
from engine.api.deadline import Deadline
from engine.api.node import Node
from engine.api.queue import Queue, Where
from engine.api.transaction import Transaction
from engine.api.watcher import WATCHED_BODY_BYTES, Watcher
from engine.model.activity import Held, Opener
from engine.model.address import check_name
from engine.model.message import Body, Message
from engine.model.queues import QueueInfo
from engine.model.rights import Right
from engine.query.fields import Field
from engine.service.guard.access_checker import AccessChecker
from engine.service.guard.account import REVIEW_SECONDS
from engine.service.guard.closed import closed
from engine.service.guard.permits import Permits
from engine.service.guard.watcher import GuardedWatcher

T = TypeVar("T")
_SEND, _PEEK, _RECEIVE, _MANAGE = Right.SEND, Right.PEEK, Right.RECEIVE, Right.MANAGE


@closed(
    "send",
    "receive",
    "request",
    "cursor",
    "consumer",
    "notify",
    "listen",
    "watch_contents",
    "load",
    "snapshot",
    "why_unsafe_to_load",
    "why_final",
    "unschedule",
    "front",
    "claim",
)
class GuardedQueue(Queue):
    """A queue that checks the user's rights at each use."""

    def __init__(self, node: Node, checker: AccessChecker, named: Queue, **opening: Any) -> None:
        """Wraps `named`. `opening` has the keywords of `Node.open`, for an alias's target."""
        self.node = node
        self.address = named.address
        self.permits = Permits(checker, named, opening)
        self._checker = checker
        self._named = named
        self._for = self.permits.handle

    def close(self) -> None:
        self.permits.close()

    def info(self) -> QueueInfo:
        self._checker.check()
        if not self._checker.may(None, self.address):
            self._for(None)
        return self._checker.shown(self._named.info())

    def depth(self) -> int:
        return self._for(None).depth()

    def configure(self, **settings: Any) -> QueueInfo:
        self._checker.require(_MANAGE, self.address)
        info = self._named.configure(**self._checker.with_checked_target(settings))
        self._checker.review()
        return self._checker.shown(info)

    def purge(self) -> int:
        self._checker.require(_RECEIVE, self.address)
        return self._named.purge()

    def delete(self) -> None:
        self._checker.require(_MANAGE, self.address)
        self._named.delete()

    def subscribe(self, name: str | None = None, *, selector: str | None = None) -> Queue:
        checker, topic = self._checker, self._for(_RECEIVE)
        if name is None:
            made = checker.make_temporary(lambda: topic.subscribe(selector=selector))
            return GuardedQueue(self.node, checker, made)
        address = f"{topic.address}\\{check_name(name)}"
        existing = checker.find(address)
        if existing is None or existing.settings.selector != selector:
            checker.require(_MANAGE, address)
        return GuardedQueue(self.node, checker, topic.subscribe(name, selector=selector))

    def send_many(
        self, messages: Iterable[Message | Body], *, transaction: Transaction | None = None
    ) -> list[str]:
        queue = self._for(_SEND)
        if not isinstance(messages, NOT_A_BATCH):  # which the queue refuses
            messages = self.permits.check_admin_queues(messages)
        return queue.send_many(messages, transaction=transaction)

    def receive_many(
        self,
        count: int,
        timeout: float | None = 0,
        *,
        transaction: Transaction | None = None,
        **where: Unpack[Where],
    ) -> list[Message]:
        if timeout == 0 or count == 0:
            return self._for(_RECEIVE).receive_many(
                count, timeout, transaction=transaction, **where
            )
        deadline = Deadline(timeout)
        while True:  # a little at a time, so that a right that is lost meanwhile ends the wait
            queue, seconds = self._for(_RECEIVE), min(deadline.remaining, REVIEW_SECONDS)
            taken = queue.receive_many(count, seconds, transaction=transaction, **where)
            if taken or not deadline.remaining:
                return taken

    def peek(
        self, timeout: float | None = 0, *, max_body: int | None = None, **where: Unpack[Where]
    ) -> Message | None:
        deadline = Deadline(timeout)
        while True:
            queue, seconds = self._for(_PEEK), min(deadline.remaining, REVIEW_SECONDS)
            found = queue.peek(seconds, max_body=max_body, **where)
            if found or not deadline.remaining:
                return found

    def browse(self, *arguments: Any, **options: Any) -> Iterator[Message]:
        queue = self._for(_PEEK)
        return self._while_permitted(queue, queue.browse(*arguments, **options))

    def keys(self, *arguments: Any, **options: Any) -> "Iterator[array[int]]":
        queue = self._for(_PEEK)
        return self._while_permitted(queue, queue.keys(*arguments, **options))

    def fetch(self, keys: Iterable[int], *, max_body: int | None = None) -> list[Message]:
        return self._for(_PEEK).fetch(keys, max_body=max_body)

    def header_values(self, keys: Sequence[int], name: str) -> list[Any]:
        return self._for(_PEEK).header_values(keys, name)

    def quick_values(self, keys: Sequence[int], fields: Sequence[Field]) -> list[list[Any]]:
        return self._for(_PEEK).quick_values(keys, fields)

    def watch(self, *, max_body: int | None = WATCHED_BODY_BYTES) -> Watcher:
        queue = self._for(_PEEK)
        return GuardedWatcher(self._checker, queue.watch(max_body=max_body), queue.address)

    def openers(self) -> list[Opener]:
        return self._for(_PEEK).openers()

    def held(self, limit: int = 1000) -> list[Held]:
        return self._for(_PEEK).held(limit)

    def _while_permitted(self, queue: Queue, items: Iterator[T]) -> Iterator[T]:
        account, generation = self._checker.account, -1
        for item in items:
            if generation != account.generation:
                generation = account.generation
                self._checker.permit(_PEEK, queue.address)
            yield item
