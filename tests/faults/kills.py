"""Kills processes amid their work, and then accounts for every message."""

import multiprocessing
import random
import signal
import time
from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from pathlib import Path

from engine import Progress
from engine.local.storage import settling
from engine.operations.crossing import settle
from tests.faults.operations import PLANS, Script
from tests.faults.world import FAR, World, difference, is_doubled, message

_ROUNDS = 4  # the first warms up, the second is timed, and the kill is aimed at the third
_NUMBERS_PER_TURN = 10**5
_SECONDS_PER_TURN = 30  # on the nodes' clock, so that the reaper has work


def run(folder, kills, seed, most=1600):
    """Until so many have landed inside an operation, of up to `most` messages.

    Gives, by operation, how often it was found absent, part done or whole.
    """
    folder, chance, ids = Path(folder), random.Random(seed), {}
    state, tally, turn = {"orders": (), "archive": (), FAR: ()}, defaultdict(Counter), 0
    with World(folder) as world:
        world.stock(state)
    while sum(tally[name].total() for name in PLANS) < kills:
        turn += 1
        name = min(PLANS, key=lambda name: tally[name].total())
        size = chance.choice((1, chance.randint(2, 50), chance.randint(most // 2, most)))
        operations, aims = _plan(state, turn, name, size)
        ahead = turn * _SECONDS_PER_TURN
        # Alone, the victim leaves a log to be recovered. With a neighbour, it leaves its locks.
        with World(folder, ahead) if chance.random() < 0.5 else nullcontext() as neighbour:
            begun, confirmed = _kill(folder, (state, turn, name, size), aims, chance)
            with neighbour or World(folder, ahead) as world:
                state = world.state(ids)
                last = operations[begun - 1]
                allowed = last.stages[-1:] if confirmed == begun else last.stages
                assert state in allowed, (
                    f"Kill {turn}, in {last.name}: {difference(allowed[0], state)} against its "
                    f"start, and {difference(allowed[-1], state)} against its end."
                )
                outcome = _outcome(last, state)
                tally[last.name if confirmed < begun else "between operations"][outcome] += 1
                if last.name == "move between nodes":
                    state = _settled(world, last)
                state = _clear_up(world, state)
    return tally


def _plan(state, turn, name, size):
    """The operations, and the positions of those that are aimed at."""
    script, aims = Script(state, turn * _NUMBERS_PER_TURN), []
    for _ in range(_ROUNDS):
        if (lacking := size - len(script.state["orders"])) > 0:
            script.send(lacking)
        PLANS[name](script, size)
        aims.append(len(script.operations) - 1)
    return script.operations, aims


def _kill(folder, plan, aims, chance):
    """Gives how many operations the victim had begun, and how many it had confirmed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "engine.local.node"])
    ours, theirs = context.Pipe()
    victim = context.Process(target=_be_the_victim, args=(folder, plan, theirs))
    victim.start()
    theirs.close()
    try:
        marks = [ours.recv() for _ in range(2 * aims[2] + 1)]
        time.sleep(chance.uniform(0, marks[2 * aims[1] + 1] - marks[2 * aims[1]]))
    finally:
        victim.kill()
        victim.join()
    assert victim.exitcode == -signal.SIGKILL, "The victim failed by itself."
    with ours, suppress(EOFError):
        while True:
            marks.append(ours.recv())
    return (len(marks) + 1) // 2, len(marks) // 2


def _outcome(operation, state):
    if state == operation.stages[-1]:
        return "whole"
    if state == operation.stages[0]:
        return "absent"
    return "on both nodes" if is_doubled(state) else "some steps"


def _settled(world, move):
    """The next move begins so. Each message is then on one node only."""
    progress = Progress()
    settle(world.queue("orders"), world.far, progress)
    state = world.state()
    assert (state in move.stages, is_doubled(state), progress.doubtful) == (True, False, [])
    return state


def _clear_up(world, state):
    """Takes each message that is not needed any more, which also shows that the nodes work."""
    for name in ("archive", FAR):
        taken = world.queue(name).receive_many(len(state[name]) + 1)
        assert tuple(int(each.label) for each in taken) == state[name]
    world.queue("orders").receive_many(max(0, len(state["orders"]) - 500))
    for node in world.nodes:
        node.configure(trash_days=0, trash_max_bytes=10**7)
    for path in world.folder.glob("*.jsonl"):
        path.unlink()
    return {"orders": state["orders"][-500:], "archive": (), FAR: ()}


def _be_the_victim(folder, plan, pipe):
    settling.LEAST_STREAK = 0  # so that single operations begin tails
    """It marks the start and the end of each operation."""
    operations, _ = _plan(*plan)
    world = World(folder, plan[1] * _SECONDS_PER_TURN)
    for operation in operations:
        operation.prepare(world)
        for numbers in operation.stages[-1].values():  # so that no kill is spent on making them
            list(map(message, numbers))
    for operation in operations:
        pipe.send(time.perf_counter())
        operation.perform(world)
        pipe.send(time.perf_counter())
    pipe.recv()
