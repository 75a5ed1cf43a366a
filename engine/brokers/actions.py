"""The steps of administration on a broker.

A step publishes, waits for the confirmation, writes its copy to the undo store, and only then
removes the originals. A break in between can leave a message twice, and never loses one.
"""

from __future__ import annotations

import platform
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from engine.api.actions import STEP_MESSAGES, Actions, Revivals
from engine.api.arguments import count_of
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.api.transaction import Transaction
from engine.brokers import internal_steps, reading, steplock
from engine.brokers.claims import Claim, ClaimedMessage
from engine.brokers.crossing import BrokerCrossing
from engine.brokers.driver import RawMessage
from engine.brokers.purging import Purging
from engine.brokers.queue import BrokerQueue
from engine.brokers.spool import Spool
from engine.brokers.trash import BrokerTrash
from engine.brokers.undo_run import UndoRun
from engine.brokers.undo_store import CrossingStep, InternalStep, UndoBatch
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
    """`Actions` on a broker, with the log and the Trash in this user's undo store."""

    def __init__(self, node: BrokerNode) -> None:
        self.user = identity.user()
        self.log_name = f"{platform.node()}:{home()}"
        self.trash = BrokerTrash(node)
        self.purging = Purging(node, self)
        self._node = node
        self._store = self.trash.store
        self._crossing = BrokerCrossing(node, self.trash)
        self._under_way: set[int] = set()  # the moves whose steps this connection has locked
        self._depths: WeakKeyDictionary[Claim, int] = WeakKeyDictionary()
        self._staged: dict[int, tuple[str, Spool]] = {}
        self._undo_runs: dict[tuple[int, int], UndoRun] = {}  # by thread and action

    def log(self, limit: int = 1000) -> list[Action]:
        return self.trash.dated(self._store.log(count_of(limit, "The limit")))

    def reversible(self) -> list[Action]:
        return self.trash.kept()

    def transaction(self) -> Transaction:
        return UndoableTransaction(self._node, self.trash)

    def begin(self, verb: Verb, queue: Queue, detail: str = "", peer: Peer | None = None) -> int:
        self._node.check_writable()
        if peer:
            trust.note_named(peer.location)
        return self._store.begin(self._node.clock(), verb, queue.address, detail, peer)

    def remove(
        self, action: int, queue: Queue, keys: Sequence[int], transaction: Transaction | None = None
    ) -> tuple[int, int]:
        own = self._own(queue, Access.RECEIVE)
        with self._claim(own, keys) as claim:
            covered, claimed = claim.claimed(keys)
            batch = UndoBatch(own.address, _raw_messages(claimed))
            if action in self._under_way:  # a move to another node, which has its own note
                self._finish(action, claim, claimed, batch)
                self._store.note_step(action, own.address, None)
            elif claimed:
                step = InternalStep(self._store.batch_count(action), self._depths[claim])
                with internal_steps.noted(self._store, action, step):
                    self._finish(action, claim, claimed, batch)
        return covered, len(claimed)

    def relay(
        self, action: int, queue: Queue, keys: Sequence[int], to: Queue, revivals: Revivals = None
    ) -> tuple[int, int]:
        source, target = self._own(queue, Access.RECEIVE), self._own(to, Access.SEND)
        if source.address == target.address:
            raise AccessDenied(f"The messages are in “{source.address}” already.")
        target.check_keeps()
        driver, revivals = self._node.driver, revivals or {}
        with self._claim(source, keys) as claim:
            covered, listed = claim.listed(keys)
            went = None
            # The broker's own move removes only the broker's own marks.
            if listed and all(driver.suffices(revivals.get(key)) for key in listed):
                went = driver.relay(source.address, listed.values(), target.address)
            if went is None:
                covered, claimed = claim.claimed(keys)
                new = [driver.revived(each.raw, revivals.get(each.key)) for each in claimed]
                return covered, self._publish_and_remove(
                    action, claim, source, claimed, target, new
                )
        moved = {key: listed[key] for key, has_gone in zip(listed, went, strict=True) if has_gone}
        if moved:
            batch = UndoBatch(source.address, list(moved.values()), target.address, by_broker=True)
            self._node.report_gone(source.address, list(moved))
            self._node.report(target.address)
            self.trash.record(action, len(moved), batch)
        return covered, len(moved)

    def replace_many(
        self, action: int, queue: Queue, new: Mapping[int, Message], to: Queue
    ) -> tuple[int, list[str]]:
        source, target = self._own(queue, Access.RECEIVE), self._own(to, Access.SEND)
        target.check_keeps()
        keys = list(new)[:STEP_MESSAGES]
        stamped = dict(zip(keys, self._node.stamp([new[key] for key in keys]), strict=True))
        raw_messages = {
            key: self._node.driver.raw_message(each.whole()) for key, each in stamped.items()
        }
        with self._claim(source, keys) as claim:
            covered, claimed = claim.claimed(keys)
            self._publish_and_remove(
                action, claim, source, claimed, target, [raw_messages[p.key] for p in claimed]
            )
        return covered, [stamped[each.key].message.id for each in claimed]

    def hold(self, queue: Queue, keys: Sequence[int], transaction: Transaction) -> list[Message]:
        claiming = self._own(queue, Access.RECEIVE).claim(keys, Progress())
        claim = self._node.own(transaction).until_the_end.enter_context(claiming)
        claimed: list[ClaimedMessage] = []
        while keys and not claimed:
            covered, claimed = claim.claimed(keys)
            keys = keys[covered:]
        return [reading.message_of(self._node.driver, each.raw, each.key) for each in claimed]

    def put(self, action: int, queue: Queue, messages: Sequence[Message]) -> None:
        own, raw_messages = self._own(queue, Access.SEND), self._readmitted(messages)
        if (entry := self._store.entry(action)) and entry.verb is Verb.MOVE_IN:
            own.check_keeps()
            self._crossing.put(action, own, raw_messages, entry.count)
        else:
            self._node.publish(
                own.address, raw_messages, lambda at: self.trash.record(action, len(at))
            )

    def note_step(
        self, action: int, queue: Queue, doubt: Doubt | None, transaction: Transaction
    ) -> None:
        own, step = self._own(queue, Access.RECEIVE), None
        if action not in self._under_way:
            ending = self._node.own(transaction).until_the_end
            ending.enter_context(steplock.held(self._store.lock_path(action)))
            ending.callback(self._under_way.discard, action)
            self._under_way.add(action)
        if doubt:
            if (entry := self._store.entry(action)) is None or entry.state is ActionState.FINAL:
                raise NothingToUndo("The Trash was emptied meanwhile, so the action stopped.")
            with own.claim(doubt.keys, Progress()) as claim:
                step = CrossingStep(
                    _raw_messages(claim.claimed(doubt.keys)[1]), doubt.before, doubt.depth, doubt
                )
        self._store.note_step(action, own.address, step)

    def recover(self, progress: Progress) -> int:
        self._node.check_writable()
        return internal_steps.recover(self._node, self._store, progress)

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
        raw_messages = self._readmitted(list(messages))
        self._staged.setdefault(action, (name, Spool()))[1].extend(raw_messages)

    def publish(self, action: int, count: int) -> None:
        """Publishes what was staged. A broker may store only some, and the error says how many."""
        name, spool = self._staged.pop(action)
        stored: list[int] = []
        try:
            for raw_messages in spool.steps():
                self._node.publish(name, raw_messages, lambda some: stored.append(len(some)))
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
        self._store.action(action)
        return self._store.batch_count(action)

    def reverse_batch(
        self, action: int, batch: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        self._node.check_writable()
        with self.undo_run(action) as run:
            return run.reverse_batch(batch, undo, only, dry)

    def shelved(self, action: int, batch: int) -> list[int]:
        if (found := self._store.batch(action, batch)) is None:
            raise NothingToUndo("That action has become final.")
        step, undone = found
        return sorted(set(range(len(step.taken))) - undone if step.source else undone)

    def restore_copies(self, action: int, progress: Progress) -> None:
        self._node.check_writable()
        entry, _ = self._store.action(action)
        if (step := self._store.step(action)) and entry.count > step.before:
            # Or its settling would take the restored copies for originals that came back.
            self._store.note_step(action, entry.queue, None)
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
        """The `UndoRun` of an action during the block. Nested calls share it."""
        if outer := self._undo_runs.get(whose := (threading.get_ident(), action)):
            yield outer
            return
        with UndoRun(self._node, self._store, action) as self._undo_runs[whose]:
            try:
                yield self._undo_runs[whose]
            finally:
                del self._undo_runs[whose]

    def conclude(self, action: int, undo: bool, count: int, whole: bool) -> None:
        self.trash.conclude(action, Verb.UNDO if undo else Verb.REDO, count, whole)

    def empty_trash(self, actions: Iterable[int] | None, progress: Progress) -> None:
        self._node.check_writable()
        progress.done += self.trash.empty(None if actions is None else set(actions))

    def _publish_and_remove(
        self,
        action: int,
        claim: Claim,
        source: BrokerQueue,
        claimed: list[ClaimedMessage],
        target: BrokerQueue,
        new: list[RawMessage],
    ) -> int:
        """One step: publishes `new` to the target, then removes the originals of those stored."""

        def finish(stored: Sequence[int]) -> None:
            going, put = [claimed[at] for at in stored], [new[at] for at in stored]
            taken = _raw_messages(going)
            batch = UndoBatch(source.address, taken, target.address, None if put == taken else put)
            self._finish(action, claim, going, batch)

        if claimed:
            old = _raw_messages(claimed)
            planned = UndoBatch(source.address, old, target.address, None if new == old else new)
            number, depth = self._store.batch_count(action), self._node.driver.depth(target.address)
            step = InternalStep(number, self._depths[claim], depth, planned)
            with internal_steps.noted(self._store, action, step):
                self._node.publish(target.address, new, finish)
        return len(claimed)

    @contextmanager
    def _claim(self, queue: BrokerQueue, keys: Sequence[int]) -> Iterator[Claim]:
        """The queue's claim, with the depth that it had before any message was held."""
        with queue.claim(keys, Progress()) as claim:
            if claim not in self._depths:
                self._depths[claim] = queue.stats().ready
            yield claim

    def _finish(
        self, action: int, claim: Claim, claimed: list[ClaimedMessage], batch: UndoBatch
    ) -> None:
        if claimed and batch.source is not None:
            self.trash.record(action, len(claimed), batch)
            claim.commit(claimed)
            self._depths[claim] -= len(claimed)
            self._node.report_gone(batch.source, [each.key for each in claimed])

    def _readmitted(self, messages: Sequence[Message]) -> list[RawMessage]:
        sealed = envelope.admit(messages, self._node.clock(), self._node.stamp)
        return [self._node.driver.raw_message(each.whole()) for each in sealed]

    def _own(self, queue: Queue, access: Access) -> BrokerQueue:
        if not isinstance(queue, BrokerQueue) or queue.node is not self._node:
            raise InvalidSetting("The queue belongs to another connection.")
        queue.check(access)
        return queue


def _raw_messages(claimed: Iterable[ClaimedMessage]) -> list[RawMessage]:
    return [each.raw for each in claimed]
