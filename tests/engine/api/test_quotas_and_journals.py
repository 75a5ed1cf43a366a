import pytest

from engine import Message, QueueFull
from tests.engine.support import contents, counts, texts

pytestmark = pytest.mark.contract


@pytest.mark.parametrize("quota", [{"max_messages": 3}, {"max_bytes": 6}])
def test_a_full_queue_stores_nothing_of_a_batch(node, quota):
    queue = node.create_queue("orders", **quota)
    queue.send_many(["aa", "bb"])
    with pytest.raises(QueueFull, match="orders"):
        queue.send_many(["cc", "d"])
    queue.send("ee")
    assert texts(queue.browse()) == ["aa", "bb", "ee"]


def test_a_quota_counts_locked_staged_and_delayed_messages(node):
    queue, transaction = node.create_queue("orders", max_messages=3), node.transaction()
    queue.send_many(["locked", Message("delayed", delay=5)])
    queue.receive(transaction=transaction)
    queue.send("staged", transaction=transaction)
    with pytest.raises(QueueFull):
        queue.send("x")
    transaction.commit()
    queue.send("x")
    assert counts(queue) == (2, 0, 0, 1)


def test_lowering_a_quota_spares_messages_and_expiry_makes_room(orders, clock):
    orders.send_many([Message("x", time_to_live=1)] * 3)
    assert orders.configure(max_messages=1).depth == 3
    clock.advance(2)
    orders.send("y")
    assert texts(orders.browse()) == ["y"]


def test_a_journal_keeps_what_was_received_and_nothing_else(node, clock):
    queue = node.create_queue("orders", journal=True)
    id = queue.send("received", time_to_live=5)
    queue.send_many(["put back", Message("expired", time_to_live=1), "purged"])
    queue.receive()
    with queue.consumer("client") as consumer:
        consumer.receive()
    clock.advance(10)
    queue.purge()
    (copy,) = contents(node, "orders;journal")
    assert (copy.id, copy.text, copy.destination) == (id, "received", "orders")


@pytest.mark.parametrize("quota", [{"journal_max_messages": 2}, {"journal_max_bytes": 2}])
def test_a_full_journal_does_not_hold_up_its_queue(node, quota):
    queue = node.create_queue("orders", journal=True, **quota)
    queue.send_many(list("abc"))
    assert len(queue.receive_many(3)) == 3
    assert texts(contents(node, "orders;journal")) == ["a", "b"]


def test_the_source_journal_keeps_what_a_sender_asked_it_to(node, orders):
    node.open("system$;journal").configure(journal_max_messages=1)
    orders.send("dropped", journal=True, transaction=node.transaction())
    orders.send_many(["plain", Message("kept", journal=True), Message("too many", journal=True)])
    assert texts(contents(node, "system$;journal")) == ["kept"]


@pytest.mark.parametrize("purged", range(3))
def test_a_purge_changes_only_the_named_part(node, clock, purged):
    queue = node.create_queue("orders", journal=True)
    queue.send_many(["x"] * 5 + [Message("x", time_to_live=1)] * 2)
    queue.receive_many(2)
    clock.advance(2)
    parts, depths = [queue, node.open("orders;journal"), node.open("orders;deadletter")], [3, 2, 2]
    assert parts[purged].purge() == depths[purged]
    depths[purged] = 0
    assert [part.depth() for part in parts] == depths
