"""Carries out one client's frames, in order."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby

from engine.api.node import Node
from engine.api.queue import Queue
from engine.api.resource import Resource
from engine.api.transaction import Transaction
from engine.model.errors import MessagingError, ProtocolError, QueueNotFound, TransactionAborted
from engine.model.message import Message
from engine.model.queues import Access
from engine.network.server import Caller, refuse
from engine.network.stomp.deliveries import Outcome
from engine.network.stomp.destinations import TEMPORARY_QUEUE, Destinations, is_temporary
from engine.network.stomp.greeting import trim_if_old
from engine.network.stomp.headers import message_of, option, required
from engine.network.stomp.pump import ConnectionContext, ServerContext
from engine.network.stomp.send_loop import Loan
from engine.network.stomp.subscriptions import Subscriptions
from engine.network.stomp.transactions import Transactions
from engine.network.stomp.unread import Unread
from engine.network.wire import STALL_SECONDS
from engine.protocols.stomp.forms import FLAG
from engine.protocols.stomp.frames import Frame, encode

_PARTING_SECONDS = 2.0  # how long a last write may wait for a client that does not read
_CLOSING_SECONDS = 0.25  # how long a client gets to close first
_LONGEST_NAME = 200  # as it is listed
_KEPT_HANDLES = 1024
_STREAK = 4  # plain sends in a row, after which the connection goes to the `SendLoop`
_ANSWERS = ("ACK", "NACK")


class Session(Resource):
    """One STOMP connection after its login."""

    def __init__(self, caller: Caller, node: Node, greeting: Frame, server: ServerContext) -> None:
        self._wire = caller.wire
        self._send_loop = server.send_loop
        self._streak = 0
        self._over = False
        self._awaits_receipt = False
        self._unread = Unread(node, caller.wire)
        context = ConnectionContext(caller.wire, Destinations(node), server, self._unread)
        client_id = greeting.headers.get("client-id")
        caller.name = (client_id or "")[:_LONGEST_NAME]
        self._sender = _Sender(context.destinations)
        self._subscriptions = Subscriptions(context, client_id, caller.subscriptions)
        self._transactions = Transactions(node)
        self._handlers: dict[str, Callable[[Frame], None]] = {
            "SUBSCRIBE": self._subscriptions.subscribe,
            "UNSUBSCRIBE": self._subscriptions.unsubscribe,
            "BEGIN": self._transactions.begin,
            "COMMIT": self._transactions.commit,
            "ABORT": self._transactions.abort,
            "DISCONNECT": self._disconnect,
        }

    def run(self, longest_silence: float | None) -> None:
        """Reads and carries out frames until the client disconnects or is refused."""
        while not self._over:
            if self._streak < _STREAK or self._wire.parser.held_bytes:
                self._take_in([self._wire.read(longest_silence)])
            else:
                self._streak = 0
                self._send_loop.serve(loan := Loan(self._wire, self._store_plain))
                self._wire.write(loan.unwritten)
                self._take_in(loan.frames, loan.error)

    def close(self) -> None:
        self._end()
        self._subscriptions.close()

    def await_disconnect(self) -> None:
        """Waits to learn if the client reads the receipt of its DISCONNECT, and so all before."""
        if not (self._awaits_receipt and self._unread):
            return
        # Once both ends have shut down, no reset could tell of unread input.
        has_read = self._wire.await_closing(_CLOSING_SECONDS)
        if has_read is None:
            self._wire.stop_writing()
            has_read = self._wire.await_closing(STALL_SECONDS)
        if has_read:
            self._unread.confirm()

    def _disconnect(self, frame: Frame) -> None:
        arrived = self._wire.arrived
        self._end()
        self._unread.cut_off(arrived)
        self._awaits_receipt = "receipt" in frame.headers

    def _take_in(self, frames: list[Frame], fault: MessagingError | None = None) -> None:
        """Carries out these frames and all others that have come whole, up to any `fault`."""
        try:
            frames += () if fault else iter(self._wire.parser.next, None)
        except ProtocolError as error:
            fault = error
        for frame in frames:
            trim_if_old(self._wire, frame)
        for _, alike in groupby(frames, self._commit_group):
            self._carry_out(list(alike))
            if self._over:
                return
            self._subscriptions.start()
        if fault:
            raise fault
        self._streak = self._streak + 1 if frames and self._sender.are_plain(frames) else 0

    def _store_plain(self, frames: list[Frame]) -> bytes | None:
        """Stores frames for the `SendLoop` and gives their receipts, unless they need more."""
        for frame in frames:
            trim_if_old(self._wire, frame)
        with suppress(MessagingError):  # which this thread meets again, and reports
            if self._sender.are_plain(frames):
                self._sender.send_plain(frames)
                return self._receipts(frames)
        return None

    def _commit_group(self, frame: Frame) -> object:
        """A key that is equal for frames that can share a commit."""
        transaction = frame.headers.get("transaction")
        if frame.command == "SEND":
            return None if transaction is None else (transaction, frame.headers.get("destination"))
        if frame.command in _ANSWERS and transaction is None:
            try:
                if delivery := self._subscriptions.answered_by(frame):
                    return delivery[0], _outcome(frame)
            except MessagingError:  # it comes up again in the frame's turn
                pass
        return id(frame)

    def _carry_out(self, frames: list[Frame]) -> None:
        first = frames[0]
        try:
            if first.command == "SEND":
                self._send(frames)
            elif first.command in _ANSWERS:
                self._answer(frames)
            else:
                self._handlers.get(first.command, _unknown)(first)
        except MessagingError as error:
            if len(frames) == 1 or isinstance(error, TransactionAborted):
                self._refuse(first, error)
            for frame in frames:  # nothing was stored; this finds whose error it is
                if not self._over:
                    self._carry_out([frame])
        else:
            if receipts := self._receipts(frames):
                self._wire.write(receipts)

    def _send(self, frames: list[Frame]) -> None:
        for frame in frames:
            if reply_to := frame.headers.get("reply-to"):
                self._subscriptions.await_replies(reply_to)
        self._sender.send(frames, self._transactions.of(frames[0]))

    def _answer(self, frames: list[Frame]) -> None:
        deliveries = filter(None, map(self._subscriptions.answered_by, frames))
        self._transactions.answer(frames[0], deliveries, _outcome(frames[0]))

    def _receipts(self, frames: list[Frame]) -> bytes:
        version = self._wire.parser.version
        return b"".join(
            encode("RECEIPT", {"receipt-id": frame.headers["receipt"]}, b"", version)
            for frame in frames
            if "receipt" in frame.headers
        )

    def _refuse(self, frame: Frame, error: MessagingError) -> None:
        self._end()
        receipt = frame.headers.get("receipt")
        refuse(self._wire, error, None if receipt is None else {"receipt-id": receipt})

    def _end(self) -> None:
        """Puts back all that is held, before the last frame tells the client of the end."""
        self._over = True
        self._wire.write_patience = _PARTING_SECONDS
        with suppress(MessagingError):  # closing the node releases what is left
            self._transactions.abort_all()
        self._subscriptions.stop()


class _Sender:
    """Stores one connection's SEND frames, and keeps the queues that it has used open."""

    def __init__(self, destinations: Destinations) -> None:
        self._destinations = destinations
        self._handles: dict[str, Queue] = {}

    def are_plain(self, frames: Sequence[Frame]) -> bool:
        """Whether they are all sends to one open queue, outside transactions and requests."""
        name = frames[0].headers.get("destination")
        return name in self._handles and all(
            frame.command == "SEND"
            and frame.headers.get("destination") == name
            and "transaction" not in frame.headers
            and not frame.headers.get("reply-to", "").startswith(TEMPORARY_QUEUE)
            for frame in frames
        )

    def send_plain(self, frames: Sequence[Frame]) -> None:
        """Stores frames that `are_plain`, all or none."""
        queue = self._handles[_destination(frames[0])]
        queue.send_many([message_of(frame, self._destinations) for frame in frames])

    def send(self, frames: Sequence[Frame], transaction: Transaction | None) -> None:
        """Stores all the frames or none. In a transaction, they must have one destination."""
        runs = [(name, list(run)) for name, run in groupby(frames, _destination)]
        if len(runs) == 1:
            self._send_to(*runs[0], transaction)
            return
        with self._destinations.node.transaction() as together:
            for destination, run in runs:
                self._send_to(destination, run, together)

    def _send_to(self, name: str, frames: list[Frame], transaction: Transaction | None) -> None:
        messages = [message_of(frame, self._destinations) for frame in frames]
        try:
            self._store(name, messages, transaction)
        except QueueNotFound:
            # A requester that has left must not end the connection of whoever answers it.
            if not is_temporary(name) or any("receipt" in frame.headers for frame in frames):
                raise

    def _store(self, name: str, messages: list[Message], transaction: Transaction | None) -> None:
        if queue := self._handles.get(name):
            with suppress(QueueNotFound):  # it was deleted, so this is a first use again
                queue.send_many(messages, transaction=transaction)
                return
            self._handles.pop(name).close()
        if len(self._handles) >= _KEPT_HANDLES:
            self._handles.pop(next(iter(self._handles))).close()
        queue = self._handles[name] = self._destinations.open(name, Access.SEND)
        queue.send_many(messages, transaction=transaction)


def _destination(frame: Frame) -> str:
    return required(frame, "destination")


def _outcome(frame: Frame) -> Outcome:
    if frame.command == "ACK":
        return Outcome.CONSUMED
    return Outcome.DEAD if option(frame, FLAG, "requeue") is False else Outcome.REQUEUED


def _unknown(frame: Frame) -> None:
    raise ProtocolError(f"“{frame.command[:30]}” is no command for a connected client.")
