"""A broker's end of a move between nodes: notes each step, and settles those left in doubt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.brokers import searching, steplock
from engine.brokers.driver import RawMessage
from engine.brokers.internal_steps import is_refusal
from engine.brokers.queue import BrokerQueue
from engine.brokers.trash import BrokerTrash
from engine.brokers.undo_store import CrossingStep, UndoBatch
from engine.model import errors
from engine.model.actions import OVERTAKEN, ActionState, Arrivals, Doubt, Settlement, Verb
from engine.model.events import Change

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class BrokerCrossing:
    """The methods of `Actions` for a broker as the source or the target of such a move."""

    def __init__(self, node: BrokerNode, trash: BrokerTrash) -> None:
        self._node = node
        self._trash = trash
        self._store = trash.store

    def doubts(self, queue: BrokerQueue) -> list[Doubt]:
        """The steps out of the queue that nobody is taking."""
        found, store = [], self._store
        for action in store.actions_with_steps(queue.address):
            step = store.step(action)
            if step is None or step.doubt is None or steplock.is_held(store.lock_path(action)):
                continue
            if step == store.step(action):  # or else it has only just ended
                found.append(step.doubt)
        return found

    def put(
        self, action: int, queue: BrokerQueue, raw_messages: list[RawMessage], before: int
    ) -> None:
        """Publishes a step's copies, with a note that outlasts a break."""
        name, store = queue.address, self._store
        if (last := store.step(action)) and last.is_closed:
            raise errors.TransactionAborted(OVERTAKEN)
        depth = queue.stats().ready
        store.note_step(action, name, CrossingStep(raw_messages, before, depth))
        try:
            self._node.publish(
                name, raw_messages, lambda at: self._record(action, name, raw_messages, at)
            )
        except errors.PartlyStored as error:
            stored = set(error.stored)
            rest = [each for at, each in enumerate(raw_messages) if at not in stored]
            step = CrossingStep(rest, before + len(stored), depth + len(stored))
            store.note_step(action, name, None if is_refusal(error) else step)
            raise
        except errors.REFUSALS:
            store.note_step(action, name, None)
            raise
        store.note_step(action, name, None)

    def arrivals(self, action: int, queue: BrokerQueue, before: int, count: int) -> Arrivals:
        """What the undo store has recorded of the step, or else what the queue shows."""
        name, store = queue.address, self._store
        entry, step = store.entry(action), store.step(action)
        if entry is None or (entry.verb, entry.queue) != (Verb.MOVE_IN, name):
            return Arrivals(unknown=list(range(count)))
        is_unknown = bool(step and step.before >= before and (step.raw_messages or step.is_unknown))
        stored: list[int] = []
        if entry.count - before == count:
            stored = list(range(count))
        elif entry.count > before:
            last = store.batch(action, store.batch_count(action) - 1)
            stored, is_unknown = (last[0].places or [], is_unknown) if last else ([], True)
        elif step and step.raw_messages and step.before == before:
            stored = searching.arrived(queue, step.raw_messages, step.depth)
            self._record(action, name, step.raw_messages, stored)
        store.note_step(
            action, name, CrossingStep([], before, 0, is_closed=True, is_unknown=is_unknown)
        )
        return Arrivals(stored, sorted(set(range(count)) - set(stored)) if is_unknown else [])

    def settle(self, action: int, queue: BrokerQueue, batch: int, stored: list[int]) -> Settlement:
        """Removes the originals of the stored copies, which the broker has put back."""
        with steplock.held(self._store.lock_path(action)):
            step = self._store.step(action)
            if not (step and step.doubt and step.doubt.batch == batch):
                return Settlement()
            settled = Settlement()
            if raw_messages := [step.raw_messages[at] for at in stored]:
                entry = self._store.entry(action)
                if entry and entry.count > step.before:
                    settled = searching.finish_removing(queue, raw_messages, step.depth)
                else:
                    settled = self._remove(action, queue, raw_messages)
            self._store.note_step(action, queue.address, None)
        self._node.report(queue.address, Change.REFILLED)
        return settled

    def _remove(
        self, action: int, queue: BrokerQueue, raw_messages: list[RawMessage]
    ) -> Settlement:
        with self._node.driver.hold(for_a_job=True) as hold:
            tags = searching.returned(hold, queue, raw_messages, is_ours=False)
            missing = [at for at in range(len(raw_messages)) if at not in tags]
            if tags:
                entry = self._store.entry(action)
                if entry is None or entry.state is ActionState.FINAL:
                    action = self._store.begin(self._node.clock(), Verb.DELETE, queue.address)
                self._store.add(action, len(tags), UndoBatch(queue.address, raw_messages), missing)
                hold.commit(list(tags.values()))
        return Settlement(len(tags), missing)

    def _record(
        self, action: int, name: str, raw_messages: list[RawMessage], places: Sequence[int]
    ) -> None:
        entry = self._store.entry(action)
        if places and entry:
            batch = UndoBatch(
                None, [], name, [raw_messages[at] for at in places], places=list(places)
            )
            is_final = entry.state is ActionState.FINAL
            self._trash.record(action, len(places), None if is_final else batch)
