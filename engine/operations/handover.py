"""Receives on behalf of a reader who cannot say whether it has read a message."""

from typing import TYPE_CHECKING, cast

from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.api.transaction import Transaction
from engine.model.actions import Verb
from engine.model.capabilities import Capability
from engine.model.message import Message

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode

ENTRY_MESSAGES = 1000  # so that a long run is subject to the Trash's limits as it goes


class Handover(Resource):
    """Commits receives from one queue so that their messages go to the Trash, as unread."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._keeper = queue.node.transaction()
        self._action: int | None = None  # on a broker
        self._count = 0

    def commit(self, transaction: Transaction, message: Message) -> None:
        """Commits the transaction that has received `message`."""
        if Capability.TRACING in self._queue.node.capabilities:
            transaction.commit_unread(self._keeper)
        else:
            self._copy_to_trash(message)
            transaction.commit()
        self._count += 1
        if self._count == ENTRY_MESSAGES:
            self.close()

    def close(self) -> None:
        """Ends the entry of the Trash. A later commit begins another."""
        self._action, self._count = None, 0
        self._keeper.rollback()

    def _copy_to_trash(self, message: Message) -> None:
        from engine.brokers.undo_store import UndoBatch  # only brokers need it

        node = cast("BrokerNode", self._queue.node)
        batch = UndoBatch(self._queue.address, [node.driver.raw_message(message)])
        self._action = self._action or node.actions.begin(Verb.UNREAD, self._queue)
        node.actions.trash.record(self._action, 1, batch)
