"""The steps of administration on a local node."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from engine.api.actions import STEP_MESSAGES, Actions, Revivals
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.local.jobs import actionlog, doubts, relaying, sending, shelves, undoing
from engine.local.jobs.reading import whole_number
from engine.local.queue import LocalQueue
from engine.local.storage.session import Session
from engine.local.transaction import LocalTransaction
from engine.model import envelope
from engine.model.actions import Action, Arrivals, Doubt, Peer, Settlement, Verb
from engine.model.errors import InvalidSetting, NodeError
from engine.model.message import Message
from engine.model.queues import Access

if TYPE_CHECKING:
    from engine.local.node import LocalNode

T = TypeVar("T")
Args = TypeVarTuple("Args")

_PAUSE_SECONDS = 0.0008  # after each step; a waiting writer tries again within 0.5 ms


class LocalActions(Actions):
    """The action log, the Trash and bulk work of a node file. Each step is one job."""

    def __init__(self, node: LocalNode) -> None:
        self.user = node.store.user
        self._node = node
        self._store = node.store
        self._database = node.store.database

    def log(self, limit: int = 1000) -> list[Action]:
        return self._database.read(actionlog.log, whole_number(limit, "The limit"))

    def reversible(self) -> list[Action]:
        return self._database.read(actionlog.reversible)

    def transaction(self) -> Transaction:
        transaction = LocalTransaction(self._database, self._store.owner)
        transaction.undoable = True
        return transaction

    def begin(self, verb: Verb, queue: Queue, detail: str = "", peer: Peer | None = None) -> int:
        return self._step(actionlog.begin, verb, queue.address, detail, peer, sync=False)

    def remove(
        self, action: int, queue: Queue, keys: Sequence[int], transaction: Transaction | None = None
    ) -> tuple[int, int]:
        own, some = self._own(queue, Access.RECEIVE), _first(keys)
        if transaction is None:
            return len(some), self._step(relaying.remove, action, own.id, some)
        return len(some), own.join(transaction).run(
            doubts.remove_held, action, own.id, some, sync=True
        )

    def relay(
        self, action: int, queue: Queue, keys: Sequence[int], to: Queue, revivals: Revivals = None
    ) -> tuple[int, int]:
        source, target = self._own(queue, Access.RECEIVE), self._own(to, Access.SEND)
        return self._step(
            relaying.relay, action, source.id, _first(keys), target.id, revivals or {}
        )

    def replace_many(
        self, action: int, queue: Queue, new: Mapping[int, Message], to: Queue
    ) -> tuple[int, list[str]]:
        source, target = self._own(queue, Access.RECEIVE), self._own(to, Access.SEND)
        keys = _first(list(new))
        sealed = dict(zip(keys, self._store.outbox.stamp(new[key] for key in keys), strict=True))
        return self._step(relaying.replace, action, source.id, sealed, target.id)

    def hold(self, queue: Queue, keys: Sequence[int], transaction: Transaction) -> list[Message]:
        own = self._own(queue, Access.RECEIVE)
        return own.join(transaction).run(relaying.hold, own.id, _first(keys))

    def put(self, action: int, queue: Queue, messages: Sequence[Message]) -> None:
        self._step(relaying.put, action, self._own(queue, Access.SEND).id, self._sealed(messages))

    def note_step(
        self, action: int, queue: Queue, doubt: Doubt | None, transaction: Transaction
    ) -> None:
        own = self._own(queue, Access.RECEIVE)
        own.join(transaction).run(doubts.note, action, own.id, doubt, sync=True)

    def doubts(self, queue: Queue) -> list[Doubt]:
        own = self._own(queue, Access.RECEIVE)
        self._store.release_dead_owners()
        return self._database.read(doubts.abandoned, own.id)

    def arrivals(self, action: int, queue: Queue, before: int, count: int) -> Arrivals:
        own = self._own(queue, Access.SEND)
        return self._step(doubts.arrivals, action, own.address, before, count)

    def settle(self, action: int, queue: Queue, batch: int, stored: list[int]) -> Settlement:
        return self._step(doubts.settle, action, self._own(queue, Access.RECEIVE).id, batch, stored)

    def deliver(self, queue: Queue, messages: Sequence[Message]) -> None:
        self._step(relaying.deliver, self._own(queue, Access.SEND).id, self._sealed(messages))

    def forward(self, queue: Queue, messages: Sequence[Message], transaction: Transaction) -> None:
        own, now = self._own(queue, Access.SEND), self._database.clock()
        if sealed := [envelope.readmit(each, now) for each in messages]:
            own.join(transaction).run(sending.send, own.id, sealed)

    def stage(self, action: int, queue: Queue, messages: Iterable[Message]) -> None:
        own, sealed = self._own(queue, Access.SEND), self._sealed(list(messages))
        self._step(relaying.stage, action, own.id, sealed, self._store.owner.id(), sync=False)

    def publish(self, action: int, count: int) -> None:
        self._step(relaying.publish, action, count)
        with suppress(NodeError):  # they are stored, and an error would have them imported twice
            self._merge()

    def abandon(self, action: int) -> None:
        def drop(session: Session) -> None:
            actionlog.make_final(session, action, session.now)

        try:
            self._database.write(drop)
        except NodeError:
            self._database.pending_cleanups.add(drop)
            raise

    def undo_or_redo(self, action: int, undo: bool, progress: Progress) -> None:
        if undo:
            progress.total = total = self._step(undoing.restore, action)
            self._merge(progress)  # it is not to be cancelled: any connection would finish it
            progress.done = total
        elif self._database.read(actionlog.one, action).verb is Verb.DELETE_QUEUE:
            progress.total = progress.done = self._step(undoing.delete_again, action)
        else:
            after: int | None = 0
            while after is not None and not progress.cancelled:
                count, after = self._step(undoing.purge_again, action, after)
                progress.done += count

    def batches(self, action: int) -> int:
        return self._database.read(undoing.batch_count, action)

    def reverse_batch(
        self, action: int, batch: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        return self._step(undoing.reverse_batch, action, batch, undo, only, dry)

    def shelved(self, action: int, batch: int) -> list[int]:
        return self._step(undoing.shelved, action, batch, sync=False)

    def restore_copies(self, action: int, progress: Progress) -> None:
        count, whole = 0, False
        try:
            for batch in range(self.batches(action)):
                if progress.cancelled:
                    return
                restored = self._step(undoing.restore_copies, action, batch)
                count += restored
                progress.done += restored
            whole = True
        finally:
            if count:
                self._step(actionlog.conclude, action, Verb.RESTORE, count, whole)

    def conclude(self, action: int, undo: bool, count: int, whole: bool) -> None:
        self._step(actionlog.conclude, action, Verb.UNDO if undo else Verb.REDO, count, whole)

    def empty_trash(self, actions: Iterable[int] | None, progress: Progress) -> None:
        self._step(actionlog.empty_trash, None if actions is None else list(actions))
        self._store.housekeeper.give_back_space(progress)

    def _sealed(self, messages: Sequence[Message]) -> list[envelope.Envelope]:
        return envelope.admit(messages, self._database.clock(), self._store.outbox.stamp)

    def _merge(self, progress: Progress | None = None) -> None:
        while self._database.read(shelves.is_merging):
            count = self._step(shelves.merge)
            if progress:
                progress.done += count or 0

    def _step(self, job: Callable[[Session, *Args], T], *args: *Args, sync: bool = True) -> T:
        """Runs a job that writes, and then pauses so that other writers get their turn."""
        self._node.check_writable()
        result = self._database.write(job, *args, sync=sync)
        time.sleep(_PAUSE_SECONDS)
        return result

    def _own(self, queue: Queue, access: Access) -> LocalQueue:
        """Checks that a queue belongs to this connection and allows that access."""
        if not isinstance(queue, LocalQueue) or queue.node is not self._node:
            raise InvalidSetting("The queue belongs to another connection.")
        queue.check(access)
        return queue


def _first(keys: Sequence[int]) -> list[int]:
    return [whole_number(int(key), "A key") for key in keys[:STEP_MESSAGES]]
