"""A receive by hand from a broker, which leaves a copy in the ledger before it acknowledges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, cast

from engine.api.progress import Progress
from engine.brokers.driver import MessageHold, RawMessage, Taken
from engine.brokers.transaction import BrokerTransaction
from engine.brokers.trash import BrokerTrash
from engine.brokers.undo_store import Batch
from engine.model.actions import ActionState, Verb
from engine.model.errors import MessagingError, NodeError, Unsupported
from engine.model.message import Message

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class _Witness:
    """Stands in for a grip during one receive, and remembers each tag's parcel."""

    def __init__(self, grip: MessageHold, parcels: dict[int, RawMessage]) -> None:
        self._grip = grip
        self._parcels = parcels

    def take(self, queue: str, count: int, timeout: float) -> list[Taken]:
        taken = self._grip.take(queue, count, timeout)
        self._parcels.update(taken)
        return taken

    def find(
        self, queue: str, parcels: Sequence[RawMessage], depth: int | None, progress: Progress
    ) -> list[int | None]:
        tags = self._grip.find(queue, parcels, depth, progress)
        self._parcels.update((tag, parcels[at]) for at, tag in enumerate(tags) if tag is not None)
        return tags


class UndoableTransaction(BrokerTransaction):
    """What `Actions.transaction` gives on a broker."""

    def __init__(self, node: BrokerNode, trash: BrokerTrash) -> None:
        super().__init__(node)
        self._trash = trash
        self._parcels: dict[int, RawMessage] = {}  # by tag
        self._action: int | None = None

    def receive(
        self, queue: str, take: Callable[[MessageHold], list[tuple[int, Message]]]
    ) -> list[Message]:
        with self._lock:
            taken = super().receive(
                queue, lambda grip: take(cast(MessageHold, _Witness(grip, self._parcels)))
            )
            if not all(self.node.driver.can_publish(self._parcel(each.key)) for each in taken):
                self.rollback(taken)
                raise Unsupported(
                    "No whole copy of that message can be kept for an undo, so it was not "
                    "received. Delete removes it for good."
                )
            return taken

    def commit(self, only: Iterable[Message] | None = None) -> None:
        only = None if only is None else list(only)
        with self._lock:
            by_queue = defaultdict(list)
            for key in self._keys(only):
                if key not in self._rejected:
                    by_queue[self._received[key].held.queue].append(self._parcel(key))
            kept = []
            try:
                for queue, parcels in by_queue.items():
                    kept.append((self._keep(queue, parcels), len(parcels)))
                super().commit(only)
            except MessagingError as error:
                if not isinstance(error, NodeError):  # after a break they may be gone even so
                    for action, count in kept:
                        self._retract(action, count)
                raise
            finally:
                self._parcels = {one.tag: self._parcels[one.tag] for one in self._received.values()}

    def _parcel(self, key: int) -> RawMessage:
        return self._parcels[self._received[key].tag]

    def _keep(self, queue: str, parcels: list[RawMessage]) -> int:
        ledger, now = self._trash.ledger, self.node.clock()
        newest = [(each.id, each.queue, each.state) for each in ledger.log(1)]
        if self._action and newest == [(self._action, queue, ActionState.DONE)]:
            ledger.change(self._action, final_at=now)
        else:
            self._action = ledger.begin(now, Verb.RECEIVE, queue)
        self._trash.record(self._action, len(parcels), Batch(queue, parcels))
        return self._action

    def _retract(self, action: int, count: int) -> None:
        """The messages are still on the broker, so an undo must not publish them."""
        ledger = self._trash.ledger
        ledger.mark(action, ledger.batch_count(action) - 1, set(range(count)))
        ledger.change(action, undone=ledger.action(action)[0].undone + count)
