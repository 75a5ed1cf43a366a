"""A queue held open the way a program holds it. Its methods wait, so they run on a worker."""

from collections.abc import Callable
from contextlib import ExitStack

from engine import Access, AckMode, Listener, Message, MessagingError, Node, Notification
from engine.api.queue import Where


class ClientSession:
    def __init__(self, node: Node, address: str) -> None:
        self._node = node
        self._address = address
        self._resources = ExitStack()
        self._listener: Listener | None = None
        self._notification: Notification | None = None

    def open(self, access: Access, exclusive: bool, mode: AckMode, selector: str | None) -> None:
        with ExitStack() as resources:
            opened = self._node.open(self._address, access=access, exclusive=exclusive)
            self.queue = resources.enter_context(opened)
            self.consumer = resources.enter_context(self.queue.consumer(mode, selector))
            self.cursor = self.queue.cursor(selector)
            self._selector = selector
            self._transaction = None if mode is AckMode.AUTO else self.consumer.transaction
            self._resources = resources.pop_all()

    def close(self) -> None:
        if self._notification:
            self._notification.close()
        self._resources.close()

    def receive_current(self) -> Message | None:
        return self.cursor.receive_current(transaction=self._transaction)

    def send_test(self) -> None:
        self.queue.send("Hello", label="Test message")

    def peek_by(self, where: Where) -> Message | None:
        return self.queue.peek(**where)

    def receive_by(self, where: Where) -> Message | None:
        return self.queue.receive(transaction=self._transaction, **where)

    def notify(self, callback: Callable[[Message], object]) -> None:
        if self._notification:
            self._notification.close()
        self._notification = self.queue.notify(callback, self._selector)

    def listen(self, callback: Callable[[Message], object]) -> None:
        self.queue.receive_many(0)  # fails now, where it can be reported, if receiving is refused
        self._listener = self.consumer.listen(callback)

    @property
    def listener_error(self) -> MessagingError | None:
        """Does not wait."""
        return self._listener.error if self._listener else None

    def stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
