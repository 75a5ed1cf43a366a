import time

import pytest

from engine import (
    AccessDenied,
    Acknowledge,
    Arrived,
    Message,
    MessageNotFound,
    QueueFull,
    QueueNotFound,
    Step,
    connect,
)
from engine.operations.dead_letters import replay
from engine.operations.transfer import copy, delete, edit, move
from tests.engine.operations.support import (
    EVERY_TYPE,
    CancelledAfter,
    essence,
    groups_of,
    ids,
    keys,
)
from tests.engine.support import contents, counts, drain, is_intact, texts

pytestmark = pytest.mark.contract


@pytest.mark.parametrize("operation", [move, copy])
def test_bytes_headers_and_types_survive(orders, target, operation):
    headers = {
        "label": "é",
        "correlation_id": "c",
        "type": "t",
        "extension": b"\1",
        "express": True,
    }
    orders.send(bytes(range(256)), properties=EVERY_TYPE, time_to_live=500, priority=1, **headers)
    orders.send(bytes(3 * 2**20), priority=9)
    orders.send_many([bytes(3 * 2**20)] * 2)
    with orders.node.transaction() as transaction:
        orders.receive_many(9, transaction=transaction)
        transaction.rollback()
    before = essence(orders)
    assert operation(orders, target).done == 4
    assert essence(target) == before
    assert essence(orders) == (before if operation is copy else [])
    assert target.info().size == 256 + 9 * 2**20


def test_only_the_chosen_one_of_equal_messages_is_deleted(orders):
    sent = orders.send_many(["same"] * 5)
    assert delete(orders, [keys(orders)[2]]).done == 1
    assert ids(orders) == sent[:2] + sent[3:]


def test_what_a_consumer_holds_or_took_is_skipped_and_later_arrivals_are_spared(
    node, orders, target
):
    orders.send_many("abcd" + each for each in "1234")
    chosen, transaction = keys(orders), node.transaction()
    orders.receive(transaction=transaction)
    orders.receive()
    orders.send("later")
    outcome = move(orders, target, chosen[::-1])
    assert (outcome.done, outcome.skipped, outcome.total) == (2, 2, 4)
    transaction.rollback()
    assert (texts(orders.browse()), texts(target.browse())) == (
        ["abcd1", "later"],
        ["abcd3", "abcd4"],
    )


def test_a_selector_chooses(orders, archive):
    orders.send_many(Message(str(n), properties={"n": n}) for n in range(5))
    move(orders, archive, "n > 2")
    assert texts(archive.browse()) == ["3", "4"]


@pytest.mark.parametrize("stop", [1000, 9999])
def test_the_counts_are_true_for_two_steps_and_one_more(orders, target, stop):
    sent = orders.send_many(["x"] * 2001)
    outcome = move(orders, target, None, CancelledAfter(stop))
    assert (outcome.done, target.depth()) == (min(stop, 2001),) * 2
    assert ids(target) + ids(orders) == sent


def test_a_full_or_deleted_target_leaves_each_message_in_one_place(orders, target):
    sent = orders.send_many(["x"] * 1500)
    target.configure(max_messages=1200)
    with pytest.raises(QueueFull):
        move(orders, target)
    assert (ids(target) + ids(orders), counts(orders)) == (sent, (300, 0, 0, 0))
    target.delete()
    with pytest.raises(QueueNotFound):
        move(orders, target)
    assert [each.delivery_count for each in orders.browse()] == [0] * 300


def test_places_that_cannot_keep_them_are_refused(node, orders):
    orders.send("x")
    topic = node.create_topic("prices")
    for place in (orders, topic, node.open("orders;deadletter")):
        with pytest.raises(AccessDenied):
            move(orders, place)
    audit = topic.subscribe("audit")
    copy(orders, topic)
    move(orders, audit)
    assert (orders.depth(), texts(audit.browse())) == (0, ["x", "x"])


def test_a_move_is_no_receive_and_no_second_arrival_for_the_sender(node, archive):
    admin, orders = node.create_queue("admin"), node.create_queue("in", journal=True)
    wishes = Acknowledge.ARRIVAL | Acknowledge.RECEIVE | Acknowledge.NOT_RECEIVED
    id = orders.send("x", admin_queue="admin", acknowledge=wishes, trace=True)
    orders.configure(receive_paused=True)
    with archive.watch() as watcher:
        move(orders, archive)
        assert [each.message.id for each in drain(watcher) if isinstance(each, Arrived)] == [id]
    assert (admin.depth(), contents(node, "in;journal")) == (1, [])
    assert Step.MOVED in [entry.step for entry in node.history(id)]


@pytest.mark.parametrize("between_nodes", [False, True])
def test_a_process_killed_midway_loses_nothing(node_path, tmp_path, spawn, between_nodes):
    other_path = tmp_path / "far.mq" if between_nodes else node_path
    with connect(node_path) as node, connect(other_path) as other:
        orders, target = node.create_queue("orders"), other.create_queue("target")
        sent = orders.send_many(Message("x", express=True) for _ in range(30_000))
        script = """
            from engine.operations.transfer import move
            move(connect(path).open("orders"), connect(arguments[0]).open("target"))
        """
        mover = spawn(script, other_path)
        while not target.depth():
            time.sleep(0.001)
        mover.kill()
        mover.wait()
        node.tidy()
        everywhere = ids(target) + ids(orders)
        assert orders.depth()
        assert set(everywhere) == set(sent)
        assert between_nodes or everywhere == sent
    assert is_intact(node_path)


def test_an_edit_replaces_the_message_or_does_nothing(node, orders):
    old, _ = orders.send_many(["bad", "other"])
    key = keys(orders)[0]
    new = edit(orders, key, Message("good"))
    assert (texts(orders.browse()), new != old) == (["other", "good"], True)
    with pytest.raises(MessageNotFound):
        edit(orders, key, Message("again"))
    assert orders.depth() == 2


def kill(node, queue, reason, count):
    with node.transaction() as transaction:
        for message in queue.receive_many(count, transaction=transaction):
            transaction.reject(message, reason)


def test_dead_letters_are_grouped_and_return_afresh(node, orders, clock):
    sent = orders.send_many(Message("x", time_to_live=100, properties=EVERY_TYPE) for _ in range(6))
    kill(node, orders, "No such customer", 2)
    clock.advance(101)
    dead = node.open("orders;deadletter")
    expired, rejected = groups_of(dead)
    assert (expired.size, rejected.size) == (4, 2)
    assert rejected.values == ("No such customer", "orders")
    assert replay(dead, "@failure = 'No such customer'").done == 2
    assert groups_of(dead) == [expired]
    clock.advance(99)
    back = orders.receive_many(9)
    assert [(each.id, each.delivery_count, each.reason) for each in back] == [
        (id, 1, None) for id in sent[:2]
    ]
    assert repr(back[0].properties) == repr(EVERY_TYPE)


def test_a_missing_origin_holds_up_no_other(node):
    for name in ("gone", "back"):
        queue = node.create_queue(name)
        queue.send(name)
        with node.transaction() as transaction:
            queue.receive(transaction=transaction)
            queue.delete()
            transaction.rollback()
    back, dead = node.create_queue("back"), node.open("system$;deadletter")
    with pytest.raises(QueueNotFound, match="“gone”"):
        replay(dead)
    assert (texts(back.browse()), texts(dead.browse())) == (["back"], ["gone"])


def test_a_read_only_connection_changes_nothing(node, orders, archive, far):
    orders.send("x")
    orders.receive_many(0)
    node.read_only = True
    for change in (
        *(orders.send, orders.receive, orders.purge, orders.delete, node.create_temporary_queue),
        *(lambda: orders.configure(label="x"), lambda: node.create_queue("new")),
        *(lambda: move(orders, archive), lambda: move(orders, far), lambda: delete(orders, None)),
    ):
        with pytest.raises(AccessDenied, match="read-only"):
            change()
    assert (copy(orders, far).done, far.depth(), orders.peek().text) == (1, 1, "x")
