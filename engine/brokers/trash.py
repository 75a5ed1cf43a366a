"""The copies in a broker's ledger: how long they stay, and how they go back to the broker."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.api.progress import Progress
from engine.brokers.driver import Parcel
from engine.brokers.ledger import Batch, Ledger
from engine.home import home
from engine.local import identity
from engine.model.actions import Action, ActionState, Verb
from engine.model.events import Change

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
        sizes = accumulate(each.trashed_bytes for each in actions)
        overdue = [
            each.id
            for each, size in zip(actions, sizes, strict=True)
            if (each.final_at or 0) <= now or (each is not actions[0] and size > (most or size))
        ]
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

    def swap(
        self, id: int, number: int, back: bool, only: list[int] | None, dry: bool
    ) -> list[int]:
        """One side of a batch is published again, where the other can still be taken away."""
        if (found := self.ledger.batch(id, number)) is None:
            return []
        batch, undone = found
        sides = (batch.source, batch.taken), (batch.target, batch.put or batch.taken)
        (into, coming), (out_of, going) = sides if back else sides[::-1]
        wanted = range(len(coming or going)) if only is None else only
        positions = [at for at in wanted if (at in undone) != back]
        swapped: list[int] = []

        def mark(some: Sequence[int]) -> None:
            swapped.extend(some)
            self.ledger.mark(id, number, undone ^ set(some))

        if batch.by_broker and into and out_of:
            went = self._node.driver.relay(out_of, _at(going, positions), into) or []
            mark([at for at, has_gone in zip(positions, went, strict=True) if has_gone])
        else:
            positions = [at for at in positions if into is None or not coming[at].lacks]
            with ExitStack() as held:
                tags: dict[int, int | None] = {}
                if out_of is not None and positions:
                    grip = held.enter_context(self._node.driver.grip(for_a_job=True))
                    there = grip.find(out_of, _at(going, positions), None, Progress())
                    tags = dict(zip(positions, there, strict=True))
                    positions = [at for at in positions if tags[at] is not None]
                if dry or not positions:
                    return positions

                def finish(stored: Sequence[int]) -> None:
                    mark([positions[each] for each in stored])
                    if tags:
                        grip.commit([tag for at in swapped if (tag := tags[at]) is not None])

                if into is None:
                    finish(range(len(positions)))
                else:
                    self._node.publish(into, _at(coming, positions), finish)
        for queue in filter(None, (into, out_of)):
            self._node.report(queue, Change.REFILLED)
        return swapped


def _at(parcels: list[Parcel], positions: list[int]) -> list[Parcel]:
    return [parcels[at] for at in positions]
