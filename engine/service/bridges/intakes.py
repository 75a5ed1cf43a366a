"""How a bridge gets a batch out of its source."""

import threading
from abc import ABC, abstractmethod

from engine.api.actions import STEP_BYTES
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.model.capabilities import Capability
from engine.model.errors import QueuePaused
from engine.model.message import Message

GLANCE_SECONDS = 0.25
_GROWTH = 4


class Intake(ABC):
    def __init__(self, queue: Queue, selector: str | None, stopping: threading.Event) -> None:
        self.queue = queue
        self._selector = selector
        self._stopping = stopping

    @staticmethod
    def of(queue: Queue, selector: str | None, stopping: threading.Event) -> "Intake":
        is_live = Capability.LIVE_LISTS in queue.node.capabilities
        return (_Holding if is_live else _Receiving)(queue, selector, stopping)

    @abstractmethod
    def offers(self) -> bool:
        """Whether there may be something to take, now or within a glance. It takes nothing."""

    @abstractmethod
    def take(self, most: int, transaction: Transaction) -> list[Message]:
        """After `offers`."""


class _Holding(Intake):
    """Unlike a receive, this counts no delivery, so not even a crash makes a dead letter."""

    _first_key = 0

    def offers(self) -> bool:
        first = self.queue.peek(GLANCE_SECONDS, max_body=0, selector=self._selector)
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
    """A broker tells no message's size beforehand, so each batch is sized by the one before."""

    _count = 1
    _counts = (0, 0)  # the queue's depth and its total of arrivals
    _searched: tuple[int, int] | None = None  # the same, when a look last found all that match

    def offers(self) -> bool:
        info = self.queue.info()
        self._counts = info.depth, info.arrived
        if info.depth and self._counts != self._searched:
            return True
        self._searched = self._counts
        self._stopping.wait(2 * GLANCE_SECONDS)
        return False

    def take(self, most: int, transaction: Transaction) -> list[Message]:
        count, (depth, arrived) = min(most, self._count), self._counts
        taken = self.queue.receive_many(count, transaction=transaction, selector=self._selector)
        is_spent = self._selector and len(taken) < count
        self._searched = (depth - len(taken), arrived) if is_spent else None
        if taken:
            largest = max(len(each.body) for each in taken)
            self._count = min(_GROWTH * len(taken), STEP_BYTES // (largest + 1) + 1)
        else:
            self._stopping.wait(GLANCE_SECONDS)
        return taken
