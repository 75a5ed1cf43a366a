"""Callbacks on threads of their own: notifications, which fire once, and listeners."""

from __future__ import annotations

import logging
import threading
from abc import abstractmethod
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING

from engine.api.deadline import check_timeout
from engine.api.resource import Resource
from engine.api.transaction import Transaction
from engine.model.errors import (
    ConnectionLost,
    InvalidSetting,
    MessageNotFound,
    MessagingError,
    NodeBusy,
    NodeClosed,
    QueuePaused,
    TransactionAborted,
)
from engine.model.events import Arrived, Change, Missed, QueueChanged, Returned
from engine.model.message import Message
from engine.query.selectors import compile_selector

if TYPE_CHECKING:
    from engine.api.queue import Queue

_log = logging.getLogger(__name__)
_STOP_CHECK_SECONDS = 0.2
_NOT_RUN = (CoroutineType, GeneratorType, AsyncGeneratorType)  # their code has yet to start


class _Background(Resource):
    """A thread that waits for messages on behalf of a callback.

    It runs until it is done or closed, or its queue or node goes away, which sets `error`.
    """

    def __init__(
        self, queue: Queue, callback: Callable[[Message], object], selector: str | None
    ) -> None:
        self.error: MessagingError | None = None
        self._queue = queue
        self._callback = callback
        self._selector = selector
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="queuescope-listener", daemon=True)
        self._thread.start()

    @property
    def active(self) -> bool:
        """Whether it is still running."""
        return self._thread.is_alive()

    def close(self) -> None:
        """Stops it. Waits for a callback that is under way, unless called from it."""
        self._stopping.set()
        if self._thread is not threading.current_thread():
            self._thread.join()

    @abstractmethod
    def _work(self) -> None: ...

    def _run(self) -> None:
        try:
            self._work()
        except MessagingError as error:
            self.error = error
            if not isinstance(error, NodeClosed):
                _log.error("Stopped listening to %s: %s", self._queue.address, error)


class Notification(_Background):
    """Calls back once, when a queue has a matching message. `Queue.notify` makes one."""

    def __init__(
        self, queue: Queue, callback: Callable[[Message], object], selector: str | None
    ) -> None:
        self._matches = compile_selector(selector) or bool
        # Watching starts first, so that an arrival counts even if a consumer takes it at once.
        self._watcher = queue.watch_contents(max_body=None)
        try:
            self._present = queue.peek(selector=selector)
        except MessagingError:
            self._watcher.close()
            raise
        super().__init__(queue, callback, selector)

    def close(self) -> None:
        self._stopping.set()
        self._watcher.close()
        super().close()

    def _work(self) -> None:
        with self._watcher:
            message = self._present or self._await_message()
        if message:
            self._callback(message)

    def _await_message(self) -> Message | None:
        for event in self._watcher:
            match event:
                case Arrived(message=message) if self._matches(message):
                    return message
                case Returned() | Missed() | QueueChanged(change=Change.DELETED | Change.USED):
                    if present := self._queue.peek(selector=self._selector):
                        return present
        if not self._stopping.is_set():
            self._queue.info()  # raises the reason why the events ended
        return None


class Listener(_Background):
    """Receives each message and hands it to a callback. `Queue.listen` makes one."""

    def __init__(
        self,
        queue: Queue,
        callback: Callable[[Message], object],
        selector: str | None,
        retry_delay: float,
        client: Transaction | None = None,
    ) -> None:
        """Starts listening. What it receives under `client` stays locked until acknowledged."""
        compile_selector(selector)
        self._client = client
        check_timeout(retry_delay)
        self._retry_delay = retry_delay
        super().__init__(queue, callback, selector)

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                handled = self._handle_one()
            except (QueuePaused, NodeBusy, TransactionAborted, ConnectionLost):
                self._stopping.wait(_STOP_CHECK_SECONDS)
            else:
                if not handled:
                    self._stopping.wait(self._retry_delay)

    def _handle_one(self) -> bool:
        """Waits briefly for a message, and handles it. Returns False if the callback raised."""
        unit = nullcontext(self._client) if self._client else self._queue.node.transaction()
        with unit as transaction:
            message = self._queue.receive(
                _STOP_CHECK_SECONDS, transaction=transaction, selector=self._selector
            )
            if message is None:
                return True
            try:
                result = self._callback(message)
            except Exception:
                _log.exception(
                    "A listener on %s failed; the message goes back", self._queue.address
                )
                with suppress(MessageNotFound):  # the callback has settled it already
                    transaction.rollback([message])
                return False
            if isinstance(result, _NOT_RUN):
                transaction.rollback([message])
                if isinstance(result, CoroutineType):
                    result.close()  # or Python would warn of it too
                raise InvalidSetting(
                    "A listener's callback must be done with the message when it returns, so it "
                    "cannot be async or a generator. Wrap a coroutine in asyncio.run."
                )
        return True
