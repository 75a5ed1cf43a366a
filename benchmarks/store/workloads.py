"""The wide suite's work. Each takes a new node, a size and `timed(name, work, items, times)`."""

import time
from itertools import count, cycle
from pathlib import Path

from benchmarks.adapters.base import BATCH
from benchmarks.adapters.ours import NEVER
from benchmarks.store.command import wall_ms
from engine import Message

SMALL = b"x" * 100
FEW = 50  # of calls whose cost should not depend on the size


def queues(node, size, timed):
    names, made = (f"q{n}" for n in count()), []
    timed("create", lambda: made.append(node.create_queue(next(names))), times=size)
    turn = cycle(made)
    with node.watch() as watcher:
        timed("first send", lambda: next(turn).send(SMALL, time_to_live=NEVER), times=size)
        timed("watch", lambda: _drain(watcher), size)
    timed("send", lambda: next(turn).send(SMALL), times=FEW)
    timed("receive", lambda: next(turn).receive(), times=FEW)
    timed("list", node.list_queues, size)
    timed("vitals", node.vitals, size)
    timed("find", lambda: node.find_queues(name="q7"), size)
    timed("describe one", lambda: node.describe(["q7"]), times=FEW)
    timed("open", lambda: node.open("q7").close(), times=FEW)
    empty = node.create_queue("empty")
    timed("receive nothing", empty.receive, times=FEW)
    timed("temporary queue", lambda: node.create_temporary_queue().close(), times=FEW)
    timed("purge", lambda: made.pop().purge(), times=size // 10)
    timed("delete", lambda: made.pop().delete(), times=size // 10)
    timed("list the Trash", node.actions.reversible, size)


def subscriptions(node, size, timed):
    for kind, selector in (("all", ""), ("one", "region = 'r{}'")):
        topic, numbers = node.create_topic(kind), count()

        def subscribe(topic=topic, numbers=numbers, selector=selector):
            return topic.subscribe(f"s{(n := next(numbers))}", selector=selector.format(n))

        timed(f"subscribe to {kind}", subscribe, times=size)
        message = Message(SMALL, properties={"region": "r0"})
        timed(f"publish to {kind}", lambda t=topic, m=message: t.send(m), size, times=20)
        timed(f"publish 20 to {kind}", lambda t=topic, m=message: t.send_many([m] * 20), 20 * size)

    def publish_after_a_change():
        node.create_temporary_queue().close()
        topic.send(message)

    timed("publish after a change", publish_after_a_change, size, times=20)
    timed("delete the topic", topic.delete, size)


def megabytes(node, size, timed):
    queue, body = node.create_queue("q"), bytes(size * 10**6)
    timed("send", lambda: queue.send(body), size, times=4)
    timed("peek", queue.peek, size, times=4)
    timed("browse headers", lambda: list(queue.browse(max_body=0)), times=4)
    timed("receive", queue.receive, size, times=2)
    timed("receive in a transaction", lambda: _take(node, queue, 1), size, times=2)
    timed("send in a transaction", lambda: _give(node, queue, [body]), size, times=2)


def properties(node, size, timed):
    queue = node.create_queue("q")
    values = cycle(("text", 7, 0.5, True))
    message = Message(SMALL, properties={f"p{n}": next(values) for n in range(size)})
    timed("send", lambda: queue.send(message), size, times=200)
    timed("select", lambda: queue.peek(selector="p1 = 8"), 200 * size)
    timed("receive", queue.receive, size, times=200)


def depth(node, size, timed):
    queue = node.create_queue("q")

    def numbered(n):
        return Message(SMALL, priority=n % 10, correlation_id=f"c{n}.", properties={"n": n})

    ids = []
    timed("send, mixed priorities", lambda: ids.extend(_fill(queue, size, numbered)), size)
    last = count(size - 10, -10)  # of the lowest priority
    timed("peek, rare selector", lambda: queue.peek(selector=f"n = {next(last)}"), size)
    timed("keys, rare selector", lambda: list(queue.keys("n = 7")), size)
    timed("receive by id", lambda: queue.receive(id=ids[next(last)]), size)
    timed("receive by correlation", lambda: queue.receive(correlation_id=f"c{next(last)}."), size)
    queue.receive(selector="n < 0")
    timed("same selector again", lambda: queue.receive(selector="n < 0"), times=FEW)
    timed("browse at the end", lambda: list(queue.browse(offset=size - 20, limit=10)), size)
    timed("browse all", lambda: sum(1 for _ in queue.browse()), size)
    timed("receive", queue.receive, times=FEW)
    timed("receive by priority", lambda: queue.receive(selector="JMSPriority = 9"), times=FEW)
    timed("receive all", lambda: _empty(queue), size)


def transaction(node, size, timed):
    queue, work = node.create_queue("q"), node.transaction()
    timed("stage", lambda: _fill(queue, size, lambda _: Message(SMALL), transaction=work), size)
    timed("commit sends", work.commit, size)
    timed("lock", lambda: _empty(queue, transaction=work), size)
    timed("roll back", work.rollback, size)
    _empty(queue, transaction=work)
    timed("commit receives", work.commit, size)
    _fill(queue, size, lambda _: Message(SMALL), transaction=work)
    timed("drop sends", work.rollback, size)


def timers(node, size, timed):
    queue = node.create_queue("q")
    timed("send delayed", lambda: _fill(queue, size, lambda _: Message(SMALL, delay=NEVER)), size)
    for name, header in (("fall due", "delay"), ("expire", "time_to_live")):
        target = node.create_queue(name)
        ends = node.open(f"{name};deadletter") if name == "expire" else target

        def wait(target=target, ends=ends, header=header):
            _fill(target, size, lambda _: Message(SMALL, **{header: 0.001}))
            while ends.depth() < size:
                time.sleep(0.001)

        timed(f"send and {name}", wait, size)


def journal(node, size, timed):
    queue = node.create_queue("q", journal=True)
    _fill(queue, size, lambda _: Message(SMALL))
    timed("receive", queue.receive, times=FEW)
    timed("receive all", lambda: _empty(queue), size)
    timed("send traced", lambda: _fill(queue, size, lambda _: Message(SMALL, trace=True)), size)


def verbs(node, size, timed):
    """On a node with that many queues, one of which has 30 times as many messages."""
    for n in range(size):
        queue = node.create_queue(f"q{n}")
    _fill(queue, 30 * size, lambda n: Message(SMALL, properties={"n": n}))
    name, file = queue.address, str(Path(node.location).with_suffix(".jsonl"))
    for items, *verb in (
        *((1, verb, name) for verb in ("peek", "receive", "show")),
        (1, "send", name, "hello"),
        (size, "list"),
        (30 * size, "browse", name, "--selector", "n = 7"),
        (30 * size, "export", name, file),
        (30 * size, "import", "q0", file),
        (30 * size, "move", name, "q1", "--yes"),
        (30 * size, "undo"),
        (1, "purge", name, "--yes"),
    ):
        timed(verb[0], lambda v=verb: wall_ms(["explorer", "--node", node.location, *v]), items)


def _fill(queue, size, message, **options):
    batches = (range(start, min(start + BATCH, size)) for start in range(0, size, BATCH))
    return [id for batch in batches for id in queue.send_many(map(message, batch), **options)]


def _empty(queue, **options):
    while queue.receive_many(BATCH, **options):
        pass


def _drain(watcher):
    while watcher.poll():
        pass


def _give(node, queue, messages):
    with node.transaction() as work:
        queue.send_many(messages, transaction=work)


def _take(node, queue, count):
    with node.transaction() as work:
        queue.receive_many(count, transaction=work)


# With the usual size of each.
WORKLOADS = {
    queues: 1000,
    subscriptions: 100,
    megabytes: 1,
    properties: 100,
    depth: 10_000,
    transaction: 10_000,
    timers: 5000,
    journal: 5000,
}
