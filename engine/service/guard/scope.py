"""Which queues an action is about, as far as its entry in the log tells."""

from typing import NamedTuple

from engine.model.actions import Verb
from engine.model.address import SYSTEM

RELAYING = frozenset({Verb.MOVE, Verb.REPLAY, Verb.EDIT})
TAKING = RELAYING | {Verb.DELETE, Verb.RECEIVE, Verb.UNREAD}
GIVING = frozenset({Verb.MOVE_IN, Verb.COPY, Verb.IMPORT})


class Scope(NamedTuple):
    """An action's verb, and the queues that it may touch."""

    verb: Verb
    queue: str
    target: str | None  # where its messages go on this node; None if that may be anywhere

    @classmethod
    def of(cls, verb: Verb, queue: str, detail: str, has_peer: bool) -> "Scope":
        """The scope that an entry with these fields describes."""
        if has_peer or verb not in RELAYING:
            return cls(verb, queue, queue)
        # Unless a queue is named, dead letters and journal copies return to their own.
        target = detail or queue.partition(";")[0]
        return cls(verb, queue, None if target == SYSTEM else target)
