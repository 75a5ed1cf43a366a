"""A broker's end of a move between nodes: notes each step, and settles those left in doubt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.brokers import searching, steplock
from engine.brokers.driver import RawMessage
from engine.brokers.internal_steps import is_refusal
from engine.brokers.queue import BrokerQueue
from engine.brokers.trash import BrokerTrash
from engine.brokers.undo_store import Batch, Step
from engine.model import errors
from engine.model.actions import OVERTAKEN, ActionState, Arrivals, Doubt, Settlement, Verb
from engine.model.events import Change

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class BrokerCrossing:
    """Both ends. The methods are those of `Actions`."""

    def __init__(self, node: BrokerNode, trash: BrokerTrash) -> None:
        self._node = node
        self._trash = trash
        self._ledger = trash.ledger

    def doubts(self, queue: BrokerQueue) -> list[Doubt]:
        """The steps out of the queue that nobody is taking."""
        found, ledger = [], self._ledger
        for action in ledger.actions_with_steps(queue.address):
            step = ledger.step(action)
            if step is None or step.doubt is None or steplock.is_held(ledger.lock_path(action)):
                continue
            if step == ledger.step(action):  # or else it has only just ended
                found.append(step.doubt)
        return found

    def put(self, action: int, queue: BrokerQueue, parcels: list[RawMessage], before: int) -> None:
        """Publishes a step's copies, with a note that outlasts a break."""
        name, ledger = queue.address, self._ledger
        if (last := ledger.step(action)) and last.is_closed:
            raise errors.TransactionAborted(OVERTAKEN)
        depth = queue.facts().ready
        ledger.note_step(action, name, Step(parcels, before, depth))
        try:
            self._node.publish(name, parcels, lambda at: self._record(action, name, parcels, at))
        except errors.PartlyStored as error:
            stored = set(error.stored)
            rest = [each for at, each in enumerate(parcels) if at not in stored]
            step = Step(rest, before + len(stored), depth + len(stored))
            ledger.note_step(action, name, None if is_refusal(error) else step)
            raise
        except errors.REFUSALS:
            ledger.note_step(action, name, None)
            raise
        ledger.note_step(action, name, None)

    def arrivals(self, action: int, queue: BrokerQueue, before: int, count: int) -> Arrivals:
        """What the ledger has recorded of the step, or else what the queue shows."""
        name, ledger = queue.address, self._ledger
        entry, step = ledger.entry(action), ledger.step(action)
        if entry is None or (entry.verb, entry.queue) != (Verb.MOVE_IN, name):
            return Arrivals(unknown=list(range(count)))
        is_unknown = bool(step and step.before >= before and (step.parcels or step.is_unknown))
        stored: list[int] = []
        if entry.count - before == count:
            stored = list(range(count))
        elif entry.count > before:
            last = ledger.batch(action, ledger.batch_count(action) - 1)
            stored, is_unknown = (last[0].places or [], is_unknown) if last else ([], True)
        elif step and step.parcels and step.before == before:
            stored = searching.arrived(queue, step.parcels, step.depth)
            self._record(action, name, step.parcels, stored)
        ledger.note_step(action, name, Step([], before, 0, is_closed=True, is_unknown=is_unknown))
        return Arrivals(stored, sorted(set(range(count)) - set(stored)) if is_unknown else [])

    def settle(self, action: int, queue: BrokerQueue, batch: int, stored: list[int]) -> Settlement:
        """Takes the originals that the broker has put back."""
        with steplock.held(self._ledger.lock_path(action)):
            step = self._ledger.step(action)
            if not (step and step.doubt and step.doubt.batch == batch):
                return Settlement()
            settled = Settlement()
            if parcels := [step.parcels[at] for at in stored]:
                entry = self._ledger.entry(action)
                if entry and entry.count > step.before:
                    settled = searching.finish_removing(queue, parcels, step.depth)
                else:
                    settled = self._remove(action, queue, parcels)
            self._ledger.note_step(action, queue.address, None)
        self._node.report(queue.address, Change.REFILLED)
        return settled

    def _remove(self, action: int, queue: BrokerQueue, parcels: list[RawMessage]) -> Settlement:
        with self._node.driver.grip(for_a_job=True) as grip:
            tags = searching.returned(grip, queue, parcels, is_ours=False)
            missing = [at for at in range(len(parcels)) if at not in tags]
            if tags:
                entry = self._ledger.entry(action)
                if entry is None or entry.state is ActionState.FINAL:
                    action = self._ledger.begin(self._node.clock(), Verb.DELETE, queue.address)
                self._ledger.add(action, len(tags), Batch(queue.address, parcels), missing)
                grip.commit(list(tags.values()))
        return Settlement(len(tags), missing)

    def _record(
        self, action: int, name: str, parcels: list[RawMessage], places: Sequence[int]
    ) -> None:
        entry = self._ledger.entry(action)
        if places and entry:
            batch = Batch(None, [], name, [parcels[at] for at in places], places=list(places))
            is_final = entry.state is ActionState.FINAL
            self._trash.record(action, len(places), None if is_final else batch)
