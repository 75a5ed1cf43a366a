"""A transaction on a remote node. What it holds ends with the connection that it is held on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from engine.api.node import Node
from engine.api.transaction import Transaction
from engine.model.activity import Held
from engine.model.errors import ConnectionLost, MessagingError, TransactionAborted
from engine.model.message import Message
from engine.network.remote.calling import Calls, Handle
from engine.network.remote.connection import RemoteConnection

_UNDONE = "Its messages went back to their queues, and its sends were dropped."


class RemoteTransaction(Handle, Transaction):
    """A `Transaction` on a server, which begins there when a call first names it."""

    def __init__(self, calls: Calls, node: Node, undoable: bool = False) -> None:
        super().__init__(calls)
        self._commit = "Transaction.commit_undoably" if undoable else "Transaction.commit"
        self._node = node  # a node that nothing refers to closes itself
        self._connection: RemoteConnection | None = None  # while it holds something
        self._uses = 0
        self._spoilt = False
        self._in_doubt = False

    def attach(self, connection: RemoteConnection | None) -> None:
        if self._in_doubt:
            raise ConnectionLost(
                "The connection broke amid the commit, which may or may not have taken effect. "
                "Roll back to start afresh."
            )
        if self._spoilt:
            raise TransactionAborted(f"A long send in this transaction failed midway. {_UNDONE}")
        if self._connection not in (None, connection):
            raise TransactionAborted(f"The connection broke amid this transaction. {_UNDONE}")

    def took_part(self, connection: RemoteConnection, result: object) -> None:
        if result != []:
            self._uses += 1
            self._connection = self._connection or connection

    def spoil(self) -> None:
        """Rolls back and refuses further use, after only a part of a long send has joined it."""
        with suppress(MessagingError):
            self.rollback()
        self._spoilt = True

    def commit(self, only: Iterable[Message] | None = None) -> None:
        keys = _keys(only)
        with self._committing(is_whole=keys is None):
            if (connection := self._live_connection()) or keys:
                self.calls(self._commit, self, None, connection, only=keys)

    def commit_unread(self, keeper: Transaction) -> list[int]:
        self.calls.own(keeper, "transaction")
        with self._committing(is_whole=True):
            if connection := self._live_connection():
                return self.calls(
                    "Transaction.commit_unread", self, None, connection, keeper=keeper
                )
        return []

    def rollback(self, only: Iterable[Message] | None = None) -> None:
        uses, keys = self._uses, _keys(only)
        try:
            connection = self._live_connection()
            if connection or keys:
                self.calls("Transaction.rollback", self, None, connection, only=keys)
        except (TransactionAborted, ConnectionLost):
            self._start_afresh()
            if keys is not None:  # more has gone back than was asked for
                raise
        if keys is None and uses == self._uses:
            self._start_afresh()

    def reject(self, message: Message, reason: str | None = None) -> None:
        why = str(reason) if reason else reason
        self.calls(
            "Transaction.reject", self, None, self._live_connection(), key=message.key, reason=why
        )

    def held(self, limit: int = 1000) -> list[Held]:
        connection = self._live_connection()
        return (
            self.calls("Transaction.held", self, None, connection, limit=limit)
            if connection
            else []
        )

    @contextmanager
    def _committing(self, is_whole: bool) -> Iterator[None]:
        uses = self._uses
        try:
            yield
        except TransactionAborted:
            self._start_afresh()
            raise
        except ConnectionLost:
            self._in_doubt = self._connection is not None
            raise
        if is_whole and uses == self._uses:  # or else another thread has joined the next one
            self._start_afresh()

    def _live_connection(self) -> RemoteConnection | None:
        """The connection that it holds something on. It does not reconnect to find that gone."""
        if connection := self._connection:
            self.calls.client.check_open()
        self.attach(connection if connection and connection.is_open else None)
        return connection

    def _start_afresh(self) -> None:
        self._connection, self._spoilt, self._in_doubt = None, False, False


def _keys(only: Iterable[Message] | None) -> list[int] | None:
    return None if only is None else [message.key for message in only]
