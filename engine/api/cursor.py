"""MSMQ's cursor: a place in a queue."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.api.deadline import Deadline
from engine.api.transaction import Transaction
from engine.model.errors import MessageNotFound
from engine.model.events import Arrived
from engine.model.message import Message
from engine.query.selectors import compile_selector

if TYPE_CHECKING:
    from engine.api.queue import Queue


class Cursor:
    """Steps through a queue, to look at or take each message. `Queue.cursor` makes one.

    It starts before the head. Past the end it gives None, and stays there for later arrivals.
    """

    def __init__(self, queue: Queue, selector: str | None) -> None:
        compile_selector(selector)
        self._queue = queue
        self._selector = selector
        self._key = 0
        self._on_message = False

    def peek_current(self, timeout: float | None = 0) -> Message | None:
        """The message under the cursor, or the next one if the cursor is on none.

        Raises `MessageNotFound` if someone else has taken the message under the cursor.
        """
        if not self._on_message:
            return self.peek_next(timeout)
        return _still_there(self._queue.peek(key=self._key))

    def peek_next(self, timeout: float | None = 0) -> Message | None:
        """Moves to the next message and returns it, or None if none comes within `timeout`."""
        message = self._following() if timeout == 0 else self._await_following(Deadline(timeout))
        self._on_message = message is not None
        if message:
            self._key = message.key
        return message

    def receive_current(
        self, timeout: float | None = 0, *, transaction: Transaction | None = None
    ) -> Message | None:
        """Takes the message under the cursor, which then stands before the next."""
        if self._on_message:
            message = _still_there(self._queue.receive(key=self._key, transaction=transaction))
            self._on_message = False
            return message
        deadline = Deadline(timeout)
        while self.peek_next(deadline.remaining):
            self._on_message = False
            if taken := self._queue.receive(key=self._key, transaction=transaction):
                return taken
        return None

    def _following(self) -> Message | None:
        return self._queue.peek(after=self._key, selector=self._selector)

    def _await_following(self, deadline: Deadline) -> Message | None:
        with self._queue.watch_contents(max_body=0) as watcher:
            message = self._following()
            while message is None and (events := watcher.poll(deadline.remaining)):
                # A waiting cursor jumps to the next arrival, wherever its priority puts it.
                arrivals = (
                    self._queue.peek(key=event.message.key, selector=self._selector)
                    for event in events
                    if isinstance(event, Arrived)
                )
                message = next(filter(None, arrivals), None) or self._following()
                if not deadline.remaining:
                    break
            return message


def _still_there(message: Message | None) -> Message:
    if message is None:
        raise MessageNotFound("The message under the cursor has already been received.")
    return message
