"""The steps of a move between nodes, and the settling of one that a break left in doubt.

The originals are locked, the step is noted, the copies are stored, and only then do the originals
go. Whoever finds the note of a step that nobody is taking asks the far end what arrived.
"""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress

from engine.api.node import Node
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.model import errors
from engine.model.actions import Arrivals, Doubt, Peer, Verb, name_of
from engine.model.capabilities import Capability
from engine.model.message import Message


class Crossing:
    """One move from a queue to a queue of another node."""

    def __init__(self, queue: Queue, to: Queue) -> None:
        self._queue, self._to = queue, to
        self._near, self._far = queue.node.actions, to.node.actions
        queue.node.check_writable()
        self._arrival = self._far.begin(Verb.MOVE_IN, to, _path(queue))
        peer = Peer(to.node.location, str(to.node.guid), self._arrival)
        self._action = self._near.begin(Verb.MOVE, queue, _path(to), peer)
        self._depth = 0 if Capability.LIVE_LISTS in queue.node.capabilities else queue.depth()
        self._batches = self._moved = 0

    def step(self, keys: Sequence[int]) -> tuple[int, int]:
        """Moves the first of these messages. Returns how many keys it saw, and how many went."""
        near, action, queue = self._near, self._action, self._queue
        with queue.node.transaction() as transaction:

            def remove(copied: list[Message]) -> None:
                near.remove(action, queue, [each.key for each in copied], transaction)
                self._batches += 1
                self._moved += len(copied)

            held = near.hold(queue, keys, transaction)
            if not held:
                return len(keys), 0
            near.note_step(action, queue, self._doubt(held), transaction)
            try:
                self._far.put(self._arrival, self._to, held)
            except errors.PartlyStored as error:
                stored = set(error.stored)
                remove([held[at] for at in error.stored])
                if rest := [each for at, each in enumerate(held) if at not in stored]:
                    near.note_step(action, queue, self._doubt(rest), transaction)
                raise
            except (*errors.REFUSALS, errors.InvalidMessage, errors.MessageTooLarge):
                near.note_step(action, queue, None, transaction)
                raise
            remove(held)
        return bisect_right(keys, held[-1].key), len(held)

    def _doubt(self, held: list[Message]) -> Doubt:
        return Doubt(
            action=self._action,
            batch=self._batches,
            before=self._moved,
            depth=self._depth - self._moved,
            keys=[each.key for each in held],
            names=list(map(name_of, held)),
            far_guid=str(self._to.node.guid),
            far_log=self._far.log_name,
            far_queue=self._to.address,
            far_action=self._arrival,
        )


def settle(queue: Queue, far: Node, progress: Progress) -> int:
    """Ends the steps that broken moves from the queue to that node left in doubt.

    Returns how many messages that moved. Those that may now exist twice join `progress.doubtful`.
    """
    doubts = queue.node.actions.doubts(queue)
    return sum(
        _settle(queue, far, one, progress) for one in doubts if one.far_guid == str(far.guid)
    )


def _settle(queue: Queue, far: Node, doubt: Doubt, progress: Progress) -> int:
    arrivals = _arrivals(far, doubt)
    settled = queue.node.actions.settle(doubt.action, queue, doubt.batch, arrivals.stored)
    doubles = set(settled.missing) - _take_back(far, doubt, settled.missing)
    positions = arrivals.unknown + [arrivals.stored[at] for at in (*doubles, *settled.unknown)]
    progress.doubtful += [doubt.names[at] for at in sorted(positions)]
    return settled.moved


def _arrivals(far: Node, doubt: Doubt) -> Arrivals:
    if doubt.far_log == far.actions.log_name:
        with suppress(errors.QueueNotFound), far.open(doubt.far_queue) as to:
            return far.actions.arrivals(doubt.far_action, to, doubt.before, len(doubt.keys))
    return Arrivals(unknown=list(range(len(doubt.keys))))


def _take_back(far: Node, doubt: Doubt, positions: list[int]) -> set[int]:
    """Removes the copies of originals that someone else has, and tells which of them it could."""
    action = doubt.far_action
    taken: list[int] = []
    with suppress(errors.NothingToUndo, errors.UnsafeLook, *errors.REFUSALS):
        if positions:
            taken = far.actions.reverse_batch(action, doubt.batch, undo=True, only=positions)
        if taken:
            far.actions.conclude(action, undo=True, count=len(taken), whole=False)
    return set(taken)


def _path(queue: Queue) -> str:
    return f"{queue.node.name}\\{queue.address}"
