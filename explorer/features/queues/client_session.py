"""A queue held open the way a program holds it. Its methods wait, so they run on a worker."""

from collections.abc import Callable
from contextlib import ExitStack

from engine import Access, AckMode, Consumer, Listener, Message, MessagingError, Node, Notification
from engine.api.queue import Where


class ClientSession:
    """An open queue with a cursor and a consumer. What it receives can be undone."""

    def __init__(self, node: Node, address: str) -> None:
        self._node = node
        self._address = address
        self._resources = ExitStack()
        self._listener: Listener | None = None
        self._notification: Notification | None = None

    def open(self, access: Access, exclusive: bool, mode: AckMode, selector: str | None) -> None:
        """Opens the queue, the consumer and the cursor, or none of them."""
        with ExitStack() as resources:
            opened = self._node.open(self._address, access=access, exclusive=exclusive)
            self.queue = resources.enter_context(opened)
            self._mode, self._selector = mode, selector
            # An automatic consumer uses no transaction, so here this session acknowledges for it.
            own_mode = AckMode.CLIENT if mode is AckMode.AUTO else mode
            self.consumer = resources.enter_context(self._undoable_consumer(own_mode))
            self.cursor = self.queue.cursor(selector)
            self._resources = resources.pop_all()

    def close(self) -> None:
        """Closes the queue, and stops any listener and notification."""
        if self._notification:
            self._notification.close()
        self._resources.close()

    def receive(self) -> Message | None:
        """Takes the next message, as the consumer does."""
        return self._acknowledged(self.consumer.receive())

    def receive_current(self) -> Message | None:
        """Takes the message at the cursor."""
        return self._acknowledged(
            self.cursor.receive_current(transaction=self.consumer.transaction)
        )

    def send_test(self) -> None:
        """Sends a small test message."""
        self.queue.send("Hello", label="Test message")

    def peek_by(self, where: Where) -> Message | None:
        """Looks at the message with this id or correlation id."""
        return self.queue.peek(**where)

    def receive_by(self, where: Where) -> Message | None:
        """Takes the message with this id or correlation id."""
        return self._acknowledged(
            self.queue.receive(transaction=self.consumer.transaction, **where)
        )

    def notify(self, callback: Callable[[Message], object]) -> None:
        """Asks to be called once when a message is ready, in place of any earlier request."""
        if self._notification:
            self._notification.close()
        self._notification = self.queue.notify(callback, self._selector)

    def listen(self, callback: Callable[[Message], object]) -> None:
        """Receives messages as they come, and passes each to `callback` on another thread."""
        self.queue.receive_many(0)  # fails now, where it can be reported, if receiving is refused
        if self._mode is AckMode.CLIENT:
            self._listener = self.consumer.listen(callback)
            return
        consumer = self._resources.enter_context(self._undoable_consumer(AckMode.CLIENT))

        def handle(message: Message) -> None:
            consumer.acknowledge()
            callback(message)

        self._listener = consumer.listen(handle)

    @property
    def listener_error(self) -> MessagingError | None:
        """The error that stopped the listener, if any. This does not wait."""
        return self._listener.error if self._listener else None

    def stop_listening(self) -> None:
        """Stops the listener, if there is one."""
        if self._listener:
            self._listener.close()

    def _undoable_consumer(self, mode: AckMode) -> Consumer:
        consumer = self.queue.consumer(mode, self._selector)
        consumer.transaction = self._node.actions.transaction()
        return consumer

    def _acknowledged(self, message: Message | None) -> Message | None:
        if self._mode is AckMode.AUTO:
            with self.consumer.transaction:  # puts it back if the commit fails
                return message
        return message
