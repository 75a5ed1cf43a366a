"""Sends and receives of any size, in portions that a transaction makes whole."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from typing import Any

from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.model.errors import ConnectionLost, MessagingError, NodeClosed, TransactionAborted
from engine.model.message import Body, Message
from engine.network.remote.calling import waiting
from engine.network.remote.packing import portions
from engine.network.remote.transaction import RemoteTransaction

Call = Callable[..., Any]  # of the queue's method


def send(
    queue: Queue, call: Call, messages: Iterable[Message | Body], transaction: Transaction | None
) -> list[str]:
    """Sends all the messages or none, and returns their ids."""
    first, *rest = portions(messages)
    if not rest:
        return list(call(messages=first, transaction=transaction))
    with nullcontext(transaction) if transaction else queue.node.transaction() as joined:
        ids: list[str] = call(messages=first, transaction=joined)
        try:
            for portion in rest:
                ids += call(messages=portion, transaction=joined)
        except MessagingError:
            assert isinstance(joined, RemoteTransaction)
            joined.spoil()
            raise
    return ids


def receive(
    call: Call, count: int, timeout: float | None, transaction: Transaction
) -> list[Message]:
    """Receives up to `count` messages into the transaction, waiting only for the first."""

    def take(count: int, timeout: float) -> list[Message]:
        return list(call(count=count, timeout=timeout, transaction=transaction))

    taken = more = waiting(lambda seconds: take(count, seconds), timeout)
    try:
        while more and len(taken) < count:
            taken += (more := take(count - len(taken), 0))
    except (ConnectionLost, NodeClosed, TransactionAborted):
        raise
    except MessagingError:  # the caller must see what is locked; the next receive says the rest
        pass
    return taken


def receive_for_good(queue: Queue, call: Call, count: int, timeout: float | None) -> list[Message]:
    """Receives and commits. They stay locked until they are here, so a lost reply loses none."""
    transaction = queue.node.transaction()
    try:
        taken = receive(call, count, timeout, transaction)
        with suppress(ConnectionLost, NodeClosed):  # in doubt, twice is better than never
            transaction.commit()
    except TransactionAborted:  # they have gone back, so they are not the caller's
        return []
    except MessagingError:
        with suppress(MessagingError):
            transaction.rollback()
        raise
    return taken
