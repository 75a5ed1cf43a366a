"""Undoes or redoes an action on a broker, a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from engine.api.progress import Progress
from engine.api.resource import Resource
from engine.brokers import internal_steps
from engine.brokers.driver import MessageHold, RawMessage
from engine.brokers.spool import pick
from engine.brokers.undo_store import InternalStep, UndoStore
from engine.model.events import Change

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class UndoRun(Resource):
    """One undo or redo, which holds the messages that it has found until it is closed."""

    def __init__(self, node: BrokerNode, store: UndoStore, action: int) -> None:
        self._node = node
        self._store = store
        self._action = action
        self._tags: dict[tuple[int, bool], dict[int, int]] = {}  # found, and not removed yet
        self._depths: dict[str | None, int] = {}  # of the queues that it takes from
        self._changed: set[str | None] = set()

    def close(self) -> None:
        if "_hold" in vars(self):
            self._hold.close()
        for queue in filter(None, self._changed):
            self._node.report(queue, Change.REFILLED)

    def reverse_batch(
        self, number: int, undo: bool, only: list[int] | None = None, dry: bool = False
    ) -> list[int]:
        """Undoes or redoes a batch, and returns the positions that it reversed.

        One side of the batch is published again, where the other can still be taken away.
        """
        if (found := self._store.batch(self._action, number)) is None:
            return []
        batch, undone = found
        (into, coming), (out_of, going) = batch.sides(undo)
        wanted = range(len(coming or going)) if only is None else only
        positions = [at for at in wanted if (at in undone) != undo]
        self._changed |= {into, out_of}

        if batch.by_broker and into and out_of:
            went = self._node.driver.relay(out_of, pick(going, positions), into) or []
            positions = [at for at, has_gone in zip(positions, went, strict=True) if has_gone]
            self._store.mark(self._action, number, undone ^ set(positions))
            return positions

        can_publish = self._node.driver.can_publish
        positions = [at for at in positions if into is None or can_publish(coming[at])]
        if out_of is not None and (number, undo) not in self._tags:
            if out_of not in self._depths:  # before any of its messages is held
                self._depths[out_of] = self._depth(out_of)
            self._tags[number, undo] = self._find(out_of, going, positions)
        tags = self._tags.get((number, undo))
        positions = [at for at in positions if tags is None or at in tags]

        def finish(stored: Sequence[int]) -> None:
            reversed_now = [positions[each] for each in stored]
            self._store.mark(self._action, number, undone ^ set(reversed_now))
            if tags:
                self._hold.commit([tags.pop(at) for at in reversed_now])
                self._depths[out_of] -= len(reversed_now)

        if dry or not positions:
            return positions
        depths = self._depths.get(out_of, 0), self._depth(into)
        step = InternalStep(number, *depths, positions=positions, undo=undo)
        with internal_steps.noted(self._store, self._action, step):
            if into is None:
                finish(range(len(positions)))
            else:
                self._node.publish(into, pick(coming, positions), finish)
        return positions

    def restore_copies(self, number: int, progress: Progress) -> None:
        """Publishes the originals of one batch again, and takes nothing away."""
        found = self._store.batch(self._action, number)
        if found is None or (source := found[0].source) is None:
            return
        batch, undone = found
        positions = [
            at
            for at, raw in enumerate(batch.taken)
            if at not in undone and self._node.driver.can_publish(raw)
        ]

        def finish(stored: Sequence[int]) -> None:
            self._store.mark(self._action, number, undone | {positions[at] for at in stored})
            progress.done += len(stored)

        self._changed.add(source)
        self._node.publish(source, pick(batch.taken, positions), finish)

    @cached_property
    def _hold(self) -> MessageHold:
        return self._node.driver.hold(for_a_job=True)

    def _depth(self, queue: str | None) -> int:
        return self._node.driver.depth(queue) if queue else 0

    def _find(
        self, queue: str, raw_messages: list[RawMessage], positions: list[int]
    ) -> dict[int, int]:
        if not positions:
            return {}
        tags = self._hold.find(queue, pick(raw_messages, positions), None, Progress())
        return {at: tag for at, tag in zip(positions, tags, strict=True) if tag is not None}
