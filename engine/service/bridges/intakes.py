"""How a bridge gets a batch out of its source."""

import threading
import time
from abc import ABC, abstractmethod

from engine.api.actions import STEP_BYTES
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.brokers.node import BrokerNode
from engine.brokers.transaction import BrokerTransaction
from engine.model.capabilities import Capability
from engine.model.errors import MessageNotFound, QueuePaused
from engine.model.message import Message
from engine.model.queues import QueueInfo

POLL_SECONDS = 0.25
HOLD_SECONDS = 600.0  # RabbitMQ takes messages back after 30 minutes, or 15 in older versions
RELOOK_SECONDS = 30.0  # where a broker does not count arrivals
_GROWTH = 4


class Intake(ABC):
    """One way of taking batches from a bridge's source."""

    def __init__(self, queue: Queue, selector: str | None, stopping: threading.Event) -> None:
        self.queue = queue
        self._selector = selector
        self._stopping = stopping

    @staticmethod
    def of(queue: Queue, selector: str | None, stopping: threading.Event) -> "Intake":
        """Chooses the way that suits the queue's node and the selector."""
        if Capability.LIVE_LISTS in queue.node.capabilities:
            return _Holding(queue, selector, stopping)
        return (_Selecting if selector else _Receiving)(queue, selector, stopping)

    @property
    def is_midway(self) -> bool:
        """Whether the transaction must stay open, lest the next take search from the front."""
        return False

    def begin(self) -> Transaction:
        """Begins a transaction for `take`."""
        return self.queue.node.transaction()

    def may_keep(self, transaction: Transaction) -> bool:
        """Whether the batch can go on waiting for a target that fails."""
        return True

    @abstractmethod
    def offers(self) -> bool:
        """Whether there may be something to take, now or within a moment. It takes nothing."""

    @abstractmethod
    def take(self, most: int, transaction: Transaction) -> list[Message]:
        """Takes up to `most` messages into the transaction. Call `offers` first."""


class _Holding(Intake):
    """Takes from a QueueScope node by holding messages.

    Unlike a receive, this counts no delivery, so not even a crash makes a dead letter.
    """

    _first_key = 0

    def offers(self) -> bool:
        first = self.queue.peek(POLL_SECONDS, max_body=0, selector=self._selector)
        self._first_key = first.key if first else 0
        return first is not None

    def take(self, most: int, transaction: Transaction) -> list[Message]:
        queue, keys, size = self.queue, [], 0
        if queue.info().settings.receive_paused:
            raise QueuePaused(f"Receiving from “{queue.address}” is paused.")
        for each in queue.browse(self._selector, limit=most, max_body=0, after=self._first_key - 1):
            keys.append(each.key)
            if (size := size + each.size) >= STEP_BYTES:
                break
        return queue.node.actions.hold(queue, keys, transaction)


class _Receiving(Intake):
    """Receives from a broker.

    A broker tells no message's size beforehand, so each batch is sized by the one before.
    """

    _count = _GROWTH
    _taken_at = 0.0

    def begin(self) -> Transaction:
        assert isinstance(self.queue.node, BrokerNode)
        return BrokerTransaction(self.queue.node, for_a_bridge=True)

    def may_keep(self, transaction: Transaction) -> bool:
        assert isinstance(transaction, BrokerTransaction)
        return not transaction.is_at_risk and time.monotonic() - self._taken_at < HOLD_SECONDS

    def offers(self) -> bool:
        if not (is_worth_it := self._is_worth_trying(self.queue.info())):
            self._stopping.wait(2 * POLL_SECONDS)
        return is_worth_it

    def take(self, most: int, transaction: Transaction) -> list[Message]:
        self._taken_at = time.monotonic()
        if taken := self._receive(min(most, self._count), transaction):
            largest = max(len(each.body) for each in taken)
            self._count = min(_GROWTH * len(taken), STEP_BYTES // (largest + 1) + 1)
        else:
            self._stopping.wait(POLL_SECONDS)
        return taken

    def _is_worth_trying(self, info: QueueInfo) -> bool:
        return info.depth > 0

    def _receive(self, count: int, transaction: Transaction) -> list[Message]:
        return self.queue.receive_many(count, transaction=transaction, selector=self._selector)


class _Selecting(_Receiving):
    """Receives from a broker with a selector.

    A look is slow and may leave marks, so one serves until all that it found have gone.
    """

    _latest = (0, 0)  # the queue's depth and its total of arrivals
    _looked: tuple[int, int] | None = None  # the same at the last look, less what was taken since
    _looked_at = 0.0
    _matches_left = 0  # those of its matches that are left

    @property
    def is_midway(self) -> bool:
        return self._matches_left > 0

    def _is_worth_trying(self, info: QueueInfo) -> bool:
        self._latest = info.depth, info.arrived
        if self.is_midway or self._looked is None:
            return True
        if "arrived" in info.unknown and time.monotonic() - self._looked_at > RELOOK_SECONDS:
            return info.depth > 0  # one may have come as another left
        return info.depth > self._looked[0] or info.arrived != self._looked[1]

    def _receive(self, count: int, transaction: Transaction) -> list[Message]:
        is_fresh = not self._matches_left
        if is_fresh:
            self._look()
        if not self._matches_left:
            return []
        if taken := super()._receive(min(count, self._matches_left), transaction):
            self._matches_left -= len(taken)
            if self._looked:
                depth, arrived = self._looked
                self._looked = depth - len(taken), arrived
        elif is_fresh:
            raise MessageNotFound("The broker shows messages that match, but hands over none.")
        else:
            self._looked, self._matches_left = None, 0
        return taken

    def _look(self) -> None:
        self.queue.node.loads_by_itself = False  # the connection is the bridge's own
        seen, self._looked_at = self.queue.load(), time.monotonic()
        self._looked = None if seen.is_cut else self._latest
        self._matches_left = sum(map(len, self.queue.keys(self._selector)))
        if seen.is_cut and not self._matches_left:
            raise MessageNotFound(
                f"The broker shows only the first {seen.count:,} of {seen.depth:,} messages, "
                "and none of those matches."
            )
