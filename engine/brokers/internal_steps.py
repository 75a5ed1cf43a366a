"""Notes each step within a broker while it is under way, and settles those that broke off.

A step publishes, is recorded in the ledger, and then removes. The ledger tells whether a broken one
was recorded, and the queues are searched for the rest.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from engine.api.progress import Progress
from engine.brokers import searching, steplock
from engine.brokers.driver import RawMessage
from engine.brokers.undo_store import Batch, Exchange, UndoStore
from engine.model import errors
from engine.model.actions import ActionState, name_of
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
def noted(ledger: UndoStore, action: int, exchange: Exchange) -> Iterator[None]:
    """Around a step. Its note stays if the process dies or the connection breaks."""
    with steplock.held(ledger.lock_path(action)):
        ledger.note_exchange(action, exchange)
        try:
            yield
        except errors.MessagingError as error:
            if is_refusal(error):
                ledger.note_exchange(action, None)
            raise
        ledger.note_exchange(action, None)


def recover(node: BrokerNode, ledger: UndoStore, progress: Progress) -> int:
    """As `Actions.recover`."""
    finished = 0
    for action in ledger.actions_with_exchanges():
        if steplock.is_held(path := ledger.lock_path(action)):
            continue
        with steplock.held(path):
            if exchange := ledger.exchange(action):
                count, doubtful = _Broken(node, ledger, action, exchange).settle()
                ledger.note_exchange(action, None)
                finished += count
                progress.doubtful += [name_of(node.driver.message(each)) for each in doubtful]
                node.announce()
    return finished


class _Broken:
    def __init__(
        self, node: BrokerNode, ledger: UndoStore, action: int, exchange: Exchange
    ) -> None:
        self._node, self._ledger, self._action, self._exchange = node, ledger, action, exchange
        found = ledger.batch(action, exchange.number)
        self._recorded = found[0] if found else None
        self._undone = found[1] if found else set()

    def settle(self) -> Outcome:
        exchange, recorded = self._exchange, self._recorded
        batch = recorded or exchange.batch
        if batch is None:
            return 0, []
        (into, coming), (out_of, going) = batch.sides(exchange.undo)
        if exchange.positions is None:
            positions = list(range(len(going)))
            done = positions if recorded else []
            offered = exchange.batch.taken if exchange.batch else []
            unconfirmed = [each for each in offered if each not in going] if done else []
        else:
            positions = exchange.positions
            done = [at for at in positions if (at in self._undone) == exchange.undo]
            unconfirmed = _at(coming, sorted(set(positions) - set(done))) if done and into else []
        try:
            if done:
                count, doubtful = self._remove(out_of, _at(going, done))
                return count, doubtful + unconfirmed
            return self._finish(batch, positions)
        except (*errors.REFUSALS, errors.Unsupported):
            return 0, _at(coming if into else going, positions)
        finally:
            for queue in filter(None, (into, out_of)):
                self._node.report(queue, Change.REFILLED)

    def _remove(self, name: str | None, parcels: list[RawMessage]) -> Outcome:
        if name is None or not self._node.exists(name):
            return 0, []
        depth, is_ours = self._exchange.going_depth, self._exchange.positions is not None
        settled = searching.finish_removing(self._node.open(name), parcels, depth, is_ours)
        return settled.moved, _at(parcels, settled.unknown)

    def _finish(self, batch: Batch, positions: list[int]) -> Outcome:
        """Nothing was recorded, and so nothing was removed."""
        node, exchange = self._node, self._exchange
        (into, coming), (out_of, going) = batch.sides(exchange.undo)
        if into is None:
            return 0, []
        entry = self._ledger.entry(self._action)
        if entry is None or entry.state is ActionState.FINAL:
            return 0, _at(coming, positions)
        found = searching.arrived(node.open(into), _at(coming, positions), exchange.coming_depth)
        done = [positions[at] for at in found]
        with node.driver.grip(for_a_job=True) as grip:
            tags: dict[int, int] = {}
            if done and out_of:
                is_ours = exchange.positions is not None
                tags = searching.returned(grip, node.open(out_of), _at(going, done), is_ours)
                done = [done[at] for at in tags]
            if done:
                self._record(batch, done)
            if tags:
                grip.commit(list(tags.values()))
        return len(done), _at(coming, sorted(set(positions) - set(done)))

    def _record(self, batch: Batch, done: list[int]) -> None:
        if self._recorded:
            self._ledger.mark(self._action, self._exchange.number, self._undone ^ set(done))
        else:
            put = batch.put and _at(batch.put, done)
            part = Batch(batch.source, _at(batch.taken, done), batch.target, put)
            self._ledger.add(self._action, len(done), part)


def _at(parcels: list[RawMessage], positions: list[int]) -> list[RawMessage]:
    return [parcels[at] for at in positions]
