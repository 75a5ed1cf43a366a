"""A broker's end of a move between nodes: notes each step, and settles those left in doubt.

A broker keeps no record of what it was sent or told to remove, so after a break its queue is
searched. A message with an id of its own is known by that. One without may be the twin of another,
and counts only if the queue's depth bears it out.
"""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from engine.api.progress import Progress
from engine.brokers.driver import Grip, Parcel
from engine.brokers.ledger import Batch, Step
from engine.brokers.queue import BrokerQueue
from engine.brokers.trash import Trash
from engine.local.failures import STORAGE_ERRORS, translate
from engine.model import errors
from engine.model.actions import OVERTAKEN, ActionState, Arrivals, Doubt, Settlement, Verb
from engine.model.events import Change

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode

_BUSY_SECONDS = 30


class Crossing:
    """Both ends. The methods are those of `Actions`."""

    def __init__(self, node: BrokerNode, trash: Trash) -> None:
        self._node = node
        self._trash = trash
        self._ledger = trash.ledger

    @contextmanager
    def under_way(self, action: int) -> Iterator[None]:
        """Holds a lock that the operating system drops if this process dies."""
        path = self._ledger.lock_path(action)
        try:
            lock = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        except STORAGE_ERRORS as error:
            raise translate(error, path) from None
        try:
            yield
        finally:
            lock.close()
            path.unlink(missing_ok=True)

    def doubts(self, queue: BrokerQueue) -> list[Doubt]:
        """The steps out of the queue that nobody is taking."""
        found = []
        for action in self._ledger.actions_with_steps(queue.address):
            step = self._ledger.step(action)
            is_left = step and not self._is_under_way(action) and step == self._ledger.step(action)
            if is_left and step and step.doubt:
                found.append(step.doubt)
        return found

    def put(self, action: int, queue: BrokerQueue, parcels: list[Parcel], before: int) -> None:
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
            is_refused = isinstance(error.__cause__ or error.__context__, errors.REFUSALS)
            ledger.note_step(action, name, None if is_refused else step)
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
            stored = self._arrived(queue, step)
            self._record(action, name, step.parcels, stored)
        ledger.note_step(action, name, Step([], before, 0, is_closed=True, is_unknown=is_unknown))
        return Arrivals(stored, sorted(set(range(count)) - set(stored)) if is_unknown else [])

    def settle(self, action: int, queue: BrokerQueue, batch: int, stored: list[int]) -> Settlement:
        """Takes the originals that the broker has put back."""
        with self.under_way(action):
            step = self._ledger.step(action)
            if not (step and step.doubt and step.doubt.batch == batch):
                return Settlement()
            settled = Settlement()
            if parcels := [step.parcels[at] for at in stored]:
                entry = self._ledger.entry(action)
                with self._node.driver.grip(for_a_job=True) as grip:
                    if entry and entry.count > step.before:
                        settled = self._finish_removing(grip, queue, parcels, step.depth)
                    else:
                        settled = self._remove(grip, action, queue, parcels)
            self._ledger.note_step(action, queue.address, None)
        self._node.report(queue.address, Change.REFILLED)
        return settled

    def _remove(
        self, grip: Grip, action: int, queue: BrokerQueue, parcels: list[Parcel]
    ) -> Settlement:
        tags: dict[int, int] = {}
        with suppress(errors.UnsafeLook):  # then the copies are taken back instead
            tags = _find(grip, queue, parcels, queue.facts().ready)
        missing = [at for at in range(len(parcels)) if at not in tags]
        if tags:
            entry = self._ledger.entry(action)
            if entry is None or entry.state is ActionState.FINAL:
                action = self._ledger.begin(self._node.clock(), Verb.DELETE, queue.address)
            self._ledger.add(action, len(tags), Batch(queue.address, parcels), missing)
            grip.commit(list(tags.values()))
        return Settlement(len(tags), missing)

    def _finish_removing(
        self, grip: Grip, queue: BrokerQueue, parcels: list[Parcel], depth: int
    ) -> Settlement:
        """The ledger has them, and the broker may or may not have heard that they are to go."""
        ready = queue.facts().ready
        are_back, are_gone = ready == depth, ready == depth - len(parcels)
        try:
            tags = _find(grip, queue, parcels, ready)
        except errors.UnsafeLook:
            return Settlement(unknown=[] if are_gone else list(range(len(parcels))))
        sure = set(tags) if are_back else tags.keys() & self._distinct(parcels)
        if sure:
            grip.commit([tags[at] for at in sorted(sure)])
        doubtful = set(range(len(parcels))) if are_back else set(tags)
        return Settlement(len(sure), unknown=[] if are_gone else sorted(doubtful - sure))

    def _arrived(self, queue: BrokerQueue, step: Step) -> list[int]:
        growth, distinct = queue.facts().ready - step.depth, self._distinct(step.parcels)
        with self._node.driver.grip(for_a_job=True) as grip, suppress(errors.UnsafeLook):
            found = _find(grip, queue, step.parcels, None)
            return [at for at in found if at in distinct or at < growth]
        return []

    def _record(self, action: int, name: str, parcels: list[Parcel], places: Sequence[int]) -> None:
        entry = self._ledger.entry(action)
        if places and entry:
            batch = Batch(None, [], name, [parcels[at] for at in places], places=list(places))
            is_final = entry.state is ActionState.FINAL
            self._trash.record(action, len(places), None if is_final else batch)

    def _distinct(self, parcels: list[Parcel]) -> set[int]:
        ids = [self._node.driver.message(each).id for each in parcels]
        counts = Counter(ids)
        return {at for at, id in enumerate(ids) if id and counts[id] == 1}

    def _is_under_way(self, action: int) -> bool:
        path = self._ledger.lock_path(action)
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.Error:
            return path.exists()
        return False


def _find(
    grip: Grip, queue: BrokerQueue, parcels: list[Parcel], depth: int | None
) -> dict[int, int]:
    tags = grip.find(queue.address, parcels, depth, Progress())
    return {at: tag for at, tag in enumerate(tags) if tag is not None}
