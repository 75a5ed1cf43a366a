"""Real processes on one file, some of which are killed."""

import os
import random
import time

import pytest

from engine import SharingViolation, connect
from tests.engine.support import counts, eventually, is_intact, texts

HOLDER = """
    node = connect(path)
    orders, transaction = node.open("orders", exclusive=True), node.transaction()
    orders.receive(transaction=transaction, selector="JMSType = 'wanted'")
    orders.send("dropped", transaction=transaction)
    say(node.create_temporary_queue().address, node.open("prices").subscribe().address)
    input()
"""


def start_together(children):
    for child in children:
        assert child.stdout.readline() == "ready\n"
    for child in children:
        print(file=child.stdin, flush=True)


def output(child):
    words = child.stdout.read().split()
    assert child.wait() == 0
    return words


@pytest.fixture
def holder(node, orders, spawn):
    node.create_topic("prices")
    for text in "abc":
        orders.send(text, type="wanted" if text == "b" else None)
    child = spawn(HOLDER)
    child.temporary = child.stdout.readline().split()
    assert len(child.temporary) == 2
    return child


def test_a_killed_sender_never_loses_a_confirmed_message_or_half_a_batch(node_path, spawn):
    script = """
        orders = connect(path).open("orders")
        while True:
            say(*orders.send_many([Message(bytes(900), express=arguments == ["1"])] * 3))
    """
    with connect(node_path) as node:
        node.create_queue("orders")
    chance, seen = random.Random(1), set()
    for turn in range(10):
        child = spawn(script, turn % 2)
        confirmed = [child.stdout.readline() for _ in range(chance.randint(1, 40))]
        time.sleep(chance.uniform(0, 0.02))  # only moves the moment of the kill
        child.kill()
        child.wait()
        confirmed = "".join([*confirmed, child.stdout.read()]).split()
        with connect(node_path) as node:
            orders = node.open("orders")
            depth, stored = orders.depth(), [message.id for message in orders.receive_many(10**6)]
        assert stored[: len(confirmed)] == confirmed != []
        assert depth == len(stored) in (len(confirmed), len(confirmed) + 3)
        assert seen.isdisjoint(stored)
        assert is_intact(node_path)
        seen.update(stored)


def test_four_senders_and_four_receivers_deliver_each_message_once_and_in_order(orders, spawn):
    sender = """
        orders = connect(path).open("orders")
        say("ready"); input()
        for n in range(250):
            orders.send(f"{arguments[0]}-{n:03}", express=n % 2 == 0)
    """
    receiver = """
        mode, selector = arguments
        with connect(path) as node, node.open("orders").consumer(mode, selector) as consumer:
            say("ready"); input()
            while (text := consumer.receive(None).text) != "stop":
                say(text)
                if mode == "client":
                    consumer.acknowledge()
            consumer.acknowledge()
    """
    ways = [("auto", ""), ("auto", "JMSPriority = 4"), ("client", ""), ("dups_ok", "")]
    senders, receivers = [spawn(sender, n) for n in range(4)], [spawn(receiver, *w) for w in ways]
    start_together(receivers + senders)
    assert list(map(output, senders)) == [[]] * 4
    orders.send_many(["stop"] * 4)
    shares = list(map(output, receivers))
    received = sorted(text for share in shares for text in share)
    assert received == [f"{sender}-{n:03}" for sender in range(4) for n in range(250)]
    for share in shares:
        assert sorted(share, key=lambda text: text[0]) == sorted(share)
    assert counts(orders) == (0, 0, 0, 0)


def test_a_watcher_sees_every_arrival_from_another_process(orders, spawn):
    script = """
        orders = connect(path).open("orders")
        for n in range(200):
            orders.send(str(n), express=True)
            orders.receive()
    """
    with orders.watch() as watcher:
        spawn(script)
        arrivals = watcher.arrivals()
        assert [next(arrivals).message.text for _ in range(200)] == list(map(str, range(200)))


def test_a_living_holder_keeps_all_however_long_it_is_silent(node, orders, holder, clock):
    clock.advance(10**6)
    node.tidy()
    assert counts(orders) == (2, 1, 1, 0)
    assert f"process {holder.pid}" in orders.held()[0].who
    assert all(map(node.exists, holder.temporary))
    with pytest.raises(SharingViolation, match=f"process {holder.pid}"):
        orders.receive()


def test_all_that_a_killed_process_held_is_released(node, orders, holder, node_path):
    holder.kill()
    holder.wait()
    taken = orders.receive_many(9)
    assert (texts(taken), [each.delivery_count for each in taken]) == (list("abc"), [1, 2, 1])
    assert counts(orders) == (0, 0, 0, 0)
    assert not any(map(node.exists, holder.temporary))
    node.close()
    assert list(node_path.parent.glob("shop.mq?*")) == []


def test_the_background_upkeep_notices_a_killed_holder(orders, holder):
    holder.kill()
    assert eventually(lambda: counts(orders) == (3, 0, 0, 0))


def test_processes_that_create_one_file_at_once_all_get_the_same_node(node_path, spawn):
    script = """
        import engine.local.node
        for turn in range(8):
            say("ready"); input()
            with connect(f"{path}{turn}") as node:
                node.create_queue(f"queue-{os.getpid()}").send("x")
    """
    children = [spawn(script) for _ in range(4)]
    for _ in range(8):
        start_together(children)
    assert list(map(output, children)) == [[]] * 4
    for turn in range(8):
        with connect(f"{node_path}{turn}", create=False) as node:
            assert [info.depth for info in node.list_queues()] == [1] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_keeps_its_own_messages_when_the_parent_closes(node_path, spawn):
    script = """
        parent = connect(path)
        inherited = parent.create_queue("orders")
        inherited.send("parent")
        connected, closed = os.pipe(), os.pipe()
        if os.fork() == 0:
            try:
                inherited.send("refused")
            except NodeClosed:
                parent.close()
            orders = connect(path).open("orders")
            orders.send("early")
            os.write(connected[1], b"!")
            os.read(closed[0], 1)
            orders.send("late")
            os._exit(0)
        os.read(connected[0], 1)
        inherited.send("parent again")
        parent.close()
        os.write(closed[1], b"!")
        say(os.wait()[1])
    """
    assert output(spawn(script)) == ["0"]
    with connect(node_path) as node:
        assert texts(node.open("orders").browse()) == ["parent", "early", "parent again", "late"]


def test_a_second_connection_does_not_drop_the_locks_of_the_first(node, orders, node_path, spawn):
    orders.send("locked")
    orders.receive(transaction=node.transaction())
    with connect(node_path) as second:
        second.tidy()
    # Without the first one's locks, this would release the message, and on closing delete the log.
    assert output(spawn("with connect(path) as node: node.tidy()")) == []
    orders.send("later")
    assert counts(orders) == (1, 1, 0, 0)
    assert output(spawn("say(connect(path).open('orders').peek().text)")) == ["later"]
