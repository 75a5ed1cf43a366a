"""The steps of administration on a broker.

A step publishes, waits for the confirmation, writes its copy to the ledger, and only then removes
the originals. A break in between can leave a message twice, and never loses one.
"""

from __future__ import annotations

import platform
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from engine.api.actions import STEP_MESSAGES, Actions
from engine.api.arguments import count_of
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.brokers import internal_steps, reading, steplock
from engine.brokers.claims import Claim, Piece
from engine.brokers.crossing import BrokerCrossing
from engine.brokers.driver import RawMessage
from engine.brokers.purging import Purging
from engine.brokers.queue import BrokerQueue
from engine.brokers.spool import Spool
from engine.brokers.trash import BrokerTrash
from engine.brokers.undo_run import UndoRun
from engine.brokers.undo_store import Batch, Exchange, Step
from engine.brokers.undoable import UndoableTransaction
from engine.home import home
from engine.model import envelope, identity
from engine.model.actions import Action, ActionState, Arrivals, Doubt, Peer, Settlement, Verb
from engine.model.errors import (
    AccessDenied,
    InvalidSetting,
    MessagingError,
    NothingToUndo,
    PartlyStored,
)
from engine.model.message import Message
from engine.model.queues import Access
from engine.network.remote import trust

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class BrokerActions(Actions):
    def __init__(self, node: BrokerNode) -> None:
        self.user = identity.user()
        self.log_name = f"{platform.node()}:{home()}"
        self.trash = BrokerTrash(node)
        self.purging = Purging(node, self)
        self._node = node
        self._ledger = self.trash.ledger
        self._crossing = BrokerCrossing(node, self.trash)
        self._under_way: set[int] = set()  # the moves whose steps this connection has locked
        self._depths: WeakKeyDictionary[Claim, int] = WeakKeyDictionary()
        self._staged: dict[int, tuple[str, Spool]] = {}
        self._undo_runs: dict[tuple[int, int], UndoRun] = {}  # by thread and action

    def log(self, limit: int = 1000) -> list[Action]:
        return self.trash.dated(self._ledger.log(count_of(limit, "The limit")))

    def reversible(self) -> list[Action]:
        return self.trash.kept()

    def transaction(self) -> Transaction:
        return UndoableTransaction(self._node, self.trash)

    def begin(self, verb: Verb, queue: Queue, detail: str = "", peer: Peer | None = None) -> int:
        self._node.check_writable()
        if peer:
            trust.note_named(peer.location)
        return self._ledger.begin(self._node.clock(), verb, queue.address, detail, peer)

    def remove(
        self, action: int, queue: Queue, keys: Sequence[int], transaction: Transaction | None = None
    ) -> tuple[int, int]:
        own = self._own(queue, Access.RECEIVE)
        with self._claim(own, keys) as claim:
            covered, pieces = claim.pieces(keys)
            batch = Batch(own.address, _parcels(pieces))
            if action in self._under_way:  # a move to another node, which has its own note
                self._finish(action, claim, pieces, batch)
                self._ledger.note_step(action, own.address, None)
            elif pieces:
                exchange = Exchange(self._ledger.batch_count(action), self._depths[claim])
                with internal_steps.noted(self._ledger, action, exchange):
                    self._finish(action, claim, pieces, batch)
        return covered, len(pieces)

    def relay(self, action: int, queue: Queue, keys: Sequence[int], to: Queue) -> tuple[int, int]:
        source, target = self._own(queue, Access.RECEIVE), self._own(to, Access.SEND)
        if source.address == target.address:
            raise AccessDenied(f"The messages are in “{source.address}” already.")
        driver = self._node.driver
        with self._claim(source, keys) as claim:
            covered, listed = claim.listed(keys)
            went = driver.relay(source.address, listed.values(), target.address) if listed else None
            if went is None:
                covered, pieces = claim.pieces(keys)
                new = [driver.revived(each.parcel) for each in pieces]
                return covered, self._exchange(action, claim, source, pieces, target, new)
        moved = {key: listed[key] for key, has_gone in zip(listed, went, strict=True) if has_gone}
        if moved:
            batch = Batch(source.address, list(moved.values()), target.address, by_broker=True)
            self._node.report_gone(source.address, list(moved))
            self._node.report(target.address)
            self.trash.record(action, len(moved), batch)
        return covered, len(moved)

    def replace_many(
        self, action: int, queue: Queue, new: Mapping[int, Message], to: Queue
    ) -> tuple[int, list[str]]:
        source, target = self._own(queue, Access.RECEIVE), self._own(to, Access.SEND)
        keys = list(new)[:STEP_MESSAGES]
        stamped = dict(zip(keys, self._node.stamp([new[key] for key in keys]), strict=True))
        parcels = {key: self._node.driver.parcel(each.whole()) for key, each in stamped.items()}
        with self._claim(source, keys) as claim:
            covered, pieces = claim.pieces(keys)
            self._exchange(action, claim, source, pieces, target, [parcels[p.key] for p in pieces])
        return covered, [stamped[each.key].message.id for each in pieces]

    def hold(self, queue: Queue, keys: Sequence[int], transaction: Transaction) -> list[Message]:
        claiming = self._own(queue, Access.RECEIVE).claim(keys, Progress())
        claim = self._node.own(transaction).until_the_end.enter_context(claiming)
        pieces: list[Piece] = []
        while keys and not pieces:
            covered, pieces = claim.pieces(keys)
            keys = keys[covered:]
        return [reading.message_of(self._node.driver, each.parcel, each.key) for each in pieces]

    def put(self, action: int, queue: Queue, messages: Sequence[Message]) -> None:
        own, parcels = self._own(queue, Access.SEND), self._readmitted(messages)
        if (entry := self._ledger.entry(action)) and entry.verb is Verb.MOVE_IN:
            self._crossing.put(action, own, parcels, entry.count)
        else:
            self._node.publish(own.address, parcels, lambda at: self.trash.record(action, len(at)))

    def note_step(
        self, action: int, queue: Queue, doubt: Doubt | None, transaction: Transaction
    ) -> None:
        own, step = self._own(queue, Access.RECEIVE), None
        if action not in self._under_way:
            ending = self._node.own(transaction).until_the_end
            ending.enter_context(steplock.held(self._ledger.lock_path(action)))
            ending.callback(self._under_way.discard, action)
            self._under_way.add(action)
        if doubt:
            if (entry := self._ledger.entry(action)) is None or entry.state is ActionState.FINAL:
                raise NothingToUndo("The Trash was emptied meanwhile, so the action stopped.")
            with own.claim(doubt.keys, Progress()) as claim:
                step = Step(_parcels(claim.pieces(doubt.keys)[1]), doubt.before, doubt.depth, doubt)
        self._ledger.note_step(action, own.address, step)

    def recover(self, progress: Progress) -> int:
        self._node.check_writable()
        return internal_steps.recover(self._node, self._ledger, progress)

    def doubts(self, queue: Queue) -> list[Doubt]:
        return self._crossing.doubts(self._own(queue, Access.RECEIVE))

    def arrivals(self, action: int, queue: Queue, before: int, count: int) -> Arrivals:
        return self._crossing.arrivals(action, self._own(queue, Access.SEND), before, count)

    def settle(self, action: int, queue: Queue, batch: int, stored: list[int]) -> Settlement:
        return self._crossing.settle(action, self._own(queue, Access.RECEIVE), batch, stored)

    def deliver(self, queue: Queue, messages: Sequence[Message]) -> None:
        self._node.publish(self._own(queue, Access.SEND).address, self._readmitted(messages))

    def stage(self, action: int, queue: Queue, messages: Iterable[Message]) -> None:
        name = self._own(queue, Access.SEND).address
        parcels = self._readmitted(list(messages))
        self._staged.setdefault(action, (name, Spool()))[1].extend(parcels)

    def publish(self, action: int, count: int) -> None:
        """A broker cannot publish them as one, so a failure says how many it has stored."""
        name, spool = self._staged.pop(action)
        stored: list[int] = []
        try:
            for parcels in spool.steps():
                self._node.publish(name, parcels, lambda some: stored.append(len(some)))
        except MessagingError as error:
            if not stored:
                raise
            raise PartlyStored(f"The broker stored {sum(stored):,} of {count:,}. {error}") from None
        finally:
            if stored:
                self.trash.record(action, sum(stored))

    def abandon(self, action: int) -> None:
        self._staged.pop(action, None)

    def undo_or_redo(self, action: int, undo: bool, progress: Progress) -> None:
        self._node.check_writable()
        self.purging.undo_or_redo(action, undo, progress)

    def batches(self, action: int) -> int:
        self._ledger.action(action)
        return self._ledger.batch_count(action)

    def reverse_batch(
        self, action: int, batch: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        self._node.check_writable()
        with self.undo_run(action) as run:
            return run.reverse_batch(batch, undo, only, dry)

    def shelved(self, action: int, batch: int) -> list[int]:
        if (found := self._ledger.batch(action, batch)) is None:
            raise NothingToUndo("That action has become final.")
        step, undone = found
        return sorted(set(range(len(step.taken))) - undone if step.source else undone)

    def restore_copies(self, action: int, progress: Progress) -> None:
        self._node.check_writable()
        entry, _ = self._ledger.action(action)
        if (step := self._ledger.step(action)) and entry.count > step.before:
            # Or its settling would take the restored copies for originals that came back.
            self._ledger.note_step(action, entry.queue, None)
        before, whole = progress.done, False
        try:
            with self.undo_run(action) as run:
                for batch in range(self.batches(action)):
                    if progress.cancelled:
                        return
                    run.restore_copies(batch, progress)
            whole = True
        finally:
            if count := progress.done - before:
                self.trash.conclude(action, Verb.RESTORE, count, whole)

    @contextmanager
    def undo_run(self, action: int) -> Iterator[UndoRun]:
        """Inside another, it is that one."""
        if outer := self._undo_runs.get(whose := (threading.get_ident(), action)):
            yield outer
            return
        with UndoRun(self._node, self._ledger, action) as self._undo_runs[whose]:
            try:
                yield self._undo_runs[whose]
            finally:
                del self._undo_runs[whose]

    def conclude(self, action: int, undo: bool, count: int, whole: bool) -> None:
        self.trash.conclude(action, Verb.UNDO if undo else Verb.REDO, count, whole)

    def empty_trash(self, actions: Iterable[int] | None, progress: Progress) -> None:
        self._node.check_writable()
        progress.done += self.trash.empty(None if actions is None else set(actions))

    def _exchange(
        self,
        action: int,
        claim: Claim,
        source: BrokerQueue,
        pieces: list[Piece],
        target: BrokerQueue,
        new: list[RawMessage],
    ) -> int:
        def finish(stored: Sequence[int]) -> None:
            going, put = [pieces[at] for at in stored], [new[at] for at in stored]
            taken = _parcels(going)
            batch = Batch(source.address, taken, target.address, None if put == taken else put)
            self._finish(action, claim, going, batch)

        if pieces:
            old = _parcels(pieces)
            planned = Batch(source.address, old, target.address, None if new == old else new)
            number, depth = self._ledger.batch_count(action), target.facts().ready
            exchange = Exchange(number, self._depths[claim], depth, planned)
            with internal_steps.noted(self._ledger, action, exchange):
                self._node.publish(target.address, new, finish)
        return len(pieces)

    @contextmanager
    def _claim(self, queue: BrokerQueue, keys: Sequence[int]) -> Iterator[Claim]:
        """The queue's claim, with the depth that it had before any message was held."""
        with queue.claim(keys, Progress()) as claim:
            if claim not in self._depths:
                self._depths[claim] = queue.facts().ready
            yield claim

    def _finish(self, action: int, claim: Claim, pieces: list[Piece], batch: Batch) -> None:
        if pieces and batch.source is not None:
            self.trash.record(action, len(pieces), batch)
            claim.commit(pieces)
            self._depths[claim] -= len(pieces)
            self._node.report_gone(batch.source, [each.key for each in pieces])

    def _readmitted(self, messages: Sequence[Message]) -> list[RawMessage]:
        sealed = envelope.admit(messages, self._node.clock(), self._node.stamp)
        return [self._node.driver.parcel(each.whole()) for each in sealed]

    def _own(self, queue: Queue, access: Access) -> BrokerQueue:
        if not isinstance(queue, BrokerQueue) or queue.node is not self._node:
            raise InvalidSetting("The queue belongs to another connection.")
        queue.check(access)
        return queue


def _parcels(pieces: Iterable[Piece]) -> list[RawMessage]:
    return [each.parcel for each in pieces]
