"""The steps of administration on a remote node."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from engine.api.actions import STEP_MESSAGES, Actions, Revivals
from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.model.actions import Action, Arrivals, Doubt, Peer, Settlement, Verb
from engine.model.errors import MessageTooLarge
from engine.model.limits import MAX_BODY_BYTES
from engine.model.message import Message
from engine.network.remote import trust
from engine.network.remote.calling import Calls, Handle, read, uninterrupted
from engine.network.remote.connection import RemoteConnection
from engine.network.remote.methods import PORTION_BYTES
from engine.network.remote.packing import portions
from engine.network.remote.transaction import RemoteTransaction

T = TypeVar("T")

_FOLLOW_SECONDS = 0.1
_HANDLES = {"queue": "queue", "to": "queue", "transaction": "transaction"}


class RemoteActions(Actions):
    """`Actions` whose steps each run as a call on the server."""

    def __init__(
        self, calls: Calls, node: Node, user: str, staged_on: dict[int, RemoteConnection]
    ) -> None:
        self.user = user
        self._calls = calls
        self._node = node  # a node that nothing refers to closes itself
        self._staged_on = staged_on

    def log(self, limit: int = 1000) -> list[Action]:
        return self._call("log", limit=limit)

    def reversible(self) -> list[Action]:
        return self._call("reversible")

    def transaction(self) -> Transaction:
        return RemoteTransaction(self._calls, self._node, undoable=True)

    def begin(self, verb: Verb, queue: Queue, detail: str = "", peer: Peer | None = None) -> int:
        if peer:
            trust.note_named(peer.location)
        return self._call("begin", verb=verb, queue=queue, detail=detail, peer=peer)

    def remove(
        self, action: int, queue: Queue, keys: Sequence[int], transaction: Transaction | None = None
    ) -> tuple[int, int]:
        some = _first(keys)
        return self._call("remove", action=action, queue=queue, keys=some, transaction=transaction)

    def relay(
        self, action: int, queue: Queue, keys: Sequence[int], to: Queue, revivals: Revivals = None
    ) -> tuple[int, int]:
        some = _first(keys)[:STEP_MESSAGES]
        arguments = {"action": action, "queue": queue, "keys": some, "to": to}
        if revivals and (own := {key: revivals[key] for key in some if key in revivals}):
            return self._call("revive", **arguments, revivals=own)
        return self._call("relay", **arguments)

    def replace_many(
        self, action: int, queue: Queue, new: Mapping[int, Message], to: Queue
    ) -> tuple[int, list[str]]:
        portion = next(portions(islice(new.values(), STEP_MESSAGES)))
        some = dict(zip(map(int, new), portion, strict=False))
        return self._call("replace_many", action=action, queue=queue, new=some, to=to)

    def hold(self, queue: Queue, keys: Sequence[int], transaction: Transaction) -> list[Message]:
        return self._call("hold", queue=queue, keys=_first(keys), transaction=transaction)

    def put(self, action: int, queue: Queue, messages: Sequence[Message]) -> None:
        self._call("put", action=action, queue=queue, messages=_one_step(messages))

    def note_step(
        self, action: int, queue: Queue, doubt: Doubt | None, transaction: Transaction
    ) -> None:
        self._call("note_step", action=action, queue=queue, doubt=doubt, transaction=transaction)

    def doubts(self, queue: Queue) -> list[Doubt]:
        return self._call("doubts", queue=queue)

    def arrivals(self, action: int, queue: Queue, before: int, count: int) -> Arrivals:
        return self._call("arrivals", action=action, queue=queue, before=before, count=count)

    def settle(self, action: int, queue: Queue, batch: int, stored: list[int]) -> Settlement:
        return self._call("settle", action=action, queue=queue, batch=batch, stored=stored)

    def deliver(self, queue: Queue, messages: Sequence[Message]) -> None:
        self._call("deliver", queue=queue, messages=_one_step(messages))

    def stage(self, action: int, queue: Queue, messages: Iterable[Message]) -> None:
        for portion in portions(messages):
            self._call("stage", self._staging(action), action=action, queue=queue, messages=portion)

    def publish(self, action: int, count: int) -> None:
        self._call("publish", self._staging(action), action=action, count=count)
        del self._staged_on[action]

    def abandon(self, action: int) -> None:
        connection = self._staged_on.pop(action, None)
        if connection is None or connection.is_open:
            self._call("abandon", connection, action=action)

    def undo_or_redo(self, action: int, undo: bool, progress: Progress) -> None:
        self._follow("Actions.turn", progress, action=action, back=undo)

    def batches(self, action: int) -> int:
        return self._call("batches", action=action)

    def reverse_batch(
        self, action: int, batch: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        return self._call("swap", action=action, batch=batch, back=undo, only=only, dry=dry)

    def shelved(self, action: int, batch: int) -> list[int]:
        return self._call("shelved", action=action, batch=batch)

    def restore_copies(self, action: int, progress: Progress) -> None:
        self._follow("Actions.restore_copies", progress, action=action)

    def conclude(self, action: int, undo: bool, count: int, whole: bool) -> None:
        self._call("conclude", action=action, back=undo, count=count, whole=whole)

    def empty_trash(self, actions: Iterable[int] | None, progress: Progress) -> None:
        chosen = None if actions is None else list(actions)
        self._follow("Actions.empty_trash", progress, actions=chosen)

    def _staging(self, action: int) -> RemoteConnection:
        """The connection on which an action stages its messages.

        What is staged goes with its connection, so the rest must not follow on another.
        """
        if action not in self._staged_on:
            self._staged_on[action] = self._calls.client.connection()
        return self._staged_on[action]

    def _call(  # type: ignore[type-var]
        self, name: str, connection: RemoteConnection | None = None, /, **arguments: Any
    ) -> T:
        for argument, what in _HANDLES.items():
            self._calls.own(arguments.get(argument), what)
        return self._calls(f"Actions.{name}", None, None, connection, **arguments)

    def _follow(self, name: str, progress: Progress, **arguments: Any) -> None:
        """Keeps `progress` in step with its twin on the server, while the call runs."""
        calls, done_before, skipped_before = self._calls, progress.done, progress.skipped
        connection, twin = calls.client.connection(), Handle(calls)

        def catch_up() -> None:
            counts: Any = calls(
                "Progress.follow", twin, None, connection, cancel=progress.cancelled
            )
            total, done, skipped, progress.share = counts
            progress.total = progress.total if total is None else total
            progress.done, progress.skipped = done_before + done, skipped_before + skipped

        catch_up()
        with uninterrupted(connection):
            reply = calls.start(connection, name, None, None, arguments | {"progress": twin})
            try:
                while (result := reply.take(_FOLLOW_SECONDS)) is None:
                    catch_up()
            finally:
                if connection.is_open:
                    catch_up()
        read(name, result)


def _one_step(messages: Sequence[Message]) -> list[Message]:
    step, *rest = portions(messages, MAX_BODY_BYTES + PORTION_BYTES)
    if rest:
        raise MessageTooLarge("These messages are too many or too large for one step.")
    return step


def _first(keys: Sequence[int]) -> list[int]:
    return list(map(int, keys[:STEP_MESSAGES]))
