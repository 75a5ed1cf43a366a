"""Notes each step within a broker while it is under way, and settles those that broke off.

A step publishes, is recorded in the undo store, and then removes. The store tells whether a broken
one was recorded, and the queues are searched for the rest.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from engine.api.progress import Progress
from engine.brokers import searching, steplock
from engine.brokers.driver import RawMessage
from engine.brokers.spool import pick
from engine.brokers.undo_store import InternalStep, UndoBatch, UndoStore
from engine.model import errors
from engine.model.actions import ActionState, Verb, name_of
from engine.model.events import Change

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode

Outcome = tuple[int, list[RawMessage]]  # how many were finished, and those that may exist twice


def is_refusal(error: errors.MessagingError) -> bool:
    """Whether the broker has surely not stored what it did not confirm."""
    if isinstance(error, errors.PartlyStored):
        return isinstance(error.__cause__ or error.__context__, errors.REFUSALS)
    return isinstance(error, (*errors.REFUSALS, errors.InvalidMessage, errors.MessageTooLarge))


@contextmanager
def noted(store: UndoStore, action: int, step: InternalStep) -> Iterator[None]:
    """Keeps a note of the step during the block, and beyond if the process or connection dies."""
    with steplock.held(store.lock_path(action)):
        store.note_internal_step(action, step)
        try:
            yield
        except errors.MessagingError as error:
            if is_refusal(error):
                store.note_internal_step(action, None)
            raise
        store.note_internal_step(action, None)


def recover(node: BrokerNode, store: UndoStore, progress: Progress) -> int:
    """Settles the steps that broke off, and returns how many messages that finished."""
    finished = 0
    node.restore_dropped(progress)
    for action in store.actions_with_internal_steps():
        if steplock.is_held(path := store.lock_path(action)):
            continue
        with steplock.held(path):
            if step := store.internal_step(action):
                count, doubtful = _BrokenStep(node, store, action, step).settle()
                entry = store.entry(action)
                # A move between nodes also marks as undone what it never counted.
                if step.positions and entry and not (entry.peer or entry.verb is Verb.MOVE_IN):
                    store.recount(action)
                store.note_internal_step(action, None)
                finished += count
                progress.doubtful += [name_of(node.driver.message(each)) for each in doubtful]
                node.announce()
    return finished


class _BrokenStep:
    """A noted step that nobody is taking any more."""

    def __init__(self, node: BrokerNode, store: UndoStore, action: int, step: InternalStep) -> None:
        self._node, self._store, self._action, self._step = node, store, action, step
        found = store.batch(action, step.number)
        self._recorded = found[0] if found else None
        self._undone = found[1] if found else set()

    def settle(self) -> Outcome:
        step, recorded = self._step, self._recorded
        batch = recorded or step.batch
        if batch is None:
            return 0, []
        (into, coming), (out_of, going) = batch.sides(step.undo)
        if step.positions is None:
            positions = list(range(len(going)))
            done = positions if recorded else []
            offered = step.batch.taken if step.batch else []
            unconfirmed = [each for each in offered if each not in going] if done else []
        else:
            positions = step.positions
            done = [at for at in positions if (at in self._undone) == step.undo]
            unconfirmed = pick(coming, sorted(set(positions) - set(done))) if done and into else []
        try:
            if done:
                count, doubtful = self._remove(out_of, pick(going, done))
                return count, doubtful + unconfirmed
            return self._finish(batch, positions)
        except (*errors.REFUSALS, errors.Unsupported):
            return 0, pick(coming if into else going, positions)
        finally:
            for queue in filter(None, (into, out_of)):
                self._node.report(queue, Change.REFILLED)

    def _remove(self, name: str | None, raw_messages: list[RawMessage]) -> Outcome:
        if name is None or not self._node.exists(name):
            return 0, []
        depth, is_ours = self._step.going_depth, self._step.positions is not None
        settled = searching.finish_removing(self._node.open(name), raw_messages, depth, is_ours)
        return settled.moved, pick(raw_messages, settled.unknown)

    def _finish(self, batch: UndoBatch, positions: list[int]) -> Outcome:
        """Completes a step of which nothing was recorded, and so nothing removed."""
        node, step = self._node, self._step
        (into, coming), (out_of, going) = batch.sides(step.undo)
        if into is None:
            return 0, []
        entry = self._store.entry(self._action)
        if entry is None or entry.state is ActionState.FINAL:
            return 0, pick(coming, positions)
        found = searching.arrived(node.open(into), pick(coming, positions), step.coming_depth)
        done = [positions[at] for at in found]
        with node.driver.hold(for_a_job=True) as hold:
            tags: dict[int, int] = {}
            if done and out_of:
                is_ours = step.positions is not None
                tags = searching.returned(hold, node.open(out_of), pick(going, done), is_ours)
                done = [done[at] for at in tags]
            if done:
                self._record(batch, done)
            if tags:
                hold.commit(list(tags.values()))
        return len(done), pick(coming, sorted(set(positions) - set(done)))

    def _record(self, batch: UndoBatch, done: list[int]) -> None:
        if self._recorded:
            self._store.mark(self._action, self._step.number, self._undone ^ set(done))
        else:
            put = pick(batch.put, done) if batch.put else None
            part = UndoBatch(batch.source, pick(batch.taken, done), batch.target, put)
            self._store.add(self._action, len(done), part)
