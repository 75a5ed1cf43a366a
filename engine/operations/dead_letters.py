"""Dead letters by reason and origin, and their way back."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from engine.api.progress import Progress
from engine.api.queue import Queue
from engine.failures.reading import time_of
from engine.model.actions import Verb
from engine.model.errors import REFUSALS, QueueNotFound
from engine.operations.reading import messages_at
from engine.operations.transfer import Keys, choose, present, run_steps, settling


class Group(NamedTuple):
    """Dead letters that died for the same reason in the same queue."""

    reason: str
    origin: str  # the queue in which they died
    keys: "array[int]"
    last_at: float | None  # the latest death, or None if the time of any is unknown


class DeadLetterGroups:
    """Groups a queue's dead letters. It reads each only once, however often it is asked."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[tuple[str, str], float | None]] = {}
        self._names: dict[tuple[str, str], tuple[str, str]] = {}  # so that equal ones are shared

    def groups(self, queue: Queue) -> list[Group]:
        """The groups as they are now, the largest first."""
        keys, known = present(queue, None, Progress()), self._known
        for message in messages_at(queue, [key for key in keys if key not in known], bodies=False):
            name = (message.reason or "", message.destination or "")
            known[message.key] = self._names.setdefault(name, name), time_of(message)
        members: dict[tuple[str, str], array[int]] = defaultdict(partial(array, "q"))
        for key in keys:
            if key in known:
                members[known[key][0]].append(key)
        found = [Group(*name, own, self._last_death(own)) for name, own in members.items()]
        return sorted(found, key=lambda group: -len(group.keys))

    def _last_death(self, keys: Sequence[int]) -> float | None:
        times = [at for key in keys if (at := self._known[key][1]) is not None]
        return max(times) if len(times) == len(keys) else None


def replay(queue: Queue, keys: Keys = None, progress: Progress | None = None) -> Progress:
    """Returns dead letters or journal copies to their queues, as if they had just been sent.

    A queue that is gone, full or paused holds up no other. Its messages stay, and it is named
    in the error that follows.
    """
    progress = progress or Progress()
    with settling(queue, keys, progress):
        return _replay(queue, keys, progress)


def _replay(queue: Queue, keys: Keys, progress: Progress) -> Progress:
    chosen, _ = choose(queue, keys, progress)
    actions, problems = queue.node.actions, []
    action = actions.begin(Verb.REPLAY, queue)
    by_origin = _by_origin(queue, chosen, progress)
    if not progress.cancelled:
        progress.skipped += len(chosen) - sum(map(len, by_origin.values()))
    for origin, own in by_origin.items():
        try:
            if not origin:
                raise QueueNotFound(
                    "Only dead letters and journal copies have a queue to return to."
                )
            step = partial(actions.relay, action, queue, to=queue.node.open(origin))
            with queue.claim(own, progress):
                run_steps(own, step, progress)
        except REFUSALS as error:
            problems.append(error)
    if problems:
        raise type(problems[0])(" ".join(map(str, problems[:3])))
    return progress


def _by_origin(queue: Queue, keys: Sequence[int], progress: Progress) -> dict[str, "array[int]"]:
    found: dict[str, array[int]] = defaultdict(partial(array, "q"))
    for message in messages_at(queue, keys, bodies=False):
        if progress.cancelled:
            break
        found[message.destination or ""].append(message.key)
    return found
