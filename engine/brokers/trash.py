"""The copies in a broker's undo store: how long they stay, and what the log says of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from engine.brokers.location import trash_path
from engine.brokers.undo_store import UndoBatch, UndoStore
from engine.model import identity
from engine.model.actions import Action, ActionState, Verb
from engine.model.retention import Term, surplus, term_of

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode

_TERMS = "trash terms"


class BrokerTrash:
    """This user's Trash and log for one broker."""

    def __init__(self, node: BrokerNode) -> None:
        self.store = UndoStore(trash_path(node.guid), identity.user(), identity.who())
        self._node = node

    def record(self, action: int, count: int, batch: UndoBatch | None = None) -> None:
        """Adds messages to an action's count, and their copies to the Trash."""
        self.store.add(action, count, batch)
        self._node.announce()

    def note(self, verb: Verb, queue: str, detail: str = "", count: int = 0) -> int:
        """Logs an action that cannot be undone, and returns its id."""
        action = self.store.begin(self._node.clock(), verb, queue, detail)
        if verb.is_reversible:
            self.store.make_final([action])
        self.record(action, count)
        return action

    def dated(self, actions: list[Action]) -> list[Action]:
        """The actions with the times at which they become final.

        In their place, the undo store has the time at which each was last done or undone.
        """
        return self._dated(actions, self._node.clock())[0]

    def kept(self) -> list[Action]:
        """The actions that can be reversed. Lets go of those that have no days or no room left."""
        now = self._node.clock()
        actions, terms = self._dated(self.store.reversible(), now)
        if terms != self._noted():
            self.store.define(_TERMS, _TERMS, json.encode(terms).decode())
        overdue = {each.id for each in actions if (each.final_at or 0) <= now}
        sizes = {
            each.id: each.trashed_bytes
            for each in reversed(actions)
            if each.trashed_bytes and each.id not in overdue
        }
        unread = {each.id for each in actions if each.verb is Verb.UNREAD}
        overdue.update(surplus(sizes, unread, self.store.settings().trash_max_bytes))
        if overdue:
            self.store.make_final(list(overdue))
        return [each for each in actions if each.id not in overdue]

    def empty(self, ids: set[int] | None) -> int:
        """Makes these actions final, or all, and returns how many copies went."""
        chosen = [each for each in self.kept() if ids is None or each.id in ids]
        count = sum(each.trashed for each in chosen)
        if chosen:
            self.store.make_final([each.id for each in chosen])
            self.note(Verb.EMPTY_TRASH, "", count=count)
        return count

    def conclude(self, id: int, verb: Verb, count: int, whole: bool) -> None:
        """Logs an undo, a redo or a restoring of copies."""
        action, _ = self.store.action(id)
        undo = verb is not Verb.REDO
        entry = self.note(verb, action.queue, action.summary, count)
        self.store.change(id, undone=max(0, action.undone + (count if undo else -count)))
        if whole:
            state = ActionState.UNDONE if undo else ActionState.DONE
            self.store.change(id, entry, state=state, final_at=self._node.clock())
        self._node.announce()

    def _dated(self, actions: list[Action], now: float) -> tuple[list[Action], dict[int, Term]]:
        """As `dated`, and also the terms that are to be stored."""
        period, noted = self.store.settings().trash_seconds, self._noted()
        dated, terms = [], {}
        for each in actions:
            final_at, done_at = None, each.final_at or 0
            if each.state is not ActionState.FINAL:
                term = term_of(done_at, noted.get(each.id), period, now)
                final_at = term.end(period)
                if term != Term(done_at):
                    terms[each.id] = term
            dated.append(replace(each, final_at=final_at))
        return dated, terms

    def _noted(self) -> dict[int, Term]:
        return json.decode(self.store.definitions(_TERMS).get(_TERMS, "{}"), type=dict[int, Term])
