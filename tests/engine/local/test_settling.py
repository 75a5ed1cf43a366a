"""Plain sends and receives commit only their own rows, and nobody can tell."""

import random

import pytest

from engine import Message, connect
from engine.local.runtime import viewing
from engine.local.storage import settling
from tests.engine.local.test_failing_files import another_writer
from tests.engine.support import contents, sql, texts
from tests.faults.world import audit

KILLED = """
    from engine.local.storage import settling
    settling.LEAST_STREAK = 0
    node = connect(path)
    node.store.housekeeper.stop()
    orders = node.create_queue("orders")
    for text in "abcd":
        orders.send(text)
    orders.receive(), orders.receive(), orders.receive()
    orders.send("urgent", priority=9)
    os._exit(0)
"""


@pytest.fixture
def node(node):
    node.store.housekeeper.stop()
    return node


def has_tail(path):
    return bool(sql(path, "SELECT * FROM unsettled"))


def totals(queue):
    info = queue.info()
    return info.depth, info.size, info.arrived, info.departed


def test_a_plain_send_or_receive_mostly_writes_one_page(node, orders):
    def pages_for_each(work):
        before, _ = node.store.database.file.log_end()
        for _ in range(200):
            work()
        return (node.store.database.file.log_end()[0] - before) / 200

    assert 1 <= pages_for_each(lambda: orders.send("x")) < 1.5
    assert 1 <= pages_for_each(orders.receive) < 1.5


def test_only_a_streak_begins_a_tail(orders, node_path, monkeypatch):
    for _ in range(2):  # so that enough ids are reserved
        orders.receive_many(len(orders.send_many(["x"] * 200)))
    monkeypatch.setattr(settling, "LEAST_STREAK", 4)
    for _ in range(10):
        for work in (orders.send, orders.receive):
            work()
            assert not has_tail(node_path)
    for count in range(1, 6):
        orders.send()
        assert has_tail(node_path) == (count >= 4)


def test_the_tail_stays_short(orders, node_path, monkeypatch):
    monkeypatch.setattr(settling, "MOST_ROWS", 10)

    def tickets():
        return sql(node_path, "SELECT count(*) FROM tickets")[0][0]

    for depth in range(1, 61):
        orders.send("x")
        assert depth - 10 < tickets() <= depth
    for depth in reversed(range(60)):
        orders.receive()
        assert depth <= tickets() < depth + 10


@pytest.mark.parametrize("seed", range(4))
def test_two_connections_agree_with_a_list(node, node_path, monkeypatch, seed):
    monkeypatch.setattr(settling, "LEAST_STREAK", seed)
    chance, lists = random.Random(seed), {"a": [], "b": []}
    for name in lists:
        node.create_queue(name)
    with connect(node_path) as other:
        for number in range(600):
            name = chance.choice("aaab")
            queue, waiting = chance.choice([node, node, other]).open(name), lists[name]
            match chance.choice(["send"] * 6 + ["receive"] * 7 + ["look", "roll back"]):
                case "send":
                    queue.send(str(number), priority=(priority := chance.choice([4, 4, 0, 9])))
                    waiting[:] = sorted([*waiting, (-priority, number)])
                case "receive":
                    taken = texts(queue.receive_many(count := chance.choice([1, 1, 1, 2])))
                    assert taken == [str(each) for _, each in waiting[:count]]
                    del waiting[:count]
                case "look":
                    assert texts(queue.browse()) == [str(each) for _, each in waiting]
                    depth, size, arrived, departed = totals(queue)
                    assert depth == arrived - departed == len(waiting)
                    assert size == sum(len(str(each)) for _, each in waiting)
                case "roll back":
                    transaction = queue.node.transaction()
                    queue.receive(transaction=transaction)
                    transaction.rollback()
    audit(node_path)


@pytest.mark.parametrize("way", ["writable", "read-only", "read-only and large"])
def test_the_tail_of_a_killed_program_counts(node_path, spawn, monkeypatch, way):
    assert spawn(KILLED).wait() == 0
    if way != "writable":
        node_path.chmod(0o400)
    if way == "read-only and large":
        monkeypatch.setattr(viewing, "_MOST_BYTES_IN_MEMORY", 0)
    with connect(node_path) as node:
        assert texts(contents(node, "orders")) == ["urgent", "d"]
        assert totals(node.open("orders")) == (2, 7, 5, 3)


def test_the_tail_is_read_while_nothing_can_be_written(node, orders, node_path):
    orders.send_many(list("abc"))
    orders.receive(), orders.receive()
    orders.send("urgent", priority=9)
    with another_writer(node_path):
        assert texts(orders.browse()) == ["urgent", "c"]
        assert totals(orders) == (2, 7, 4, 2)
        assert has_tail(node_path)
    assert totals(orders) == (2, 7, 4, 2)
    assert not has_tail(node_path)


def test_a_read_has_all_that_was_confirmed_before_it(node, orders, spawn):
    sender = spawn("""
        orders = connect(path).open("orders")
        for n in range(1, 2001):
            orders.send("x", express=True)
            if n % 50 == 0:
                say(n)
    """)
    for line in sender.stdout:
        assert orders.depth() >= int(line)
    assert orders.depth() == 2000


def test_a_search_misses_nothing_that_arrives_while_it_waits(orders, threads):
    wanted = threads.submit(lambda: [orders.receive(60, selector="n = 9") for _ in range(30)])
    for n in range(300):
        orders.send(Message(str(n), properties={"n": n % 10}, express=True))
    assert texts(wanted.result(60)) == [str(n) for n in range(9, 300, 10)]


def test_a_watcher_needs_no_write(orders, node_path):
    orders.send("before")
    with orders.watch() as watcher:
        orders.send("after")
        assert [event.message.text for event in watcher.poll()] == ["after"]
    assert has_tail(node_path)


def test_a_backup_and_a_closed_file_have_no_tail(node, orders, node_path, tmp_path):
    orders.send("x")
    node.back_up(tmp_path / "backup")
    node.close()
    assert not has_tail(tmp_path / "backup")
    assert not has_tail(node_path)
