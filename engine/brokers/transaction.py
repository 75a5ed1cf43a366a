"""Messages that a broker has delivered and that are not acknowledged yet, and staged sends."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from engine.api.arguments import count_of
from engine.api.transaction import Transaction
from engine.brokers.driver import MessageHold, RawMessage
from engine.model.activity import Held, HeldState
from engine.model.errors import ConnectionLost, MessageNotFound
from engine.model.message import Message

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class _Delivery(NamedTuple):
    tag: int
    held: Held


class BrokerTransaction(Transaction):
    """A `Transaction` that holds what it receives unacknowledged until the commit."""

    def __init__(self, node: BrokerNode, for_a_bridge: bool = False) -> None:
        """With `for_a_bridge`, what is put back has not failed, and must not be dropped."""
        self.node = node
        self._for_a_bridge = for_a_bridge
        self.until_the_end = ExitStack()
        self._hold: MessageHold | None = None
        self._received: dict[int, _Delivery] = {}
        self._rejected: set[int] = set()
        self._staged: list[tuple[RawMessage, Held]] = []
        self._lock = threading.RLock()

    def receive(
        self, queue: str, take: Callable[[MessageHold], list[tuple[int, Message]]]
    ) -> list[Message]:
        """Has `take` get messages, with their tags, through this transaction's hold."""
        with self._lock, ExitStack() as failure:
            failure.push(self._end_on_a_break)
            taken = take(self._opened_hold())
            for tag, message in taken:
                held = self._held(queue, HeldState.LOCKED, message)
                self._received[message.key] = _Delivery(tag, held)
            return [message for _, message in taken]

    def stage(
        self, queue: str, messages: Sequence[Message], raw_messages: Sequence[RawMessage]
    ) -> None:
        """Keeps messages for the commit to publish."""
        with self._lock:
            for message, raw in zip(messages, raw_messages, strict=True):
                self._staged.append((raw, self._held(queue, HeldState.STAGED, message)))

    def commit(self, only: Iterable[Message] | None = None) -> None:
        with self._lock, ExitStack() as ending:
            keys = self._keys(only)
            ending.push(self._end_on_a_break if only is not None else lambda *_: self._end())
            staged = self._staged if only is None else []
            rejected = [self._received[key].tag for key in keys if key in self._rejected]
            accepted = [self._received[key].tag for key in keys if key not in self._rejected]
            if rejected:
                self._opened_hold().reject(rejected)
            if accepted or staged:
                self._opened_hold().commit(accepted, [(held.queue, each) for each, held in staged])
            for queue in {held.queue for _, held in staged}:
                self.node.report(queue)
            for key in keys:
                self.node.report_gone(self._received.pop(key).held.queue, [key], removed=False)

    def rollback(self, only: Iterable[Message] | None = None) -> None:
        with self._lock:
            if only is None:
                self._end()
            elif keys := self._keys(only):
                self._rejected.difference_update(keys)
                self._opened_hold().put_back([self._received.pop(key).tag for key in keys])

    def reject(self, message: Message, reason: str | None = None) -> None:
        """Has the commit dead-letter the message. The broker records its own reason."""
        with self._lock:
            self._rejected.update(self._keys([message]))

    def held(self, limit: int = 1000) -> list[Held]:
        limit = count_of(limit, "The limit")
        with self._lock, ExitStack() as failure:
            failure.push(self._end_on_a_break)
            if self._hold:
                self._hold.check()
            locked = [each.held for each in self._received.values()]
            return locked[:limit] + [held for _, held in self._staged[:limit]]

    @property
    def is_at_risk(self) -> bool:
        """Whether a break or a time-out could make the broker drop what a bridge holds."""
        return self._hold is not None and self._hold.is_at_risk

    def _keys(self, only: Iterable[Message] | None) -> list[int]:
        keys = list(self._received if only is None else {each.key: None for each in only})
        if not all(key in self._received for key in keys):
            raise MessageNotFound("This transaction does not hold that message.")
        return keys

    def _held(self, queue: str, state: HeldState, message: Message) -> Held:
        headers = replace(message, body=b"", headers_only=bool(message.body))
        return Held(queue, state, headers, self.node.clock())

    def _opened_hold(self) -> MessageHold:
        if self._hold is None:
            hold = self.node.driver.hold(self._for_a_bridge, in_order=True)
            self._hold = self.until_the_end.enter_context(hold)
        return self._hold

    def _end_on_a_break(self, kind: type[BaseException] | None, *_: object) -> None:
        """Ends it, as the broker has put back all that was held and no send may go without."""
        if kind and issubclass(kind, ConnectionLost):
            self._end()

    def _end(self) -> None:
        self._hold, self._received, self._rejected, self._staged = None, {}, set(), []
        self.until_the_end.close()
