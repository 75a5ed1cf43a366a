"""A receive by hand from a broker, which leaves a copy in the undo store before it acknowledges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, cast

from engine.api.progress import Progress
from engine.brokers.driver import MessageHold, RawMessage, Taken
from engine.brokers.transaction import BrokerTransaction
from engine.brokers.trash import BrokerTrash
from engine.brokers.undo_store import UndoBatch
from engine.model.actions import ActionState, Verb
from engine.model.errors import MessagingError, NodeError
from engine.model.message import Message

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class _RecordingHold:
    """Stands in for a hold during one receive, and remembers each tag's raw message."""

    def __init__(self, hold: MessageHold, raw_messages: dict[int, RawMessage]) -> None:
        self._hold = hold
        self._raw_messages = raw_messages

    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        taken = self._hold.take(queue, count, timeout)
        self._raw_messages.update(taken)
        return taken

    def find(
        self, queue: str, raw_messages: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        tags = self._hold.find(queue, raw_messages, depth, progress)
        self._raw_messages.update(
            (tag, raw_messages[at]) for at, tag in enumerate(tags) if tag is not None
        )
        return tags


class UndoableTransaction(BrokerTransaction):
    """What `Actions.transaction` gives on a broker."""

    def __init__(self, node: BrokerNode, trash: BrokerTrash) -> None:
        super().__init__(node)
        self._trash = trash
        self._raw_messages: dict[int, RawMessage] = {}  # by tag
        self._action: int | None = None

    def receive(
        self, queue: str, take: Callable[[MessageHold], list[tuple[int, Message]]]
    ) -> list[Message]:
        return super().receive(
            queue, lambda hold: take(cast(MessageHold, _RecordingHold(hold, self._raw_messages)))
        )

    def commit(self, only: Iterable[Message] | None = None) -> None:
        only = None if only is None else list(only)
        with self._lock:
            by_queue = defaultdict(list)
            for key in self._keys(only):
                if key not in self._rejected:
                    by_queue[self._received[key].held.queue].append(self._raw_message(key))
            kept = []
            try:
                for queue, raw_messages in by_queue.items():
                    kept.append((self._keep(queue, raw_messages), len(raw_messages)))
                super().commit(only)
            except MessagingError as error:
                if not isinstance(error, NodeError):  # after a break they may be gone even so
                    for action, count in kept:
                        self._retract(action, count)
                raise
            finally:
                self._raw_messages = {
                    one.tag: self._raw_messages[one.tag] for one in self._received.values()
                }

    def _raw_message(self, key: int) -> RawMessage:
        return self._raw_messages[self._received[key].tag]

    def _keep(self, queue: str, raw_messages: list[RawMessage]) -> int:
        store, now = self._trash.store, self.node.clock()
        newest = [(each.id, each.queue, each.state) for each in store.log(1)]
        if self._action and newest == [(self._action, queue, ActionState.DONE)]:
            store.change(self._action, final_at=now)
        else:
            self._action = store.begin(now, Verb.RECEIVE, queue)
        self._trash.record(self._action, len(raw_messages), UndoBatch(queue, raw_messages))
        return self._action

    def _retract(self, action: int, count: int) -> None:
        """The messages are still on the broker, so an undo must not publish them."""
        store = self._trash.store
        store.mark(action, store.batch_count(action) - 1, set(range(count)))
        store.change(action, undone=store.action(action)[0].undone + count)
