"""A unit of sends and receives that takes effect whole or not at all."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from engine.model.activity import Held
from engine.model.errors import AccessDenied, MessagingError, Unsupported
from engine.model.message import Message


class Transaction(ABC):
    """Sends and receives that take effect together. `Node.transaction` starts one.

    As a context manager, it commits at the end and rolls back on an exception. As in JMS, a new
    transaction follows each commit or rollback on the same object.
    """

    @abstractmethod
    def commit(self, only: Iterable[Message] | None = None) -> None:
        """Makes the sends arrive, and removes what was received.

        With `only`, it removes just those received messages and leaves the rest open. Raises
        `TransactionAborted` if an administrator has released the transaction.
        """

    @abstractmethod
    def rollback(self, only: Iterable[Message] | None = None) -> None:
        """Drops the sends, and puts what was received back in its place.

        With `only`, it puts back just those received messages and leaves the rest open.
        """

    @abstractmethod
    def reject(self, message: Message, reason: str | None = None) -> None:
        """Makes the commit dead-letter a received message instead of removing it."""

    @abstractmethod
    def held(self, limit: int = 1000) -> list[Held]:
        """What is staged or locked so far. Raises `TransactionAborted` after a release."""

    def adopt(self, holder: "Transaction", messages: Iterable[Message]) -> None:
        """Takes over messages that another transaction of this connection has received."""
        raise AccessDenied("Only a local node can pass messages between transactions.")

    def commit_unread(self, keeper: "Transaction") -> list[int]:
        """Commits, but has `keeper` keep what was received, since it may not have been read.

        The keeper's commit lets those messages go. Its rollback, or the end of its connection,
        puts them in the Trash. Returns their keys; a temporary queue's messages are not kept.
        """
        raise Unsupported("A broker keeps no message that has been received.")

    def let_go(self, keys: Iterable[int]) -> None:
        """Lets go of some of the messages that this transaction keeps for `commit_unread`."""
        raise AccessDenied("Only a local node can let go of single messages that are kept.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            try:
                self.commit()
                return
            except MessagingError:
                self._abandon()
                raise
        self._abandon()

    def _abandon(self) -> None:
        # The first error is the one to report; closing the node releases what is left.
        with suppress(MessagingError):
            self.rollback()
