"""The operations that faults are aimed at, each with the states that it may leave."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count, islice

from engine import connect
from engine.api import actions
from engine.operations import transfer, undo
from engine.operations.files import json_lines
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.urls import restore
from tests.faults.world import BACKUP, EXPORT, FAR, RESTORED, message, number_of, priority


@dataclass
class Operation:
    name: str
    stages: list  # the states from its start to its end; one that is all or nothing has two
    perform: Callable
    prepare: Callable = lambda world: None  # what no fault is aimed at
    way_back: list | None = None  # the stages of its undoing, where that goes in steps


def _joined(queue, numbers):
    return tuple(sorted((*queue, *numbers), key=priority, reverse=True))


def _without(queue, numbers):
    gone = set(numbers)
    return tuple(each for each in queue if each not in gone)


def _steps(numbers):
    return range(0, len(numbers), actions.STEP_MESSAGES)


class Script:
    """Operations one after another, planned without a node. Each starts where the last ended."""

    def __init__(self, state, first_number):
        self.state = state
        self.operations = []
        self._numbers = count(first_number)

    def send(self, size, queue="orders"):
        new = self._new(size)
        self._add(
            "send",
            lambda world: world.queue(queue).send_many(map(message, new)),
            self.state | {queue: _joined(self.state[queue], new)},
        )

    def receive(self, size, queue="orders"):
        head = self.state[queue][:size]

        def perform(world):
            assert tuple(map(number_of, world.queue(queue).receive_many(size))) == head

        self._add("receive", perform, self.state | {queue: self.state[queue][size:]})

    def commit(self, size):
        new, orders, archive = self._new(size), self.state["orders"], self.state["archive"]

        def perform(world):
            with world.near.transaction() as transaction:
                world.queue("orders").receive_many(size, transaction=transaction)
                world.queue("archive").send_many(map(message, new), transaction=transaction)

        end = self.state | {"orders": orders[size:], "archive": _joined(archive, new)}
        self._add("commit", perform, end)

    def move(self, size, to="archive"):
        """Between nodes, one step's messages may be on both."""
        start, chosen = self.state, self.state["orders"][:size]
        step = actions.STEP_MESSAGES

        def having(left, arrived):
            return start | {
                "orders": _without(start["orders"], left),
                to: _joined(start[to], arrived),
            }

        def perform(world):
            orders = world.queue("orders")
            keys = list(islice(chain.from_iterable(orders.keys()), size))
            transfer.move(orders, world.queue(to), keys)

        onward, back = [], []
        for at in _steps(chosen):
            done, rest = chosen[: at + step], chosen[at + step :]
            onward += [having(chosen[:at], done)] * (to == FAR) + [having(done, done)]
            back += [having(rest, chosen[at:])] * (to == FAR) + [having(rest, rest)]
        self._add("move between nodes" if to == FAR else "move", perform, *onward, way_back=back)

    def purge(self, queue="orders"):
        self._add("purge", lambda world: world.queue(queue).purge(), self.state | {queue: ()})

    def undo(self):
        last = self.operations[-1]
        stages = last.way_back or last.stages[:1]
        self._add(f"undo {last.name}", lambda world: undo.undo(world.near), *stages)

    def import_(self, size):
        new = self._new(size)
        name = f"{new[0]}.jsonl"
        self._add(
            "import",
            lambda world: import_messages(world.queue("orders"), world.folder / name),
            self.state | {"orders": _joined(self.state["orders"], new)},
            prepare=lambda world: json_lines.write(world.folder / name, [list(map(message, new))]),
        )

    def edit(self):
        (new,), rest = self._new(1), self.state["orders"][1:]

        def perform(world):
            orders = world.queue("orders")
            transfer.edit(orders, orders.peek().key, message(new))

        self._add("edit", perform, self.state | {"orders": _joined(rest, [new])})

    def create_queue(self):
        self._add(
            "create queue", lambda world: world.near.create_queue("new"), self.state | {"new": ()}
        )

    def delete_queue(self):
        end = {name: numbers for name, numbers in self.state.items() if name != "orders"}
        self._add("delete queue", lambda world: world.queue("orders").delete(), end)

    def empty_trash(self):
        self._add("empty trash", lambda w: list(map(undo.empty_trash, w.nodes)), self.state)

    def back_up(self):
        end = self.state | {BACKUP: self.state["orders"]}
        self._add("back up", lambda world: world.near.back_up(world.folder / BACKUP), end)

    def restore(self):
        end = self.state | {RESTORED: self.state["orders"]}
        self._add("restore", lambda w: restore(w.folder / BACKUP, w.folder / RESTORED), end)

    def export(self):
        end = self.state | {EXPORT: self.state["orders"]}
        self._add("export", lambda w: export_messages(w.queue("orders"), w.folder / EXPORT), end)

    def create_node(self):
        """It leaves the state alone, so the proof is that it can be done again."""

        def perform(world):
            with connect(world.folder / "new.mq") as node:
                node.ping()

        self._add("create node", perform, self.state)

    def reopen(self):
        self._add("close and open", lambda world: (world.close(), world.open()), self.state)

    def _new(self, size):
        return [next(self._numbers) for _ in range(size)]

    def _add(self, name, perform, *stages, **more):
        self.operations.append(Operation(name, [self.state, *stages], perform, **more))
        self.state = stages[-1]


def _undone(plan):
    return lambda script, size: (plan(script, size), script.undo())


def _purge(script, size):
    script.purge()


def _cross(script, size):
    script.move(size, FAR)


# How to add each to a script, given a number of messages. The operation of that name comes last.
PLANS = {
    "send": Script.send,
    "receive": Script.receive,
    "commit": Script.commit,
    "move": Script.move,
    "move between nodes": _cross,
    "purge": _purge,
    "undo purge": _undone(_purge),
    "undo move": _undone(Script.move),
    "undo move between nodes": _undone(_cross),
    "import": Script.import_,
    "empty trash": lambda script, size: (script.purge(), script.empty_trash()),
}
PLANS_FOR_ONCE = {
    "edit": lambda script, _: script.edit(),
    "create queue": lambda script, _: script.create_queue(),
    "delete queue": lambda script, _: script.delete_queue(),
    "undo delete queue": _undone(lambda script, _: script.delete_queue()),
    "back up": lambda script, _: script.back_up(),
    "restore": lambda script, _: (script.back_up(), script.restore()),
    "export": lambda script, _: script.export(),
    "create node": lambda script, _: script.create_node(),
    "close and open": lambda script, _: script.reopen(),
}
