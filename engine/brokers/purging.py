"""Purges and deletes a broker's queues, by taking their messages into the undo store."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.api.progress import Progress
from engine.brokers.driver import QueueStats
from engine.brokers.queue import BrokerQueue
from engine.home import home
from engine.model.actions import Verb
from engine.model.errors import AccessDenied, DiskFull
from engine.model.events import Change
from engine.model.queues import QueueKind

if TYPE_CHECKING:
    from engine.brokers.actions import BrokerActions
    from engine.brokers.node import BrokerNode

_SPARE_DISK_BYTES = 2**28
_MOST_ROUNDS = 3  # of taking what arrives in a queue while it is being deleted


class Purging:
    """Purges and deletes queues so that this can be undone, where a copy can be kept."""

    def __init__(self, node: BrokerNode, actions: BrokerActions) -> None:
        self._node = node
        self._actions = actions
        self._trash = actions.trash

    def why_final(self, queue: BrokerQueue, keys: Sequence[int] | None) -> str:
        """Why removing these messages, or all, could not be undone, or "" if it could."""
        return self._why_no_copy(queue.stats()) if keys is None else ""

    def purge(self, queue: BrokerQueue) -> int:
        """Empties the queue, and returns how many messages went."""
        stats, driver = queue.stats(), self._node.driver
        try:
            if self._why_no_copy(stats):
                count = driver.purge(queue.address)
                self._trash.note(Verb.PURGE, queue.address, count=count)
                return count
            return self._drain(self._actions.begin(Verb.PURGE, queue), queue)
        finally:
            self._node.forget(queue.address, Change.PURGED)

    def delete(self, queue: BrokerQueue) -> None:
        """Deletes the queue, and keeps its definition with the copies."""
        if (stats := queue.stats()).kind is QueueKind.BROKER:
            self._delete(self._actions.begin(Verb.DELETE_QUEUE, queue), queue)
            return
        below = [each for each in self._node.driver.queues() if each.parent == stats.name]
        self._node.driver.delete(stats.name)
        count = sum(each.ready for each in (*below, stats))
        self._trash.note(Verb.DELETE_QUEUE, stats.name, count=count)
        for each in (*below, stats):
            self._node.forget(each.name, Change.DELETED)

    def undo_or_redo(self, id: int, undo: bool, progress: Progress) -> None:
        """Undoes or redoes it. It cannot be cancelled, as half a purge could not be reversed."""
        store, node = self._trash.store, self._node
        action, definition = store.action(id)
        if action.verb is Verb.DELETE_QUEUE and not undo:
            progress.total = progress.done = self._delete(id, node.open(action.queue))
            return
        if action.verb is Verb.DELETE_QUEUE and not node.exists(action.queue):
            node.driver.recreate(action.queue, definition)
            node.report(action.queue, Change.CREATED)
        with self._actions.undo_run(id) as run:
            for number in range(store.batch_count(id)):
                progress.done += len(run.reverse_batch(number, undo))

    def _delete(self, id: int, queue: BrokerQueue) -> int:
        stats, driver, count = queue.stats(), self._node.driver, 0
        self._trash.store.start_over(id, driver.definition(queue.address))
        if self._why_no_copy(stats):
            self._trash.record(id, stats.ready)
        else:
            for _ in range(_MOST_ROUNDS):
                count += (taken := self._drain(id, queue))
                if not taken:
                    break
        try:
            driver.delete(queue.address)
        except AccessDenied as error:
            if not count:
                raise
            self._node.forget(queue.address, Change.PURGED)
            raise AccessDenied(
                f"{error} The queue is still there, but its messages have gone to the Trash. "
                "Undo puts them back."
            ) from None
        self._trash.record(id, 0)
        self._node.forget(queue.address, Change.DELETED)
        return count

    def _drain(self, id: int, queue: BrokerQueue) -> int:
        keys, count = queue.next_keys(), 0
        with queue.claim(keys, Progress()):
            while keys:
                if _room_on_disk() < 0:  # the broker's figure for the size is late, or missing
                    raise DiskFull(
                        f"This computer's disk has no room for copies. {count:,} messages are "
                        f"in the Trash, and the rest are still in “{queue.address}”."
                    )
                covered, taken = self._actions.remove(id, queue, keys)
                keys, count = keys[covered:], count + taken
        return count

    def _why_no_copy(self, stats: QueueStats) -> str:
        if stats.kind is not QueueKind.BROKER:
            return "The broker cannot put messages back into a subscription."
        if reason := self._node.driver.why_not_taken(stats.name):
            return reason
        if stats.size > (self._trash.store.settings().trash_max_bytes or stats.size):
            return "The queue is larger than the Trash may be, so no copy is kept."
        if stats.size > _room_on_disk():
            return "This computer's disk has no room for a copy."
        return ""


def _room_on_disk() -> int:
    folder = next(each for each in (home(), *home().parents) if each.exists())
    return shutil.disk_usage(folder).free - _SPARE_DISK_BYTES
