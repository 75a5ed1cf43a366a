"""Deletes, moves and copies chosen messages, within a node or between two.

Each job covers the messages whose keys it is given, or else those present as it starts. One that a
consumer holds is skipped. The `Progress` that it returns has the true counts.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import lt

from engine.api.actions import STEP_MESSAGES
from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.model.actions import Verb
from engine.model.capabilities import Capability
from engine.model.errors import AccessDenied, InvalidSetting, PartlyStored, QueueFull
from engine.model.message import Message
from engine.operations.crossing import Crossing, settle
from engine.operations.reading import in_steps, messages_at

_SORTED_AT_A_TIME = 50_000

Keys = Sequence[int] | str | None  # or a selector, or None for all
Step = Callable[[Sequence[int]], tuple[int, int]]


def delete(queue: Queue, keys: Keys, progress: Progress | None = None) -> Progress:
    """Puts messages in the Trash, from which `undo` brings them back.

    `keys` is their keys, a selector, or None for all. Returns the counts: `done`, and `skipped` for
    those that a consumer holds or that are gone.
    """
    actions, progress = queue.node.actions, progress or Progress()
    with settling(queue, keys, progress):
        chosen, _ = choose(queue, keys, progress, unseen=True)
        action = actions.begin(Verb.DELETE, queue)
        with queue.claim(chosen, progress):
            return run_steps(chosen, lambda some: actions.remove(action, queue, some), progress)


def move(queue: Queue, to: Queue, keys: Keys = None, progress: Progress | None = None) -> Progress:
    """Moves messages to another queue, of this node or of another. It can be undone.

    `keys` and the result are as for `delete`. If `to` fills up, as many as fit are moved before
    `QueueFull` is raised, and `progress` has their count.
    """
    progress, is_crossing = progress or Progress(), to.node.guid != queue.node.guid
    with settling(queue, keys, progress, to if is_crossing else None):
        chosen, _ = choose(queue, keys, progress, unseen=True)
        step = Crossing(queue, to).step if is_crossing else _relaying(queue, to)
        with queue.claim(chosen, progress):
            return run_steps(chosen, step, progress)


def copy(queue: Queue, to: Queue, keys: Keys = None, progress: Progress | None = None) -> Progress:
    """Copies messages to another queue, of this node or of another.

    `keys` and the result are as for `delete`. The copies have the ids of their originals.
    """
    chosen, progress = choose(queue, keys, progress)
    actions = to.node.actions
    action = actions.begin(Verb.COPY, to, _name(queue, to))
    for messages in in_steps(messages_at(queue, chosen)):
        if progress.cancelled:
            return progress
        with _counting_a_part(progress):
            actions.put(action, to, messages)
        progress.done += len(messages)
    progress.skipped += len(chosen) - progress.done
    return progress


def edit(queue: Queue, key: int, new: Message, to: Queue | None = None) -> str:
    """Sends `new` and puts the original in the Trash, both or neither. Returns the new id.

    It goes to the same queue, or to `to` on the same node. Raises `MessageNotFound` if someone else
    has taken the original.
    """
    target, actions = _through(queue, to or queue), queue.node.actions
    return actions.replace(actions.begin(Verb.EDIT, queue, target.address), queue, key, new, target)


@contextmanager
def settling(
    queue: Queue, keys: Keys, progress: Progress, far: Queue | None = None
) -> Iterator[None]:
    """A context for a job that takes messages. First settles what broken jobs left in doubt.

    With `far`, that includes the moves between the two queues' nodes.
    """
    if isinstance(keys, str) and not keys.strip():
        raise InvalidSetting("The selector is empty. To take all the messages, give None.")
    settled = queue.node.actions.recover(progress)
    if far:
        far.node.actions.recover(progress)
        settled += settle(queue, far.node, progress)
        with suppress(AccessDenied):  # one who may only send to it has moved nothing out of it
            settle(far, queue.node, progress)
    skipped = progress.skipped
    yield
    if not (keys is None or isinstance(keys, str)):  # those that were settled were among them
        settled = min(settled, progress.skipped - skipped)
        progress.skipped -= settled
    elif not far:  # they may be of any queue
        return
    progress.done += settled


def choose(
    queue: Queue, keys: Keys, progress: Progress | None, unseen: bool = False
) -> tuple[Sequence[int], Progress]:
    """The keys that a job covers, in queue order, and its `Progress` with the total set.

    `unseen` is for a job that takes messages without reading them.
    """
    progress = progress or Progress()
    if isinstance(keys, str) and not keys.strip():
        raise InvalidSetting("The selector is empty. To take every message, give None.")
    if keys is None or isinstance(keys, str):
        is_all = keys is None
        front = queue.front() if unseen and is_all else None
        chosen = present(queue, keys, progress) if front is None else front
        listed = queue.snapshot() if front is None else None
        # Where a broker's look is harmless, it lists what consumers hold too.
        if is_all and not (listed and Capability.HARMLESS_LOOKS in queue.node.capabilities):
            info = queue.info()
            progress.skipped += info.locked + info.delayed
        if listed:
            progress.unlisted = listed.depth - listed.count
    else:
        chosen = _rising(keys)
    progress.total = len(chosen) + progress.skipped
    return chosen, progress


def present(queue: Queue, selector: str | None, progress: Progress) -> "array[int]":
    """The keys of the matching messages that are there now. Empty if it is cancelled."""
    chosen = array("q")
    for page in queue.keys(selector):
        if progress.cancelled:
            return array("q")
        chosen += page
    return chosen


def run_steps(keys: Sequence[int], step: Step, progress: Progress) -> Progress:
    """Calls `step` until it has looked at all the keys, and counts in `progress`."""
    start, size = 0, STEP_MESSAGES
    while start < len(keys) and not progress.cancelled:
        try:
            with _counting_a_part(progress):
                looked_at, done = step(keys[start : start + size])
        except QueueFull:  # as many as fit are to go
            if (size := min(size, len(keys) - start) // 2) == 0:
                raise
            continue
        start += looked_at
        progress.done += done
        progress.skipped += looked_at - done
    return progress


@contextmanager
def _counting_a_part(progress: Progress) -> Iterator[None]:
    try:
        yield
    except PartlyStored as error:
        progress.done += len(error.stored)
        raise


def _rising(keys: Iterable[int]) -> "array[int]":
    """The keys in rising order, each once.

    They nearly always are so already, and sorting a million would stall the other threads.
    """
    chosen = array("q", keys.tobytes() if isinstance(keys, array | memoryview) else keys)
    steps = (
        chosen[at : at + _SORTED_AT_A_TIME + 1] for at in range(0, len(chosen), _SORTED_AT_A_TIME)
    )
    if all(all(map(lt, some, some[1:])) for some in steps):
        return chosen
    import numpy as np

    return array("q", np.unique(chosen).tobytes())


def _through(queue: Queue, to: Queue) -> Queue:
    """`to`, opened through the same connection as `queue`."""
    if to.node is queue.node:
        return to
    if to.node.guid != queue.node.guid:
        raise AccessDenied(f"“{to.address}” is on another node.")
    to.node.check_writable()
    return queue.node.open(to.address)


def _name(queue: Queue, seen_from: Queue) -> str:
    here = queue.node.guid == seen_from.node.guid
    return queue.address if here else f"{queue.node.name}\\{queue.address}"


def _relaying(queue: Queue, to: Queue) -> Step:
    target, actions = _through(queue, to), queue.node.actions
    action = actions.begin(Verb.MOVE, queue, target.address)
    return lambda keys: actions.relay(action, queue, keys, target)
