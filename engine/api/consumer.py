"""JMS's acknowledgement modes, on top of transactions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING

from engine.api.listeners import Listener
from engine.api.resource import Resource
from engine.model.errors import InvalidSetting, NodeClosed
from engine.model.message import Message
from engine.query.selectors import compile_selector

if TYPE_CHECKING:
    from engine.api.queue import Queue

LAZY_BATCH = 100


class AckMode(StrEnum):
    """When a consumer's messages leave the queue for good."""

    AUTO = "auto"  # gone when `receive` returns
    CLIENT = "client"  # locked until `acknowledge`
    DUPS_OK = "dups_ok"  # acknowledged in batches, so a crash delivers some again


class Consumer(Resource):
    """Receives from a queue in one of JMS's acknowledgement modes. `Queue.consumer` makes one.

    Closing it puts back what a client has not acknowledged.
    """

    def __init__(self, queue: Queue, mode: AckMode | str, selector: str | None) -> None:
        if mode not in list(AckMode):
            raise InvalidSetting(f"The acknowledgement mode is one of: {', '.join(AckMode)}.")
        compile_selector(selector)
        self.queue = queue
        self.mode = AckMode(mode)
        self.transaction = queue.node.transaction()
        self._selector = selector
        self._unacknowledged = 0
        self._listeners: list[Listener] = []

    def receive(self, timeout: float | None = 0) -> Message | None:
        """Takes the next message, or returns None if none comes within `timeout` seconds."""
        if self.mode is AckMode.DUPS_OK and self._unacknowledged:
            if self._unacknowledged < LAZY_BATCH and (message := self._take(0)):
                return message
            self.acknowledge()  # the batch is full, or there is nothing else to do
        return self._take(timeout)

    def listen(self, callback: Callable[[Message], object], retry_delay: float = 1.0) -> Listener:
        """Hands each message to `callback` on another thread, as `Queue.listen` does.

        In client mode, each message stays locked until it is acknowledged.
        """
        client = self.transaction if self.mode is AckMode.CLIENT else None
        self._listeners.append(Listener(self.queue, callback, self._selector, retry_delay, client))
        return self._listeners[-1]

    def acknowledge(self, message: Message | None = None) -> None:
        """Acknowledges one message or, as in JMS, all that were delivered so far."""
        self.transaction.commit(None if message is None else [message])
        if message is None:
            self._unacknowledged = 0

    def reject(self, message: Message, reason: str | None = None) -> None:
        """Dead-letters a message that is not acknowledged yet."""
        self.transaction.reject(message, reason)
        self.transaction.commit([message])

    def recover(self, message: Message | None = None) -> None:
        """Puts back one unacknowledged message, or all, to be delivered again."""
        self.transaction.rollback(None if message is None else [message])

    def close(self) -> None:
        while self._listeners:
            self._listeners.pop().close()
        with suppress(NodeClosed):
            if self.mode is AckMode.DUPS_OK:
                self.acknowledge()
            self.recover()

    def __exit__(self, failure: object = None, *_: object) -> None:
        if failure is not None:  # the last messages may not have been dealt with
            with suppress(NodeClosed):
                self.recover()
        self.close()

    def _take(self, timeout: float | None) -> Message | None:
        transaction = None if self.mode is AckMode.AUTO else self.transaction
        message = self.queue.receive(timeout, transaction=transaction, selector=self._selector)
        if message is not None:
            self._unacknowledged += 1
        return message
