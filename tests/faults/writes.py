"""Lets the disk fail at each point of each operation, and looks at what is left."""

import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from itertools import count
from pathlib import Path

from engine import MessagingError, NodeDamaged
from engine.api import actions
from engine.local.storage import settling
from tests.faults import disks
from tests.faults.operations import PLANS, PLANS_FOR_ONCE, Script
from tests.faults.world import FAR, World, difference, is_doubled, priority
from tests.support import ROOT

OPERATIONS = PLANS | PLANS_FOR_ONCE
WAYS = {"once": disks.once, "from then on": disks.from_then_on, "full": disks.full}

_STEP_MESSAGES = 3  # so that few messages make several steps
_SIZE = 5
_START = {
    "orders": tuple(sorted(range(92, 100), key=priority, reverse=True)),
    "archive": (1,),
    FAR: (2,),
}


def run(folder, way, seed, stride=1, names=OPERATIONS):
    """Gives each operation's name and its outcomes. With a `stride`, it skips at random."""
    command = [sys.executable, "-m", __name__, folder, way, str(seed), str(stride), *names]
    environment = None if way == "full" else disks.preloading(folder)
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as process:
        for line in process.stdout:
            name, outcomes = json.loads(line)
            yield name, Counter(outcomes)
    assert process.returncode == 0, "A promise was broken; standard error says which."


def _sweep(folder, name, fault, numbers):
    script, outcomes = Script(_START, 1000), Counter()
    OPERATIONS[name](script, _SIZE)
    for number in numbers:
        shutil.rmtree(trial := folder / "trial", ignore_errors=True)
        shutil.copytree(folder / "start", trial)
        try:
            outcome = _try(trial, script.operations, fault, number)
        except BaseException as error:
            error.add_note(f"It was in “{name}”, at failure {number} of “{fault.__name__}”.")
            raise
        if not outcome:
            break
        outcomes[outcome] += 1
    return outcomes


def _try(folder, operations, fault, number):
    """None if the operation was over before the failure came."""
    *earlier, operation = operations
    with World(folder) as world:
        for node in world.nodes:
            node.store.housekeeper.stop()  # or it could meet the failure first
        for each in earlier:
            each.perform(world)
        operation.prepare(world)
        with fault(folder, number) as has_struck:
            error = _attempt(operation, world)
            is_spared = not (error or has_struck())
        if is_spared:
            _judge(operation, None, world.state())
            return None
        after_a_crash = _state_after_a_crash(folder)
        if operation.name == "close and open" and error:
            world.open()
        state = world.state()
        outcome = _judge(operation, error, state)
        if after_a_crash != state:
            # Only a disk that takes no more writes can keep a failed commit from being struck out.
            assert fault is disks.from_then_on, difference(state, after_a_crash)
            assert error
            assert after_a_crash in operation.stages
            outcome = "refused, but whole after a crash"
        if error and (state == operation.stages[0] or _can_go_on(operation, state)):
            operation.perform(world)
            state = world.state()
            _judge(operation, None, state)
        for node in world.nodes:
            node.ping()
        assert not list(folder.glob(".queuescope-*")), "A draft was left behind."
    with World(folder) as world:
        assert world.state() == state
    return outcome


def _can_go_on(operation, state):
    return operation.name.startswith("undo") and not is_doubled(state)


def _attempt(operation, world):
    try:
        operation.perform(world)
    except MessagingError as error:
        return error
    return None


def _state_after_a_crash(folder):
    """Whoever opens the files next then trusts the log, and not what this process remembers."""
    shutil.rmtree(copy := folder.with_name("crashed"), ignore_errors=True)
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*-shm", "*-owner-*"))
    with World(copy) as world:
        return world.state()


def _judge(operation, error, state):
    start, *_, end = stages = operation.stages
    if not error:
        assert state == end, f"It succeeded, but {difference(end, state)}."
        return "succeeded"
    assert not isinstance(error, NodeDamaged), error
    assert any(words in str(error) for words in ("full", "space", "Input/output")), error
    if state == start:
        return "refused"
    assert len(stages) > 2 or operation.name.startswith("undo"), (
        f"It raised “{error}”, but {difference(start, state)}."
    )
    assert state in stages, difference(end, state)
    return "on both nodes" if is_doubled(state) else "stopped between steps"


def _main(folder, way, seed, stride, *names):
    settling.LEAST_STREAK = 0  # so that single operations begin tails
    folder, chance = Path(folder).resolve(), random.Random(int(seed))
    (folder / "start").mkdir()
    with World(folder / "start") as world:
        world.stock(_START)
    for module in list(sys.modules.values()):
        if module.__name__.startswith("engine.") and hasattr(module, "STEP_MESSAGES"):
            module.STEP_MESSAGES = _STEP_MESSAGES
    assert actions.STEP_MESSAGES == _STEP_MESSAGES
    for name in names:
        numbers = count(chance.randint(1, int(stride)), int(stride))
        print(json.dumps([name, _sweep(folder, name, WAYS[way], numbers)]), flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
