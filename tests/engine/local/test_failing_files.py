"""A file that stops working while its node is open."""

import sqlite3
import sys
from contextlib import closing, contextmanager, suppress

import pytest

from engine import DiskFull, NodeBusy, NodeError, NodeNotFound, NodeReadOnly, connect
from tests.engine.support import contents, counts, is_intact, texts

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="open files cannot be taken away")


@contextmanager
def another_writer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def limit_pages(node, pages):
    node.store.database.write(
        lambda s: s.cursor.execute(f"PRAGMA max_page_count = {pages}").fetchall()
    )


def test_a_node_on_a_disk_that_is_really_full_can_be_read_and_later_goes_on(small_disk):
    path, ballast, confirmed = small_disk / "shop.mq", small_disk / "ballast", []
    ballast.write_bytes(bytes(7 * 2**20))
    with connect(path) as node, suppress(DiskFull):
        orders = node.create_queue("orders")
        while True:
            confirmed.append(orders.send(bytes(3000)))
    with connect(path) as node:
        orders = node.open("orders")
        with pytest.raises(DiskFull):
            orders.send(bytes(2**20))
        assert [message.id for message in orders.browse()] == confirmed != []
        ballast.unlink()
        confirmed.append(orders.send("later"))
        assert [message.id for message in orders.receive_many(10**6)] == confirmed
    assert is_intact(path)


def test_a_full_disk_fails_the_send_and_loses_nothing(node, orders, node_path):
    orders.send("kept")
    limit_pages(node, 1)  # no larger than it is now
    for transaction in (None, node.transaction()):
        with pytest.raises(DiskFull):
            orders.send_many(["small", bytes(2**20)], transaction=transaction)
    assert (counts(orders), texts(orders.browse())) == ((1, 0, 0, 0), ["kept"])
    limit_pages(node, 1000000)
    orders.send("later")
    assert texts(orders.receive_many(9)) == ["kept", "later"]
    assert is_intact(node_path)


def test_a_commit_that_finds_the_disk_full_can_be_tried_again(node):
    queue, transaction = node.create_queue("orders", journal=True), node.transaction()
    queue.send(bytes(2**20))
    queue.receive(transaction=transaction)
    limit_pages(node, 1)
    with pytest.raises(DiskFull):
        transaction.commit()
    assert counts(queue) == (0, 1, 0, 0)
    limit_pages(node, 1000000)
    transaction.commit()
    assert (counts(queue), len(contents(node, "orders;journal"))) == ((0, 0, 0, 0), 1)


def test_a_limit_on_file_size_keeps_exactly_what_was_confirmed(node_path, spawn):
    script = """
        import resource
        orders = connect(path).create_queue("orders")
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19))
        try:
            while True:
                say(orders.send(bytes(10_000)))
        except NodeError as error:
            say(error)
    """
    child = spawn(script)
    *confirmed, cause = child.stdout.read().splitlines()
    assert (child.wait(), "full" in cause) == (0, True)
    with connect(node_path) as node:
        assert [message.id for message in contents(node, "orders")] == confirmed != []
    assert is_intact(node_path)


@pytest.mark.parametrize("suffix", ["", "-wal"])
def test_a_deleted_file_confirms_nothing(node, orders, node_path, suffix):
    orders.send("x")
    node_path.with_name(node_path.name + suffix).unlink()
    for use in (node.ping, orders.send, orders.receive):
        with pytest.raises(NodeNotFound, match="gone"):
            use()


def test_a_deleted_node_can_be_made_again_once_it_is_closed(node, orders, node_path):
    orders.send("x")
    node_path.unlink()
    with pytest.raises(NodeError, match=r"shop\.mq-wal"):
        connect(node_path)
    assert not node_path.exists()
    node.close()
    with connect(node_path) as fresh:
        assert fresh.list_queues() == []


def test_a_file_that_was_moved_while_open_has_all_its_messages(node, orders, node_path):
    node.store.housekeeper.stop()
    orders.send("kept")
    moved = node_path.rename(node_path.with_name("moved.mq"))
    node.close()
    with connect(moved) as again:
        assert texts(contents(again, "orders")) == ["kept"]


def test_a_file_that_takes_an_open_node_s_place_is_not_touched(node, orders, node_path):
    intruder = node_path.with_name("other.mq")
    connect(intruder).close()
    before = intruder.read_bytes()
    orders.send("x")
    intruder.replace(node_path)
    database = node.store.database
    database.disconnect()  # as before a fork; the next use has to open the file again
    database.resume()
    for use in (orders.peek, node.ping):
        with pytest.raises(NodeNotFound, match="gone"):
            use()
    node.close()
    assert node_path.read_bytes() == before
    with connect(node_path) as again:
        assert (again.name, again.list_queues()) == ("other", [])


def test_a_file_that_turns_read_only_can_still_be_looked_at(node, orders, node_path, clock):
    orders.send("kept")
    orders.send("expired", time_to_live=1, priority=9)
    node_path.chmod(0o400)
    clock.advance(2)
    for use in (node.ping, orders.send, orders.receive):
        with pytest.raises(NodeReadOnly, match="not writable"):
            use()
    assert (orders.depth(), texts(orders.browse())) == (1, ["kept"])
    node_path.chmod(0o600)
    assert node.ping() > 0


def test_a_stuck_node_fails_a_ping_but_can_be_opened_and_looked_at(node, orders, node_path):
    orders.send("x")
    with another_writer(node_path):
        with pytest.raises(NodeBusy, match="stuck"):
            node.ping(0.05)
        with connect(node_path) as second:
            assert texts(contents(second, "orders")) == ["x"]
    assert node.ping(60) > 0


def test_a_send_waits_for_another_writer(orders, node_path, threads):
    with another_writer(node_path):
        sending = threads.submit(orders.send, "x")
        with pytest.raises(TimeoutError):
            sending.result(0.05)
    assert sending.result(60) == orders.peek().id
