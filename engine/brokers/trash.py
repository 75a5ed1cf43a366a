"""The copies in a broker's ledger: how long they stay, and what the log says of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.brokers.ledger import Batch, Ledger
from engine.home import home
from engine.local import identity
from engine.model.actions import Action, ActionState, Verb, surplus

if TYPE_CHECKING:
    from engine.brokers.node import BrokerNode


class Trash:
    def __init__(self, node: BrokerNode) -> None:
        path = home() / "brokers" / f"{node.guid}.ledger"
        self.ledger = Ledger(path, identity.user(), identity.who())
        self._node = node

    def record(self, action: int, count: int, batch: Batch | None = None) -> None:
        self.ledger.add(action, count, batch)
        self._node.announce()

    def note(self, verb: Verb, queue: str, detail: str = "", count: int = 0) -> int:
        """Logs what cannot be undone."""
        action = self.ledger.begin(self._node.clock(), verb, queue, detail)
        if verb.is_reversible:
            self.ledger.make_final([action])
        self.record(action, count)
        return action

    def dated(self, actions: list[Action]) -> list[Action]:
        """The ledger has the time at which each was last turned, in place of its end."""
        seconds = self.ledger.settings().trash_seconds
        return [
            replace(each, final_at=None if each.state is ActionState.FINAL else at + seconds)
            for each in actions
            for at in [each.final_at or 0]
        ]

    def kept(self) -> list[Action]:
        """Lets go of the rest. The newest stays, whatever its size."""
        actions, now = self.dated(self.ledger.reversible()), self._node.clock()
        most = self.ledger.settings().trash_max_bytes
        sizes = {each.id: each.trashed_bytes for each in reversed(actions) if each.trashed_bytes}
        unread = {each.id for each in actions if each.verb is Verb.UNREAD}
        overdue = [each.id for each in actions if (each.final_at or 0) <= now]
        overdue += surplus(sizes, unread, most)
        if overdue:
            self.ledger.make_final(overdue)
        return [each for each in actions if each.id not in overdue]

    def empty(self, ids: set[int] | None) -> int:
        chosen = [each for each in self.kept() if ids is None or each.id in ids]
        count = sum(each.trashed for each in chosen)
        if chosen:
            self.ledger.make_final([each.id for each in chosen])
            self.note(Verb.EMPTY_TRASH, "", count=count)
        return count

    def conclude(self, id: int, back: bool, count: int, whole: bool) -> None:
        action, _ = self.ledger.action(id)
        turn = self.note(Verb.UNDO if back else Verb.REDO, action.queue, action.summary, count)
        self.ledger.change(id, undone=max(0, action.undone + (count if back else -count)))
        if whole:
            state = ActionState.UNDONE if back else ActionState.DONE
            self.ledger.change(id, turn, state=state, final_at=self._node.clock())
        self._node.announce()
