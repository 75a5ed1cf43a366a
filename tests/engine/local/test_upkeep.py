"""The reaper, the size caps, and the care of the file."""

import gc
import shutil
from contextlib import suppress

from engine import Acknowledge, Message, MessagingError, connect
from engine.local.jobs import followups, reaper
from tests.engine.support import eventually, reap, sql, texts


def rows(path, *tables):
    return [sql(path, f"SELECT count(*) FROM {table}")[0][0] for table in tables]


def test_the_reaper_leaves_only_live_messages_after_a_minute(node, orders, node_path, clock):
    doomed = node.create_queue("doomed")
    for queue in (orders, doomed):
        queue.send_many([*["x"] * 2500, Message("x", delay=5)])
    orders.receive_many(1200)
    orders.purge()
    doomed.delete()
    orders.send("alive")
    clock.advance(59)
    node.tidy()
    assert rows(node_path, "messages") == [5001]
    clock.advance(7 * 86400 - 59)
    node.tidy()
    reap(node, clock)
    tables = ("messages", "tickets", "changes", "pending", "trash", "queues")
    assert rows(node_path, *tables) == [1, 1, 1, 0, 0, len(node.describe())]
    assert texts(orders.browse()) == ["alive"]


def test_keys_keep_rising_after_the_newest_message_is_reaped(node, orders, clock):
    orders.send("x")
    key = orders.receive().key
    reap(node, clock)
    orders.send("y")
    assert orders.peek().key > key


def test_steady_traffic_does_not_keep_the_trash_from_being_emptied(node, orders, clock):
    node.store.housekeeper.stop()
    admin = node.create_queue("admin")
    orders.send("x", admin_queue="admin", acknowledge=Acknowledge.NOT_RECEIVED)
    orders.purge()
    clock.advance(7 * 86400 - 61)
    for _ in range(5):
        orders.send("y")
        orders.receive()
        clock.advance(61)
        node.store.database.write(reaper.reap)
    assert admin.depth() == 1


def test_a_flood_of_consumed_bytes_is_reaped_early(node, orders, node_path, monkeypatch):
    monkeypatch.setattr(reaper, "RETENTION_BYTES", 25_000)
    for _ in range(10):
        orders.send(bytes(10_000))
        orders.receive()
    node.tidy()
    assert rows(node_path, "messages") == [3]


def test_the_history_keeps_only_its_newest_entries(node, orders):
    ids = orders.send_many([Message(trace=True)] * (followups.HISTORY_ENTRIES // 2 + 1))
    assert [len(node.history(id)) for id in (ids[0], ids[-1])] == [1, 2]


def test_disk_space_comes_back_when_the_node_is_quiet(node, orders, node_path, clock):
    orders.send_many([bytes(2**20)] * 30)
    assert eventually(lambda: node_path.stat().st_size > 30 * 2**20)
    orders.purge()
    clock.advance(7 * 86400)
    assert eventually(lambda: node_path.stat().st_size < 10 * 2**20)


def test_a_quiet_file_copied_alone_is_whole_and_takes_a_new_guid(node_path, tmp_path, spawn):
    def copied_whole():
        copy = tmp_path / f"copy-{len(list(tmp_path.iterdir()))}.mq"
        shutil.copy(node_path, copy)
        with suppress(MessagingError), connect(copy) as node:
            return node.open("orders").peek() and copy

    script = """
        node = connect(path)
        say(node.guid, node.create_queue("orders").send("x"))
        input()
    """
    guid, id = spawn(script).stdout.readline().split()
    path = eventually(copied_whole)
    with connect(path) as copy:
        orders = copy.open("orders")
        assert (copy.name, orders.peek().id) == ("shop", id)
        assert orders.send("new").startswith(str(copy.guid))
    with connect(path) as again:
        assert again.guid == copy.guid
    assert str(copy.guid) != guid


def test_a_forgotten_connection_releases_what_it_held(node, node_path):
    address = connect(node_path).create_temporary_queue().address
    gc.collect()
    assert eventually(lambda: not node.exists(address))
