import random

import pytest

from engine import (
    Acknowledge,
    ActionState,
    Arrived,
    Message,
    NothingToUndo,
    QueueExists,
    QueueFull,
    QueueNotFound,
    Verb,
    connect,
)
from engine.local.jobs import shelves
from engine.model import identity
from engine.operations.dead_letters import replay
from engine.operations.transfer import delete, edit, move
from engine.operations.undo import empty_trash, next_action, redo, undo
from tests.engine.operations.support import CancelledAfter, ids, keys
from tests.engine.support import counts, drain, eventually, sql, texts
from tests.support.served import USER

pytestmark = pytest.mark.contract

DAY = 86_400
ACTIONS = {
    "delete": lambda queue, target: delete(queue, keys(queue)[1::2]),
    "purge": lambda queue, target: queue.purge(),
    "move": lambda queue, target: move(queue, target, keys(queue)[::2]),
    "edit": lambda queue, target: edit(queue, keys(queue)[3], Message("new")),
    "delete queue": lambda queue, target: queue.delete(),
}


def state(*nodes):
    return [
        (info.path, info.guid, info.settings, info.depth, info.delayed, info.size, stored)
        for node in nodes
        for info in node.describe()
        for stored in [list(node.open(info.address).browse())]
    ]


@pytest.mark.parametrize("name", ACTIONS)
def test_undo_and_redo_restore_ids_and_order_after_a_restart(node_path, clock, far, name):
    for elsewhere in (False, True):
        path = node_path.with_stem(f"shop-{elsewhere}")
        with connect(path, clock=clock) as node:
            orders = node.create_queue("orders", journal=True, label="Orders")
            orders.send_many(Message(str(n), priority=n % 3) for n in range(2100))
            orders.send("later", delay=500)
            orders.receive()
            target = far if elsewhere else node.create_queue("archive")
            before = state(node, far.node)
            ACTIONS[name](orders, target)
            after = state(node, far.node)
        with connect(path, clock=clock) as node:
            action = next_action(node, undo=True)
            assert (action.verb, action.queue, action.user) == (name, "orders", identity.user())
            for _ in range(2):
                assert (undo(node).done, state(node, far.node)) == (action.count, before)
                assert (redo(node).done, state(node, far.node)) == (action.count, after)


def test_any_run_of_actions_is_undone_and_redone_in_order(node, reach, monkeypatch):
    monkeypatch.setattr(shelves, "_MOST_AT_ONCE", 10)
    for seed in range(8 if reach == "local" else 2):
        chance = random.Random(seed)
        queues = [node.create_queue(f"q{seed}-{n}") for n in range(3)]
        for queue in queues:
            queue.send_many(Message("x" * n, priority=chance.randrange(3)) for n in range(30))
        states = [state(node)]
        while len(states) < 7 and (full := [each for each in queues if each.depth() > 3]):
            queue, name = chance.choice(full), chance.choice(list(ACTIONS)[:4])
            ACTIONS[name](queue, chance.choice([each for each in queues if each is not queue]))
            states.append(state(node))
        for expected in states[-2::-1]:
            undo(node)
            assert state(node) == expected, seed
        for expected in states[1:]:
            redo(node)
            assert state(node) == expected, seed
        for queue in queues:
            queue.delete()


@pytest.mark.parametrize("most_at_once", [2, 1000])
def test_what_came_after_a_purge_stays_through_undo_and_redo(
    node, orders, monkeypatch, most_at_once
):
    monkeypatch.setattr(shelves, "_MOST_AT_ONCE", most_at_once)
    old = orders.send_many(["old"] * 9)
    orders.purge()
    new = orders.send_many(["new"] * 3)
    orders.configure(max_messages=4)
    assert orders.peek(selector="JMSPriority = 4").id == new[0]
    undo(node)
    assert (ids(orders), orders.peek(selector="JMSPriority = 4").id) == (old + new, old[0])
    redo(node)
    assert (ids(orders), orders.info().size) == (new, 9)


def test_time_goes_on_in_the_trash(node, orders, clock):
    orders.send_many([Message("brief", time_to_live=5), Message("delayed", delay=5), Message("a")])
    orders.purge()
    clock.advance(10)
    node.tidy()
    undo(node)
    assert texts(orders.browse()) == ["a", "delayed"]
    assert texts(node.open("orders;deadletter").browse()) == ["brief"]


def test_only_what_can_be_taken_back_is_restored(node, orders, target):
    sent = orders.send_many("abcd"[n] for n in range(4))
    move(orders, target)
    target.receive()
    with target.node.transaction() as transaction:
        target.receive(transaction=transaction)
        outcome = undo(node)
    assert (outcome.done, outcome.skipped, ids(orders), target.depth()) == (2, 2, sent[2:], 0)


def test_a_cancelled_undo_can_go_on(node, orders, target):
    sent = orders.send_many(["x"] * 2500)
    move(orders, target)
    assert undo(node, progress=CancelledAfter(1)).done == orders.depth() == 1000
    assert next_action(node, undo=True).state_prefix == "undone for 1,000: "
    outcome = undo(node)
    assert (outcome.done, outcome.skipped) == (1500, 0)
    assert (ids(orders), target.depth()) == (sent, 0)


def test_what_an_undo_had_to_skip_can_be_tried_again(node, orders, target):
    sent = orders.send_many(["held", "free"])
    move(orders, target)
    transaction = target.node.transaction()
    target.receive(transaction=transaction)
    assert undo(node).skipped == 1
    transaction.rollback()
    (action,) = node.actions.reversible()
    assert (undo(node, action.id).done, ids(orders), target.depth()) == (1, sent, 0)
    with pytest.raises(NothingToUndo):
        undo(node, action.id)


def test_a_replay_is_undone(node, orders, clock):
    orders.send("x", time_to_live=1)
    clock.advance(2)
    dead = node.open("orders;deadletter")
    before = list(dead.browse())
    replay(dead)
    undo(node)
    assert (list(dead.browse()), orders.depth()) == (before, 0)


def test_the_default_is_this_users_latest(node, orders, monkeypatch):
    orders.send_many("abc"[n] for n in range(3))
    delete(orders, keys(orders)[:1])
    with monkeypatch.context() as patch:
        patch.setattr(identity, "user", lambda: "someone-else")
        orders.purge()
    undo(node)
    assert texts(orders.browse()) == ["a"]
    with pytest.raises(NothingToUndo):
        undo(node)
    (theirs,) = [each for each in node.actions.reversible() if each.state is ActionState.DONE]
    undo(node, theirs.id)
    assert texts(orders.browse()) == ["a", "b", "c"]


def test_a_deleted_queue_waits_for_its_name_and_goes_first(node, orders):
    orders.send_many(["a", "b"])
    delete(orders, keys(orders)[:1])
    orders.delete()
    deletion, removal = node.actions.reversible()
    with pytest.raises(QueueNotFound, match="Undo that first"):
        undo(node, removal.id)
    newer = node.create_queue("ORDERS")
    with pytest.raises(QueueExists):
        undo(node)
    newer.delete()
    undo(node, deletion.id)
    undo(node, removal.id)
    assert texts(node.open("orders").browse()) == ["a", "b"]


def test_a_topic_comes_back_with_its_subscriptions(node):
    topic = node.create_topic("prices")
    topic.subscribe("audit", selector="n > 1")
    topic.send("up", properties={"n": 2})
    topic.delete()
    undo(node)
    node.open("prices").send("again", properties={"n": 2})
    assert texts(node.open(r"topic$\prices\audit").browse()) == ["up", "again"]


def test_the_trash_keeps_for_seven_days_and_then_sends_the_nacks(node, orders, clock):
    admin = node.create_queue("admin")
    orders.send("xyz", admin_queue="admin", acknowledge=Acknowledge.NOT_RECEIVED)
    delete(orders, None)
    clock.advance(7 * DAY - 1)
    node.tidy()
    (kept,) = node.actions.reversible()
    assert (kept.trashed, kept.trashed_bytes, admin.depth()) == (1, 3, 0)
    assert kept.final_at == pytest.approx(clock() + 1)
    clock.advance(2)
    node.tidy()
    assert (node.actions.reversible(), admin.depth()) == ([], 1)
    with pytest.raises(NothingToUndo):
        undo(node, kept.id)


def test_past_its_size_the_trash_lets_the_oldest_go_but_never_the_newest(node, orders):
    node.configure(trash_max_bytes=100)
    for size in (60, 30, 500):
        orders.send(bytes(size))
        orders.purge()
        node.tidy()
    assert [each.trashed_bytes for each in node.actions.reversible()] == [500]


def leave_unread(queue):
    actions = queue.node.actions
    with queue.node.transaction() as transaction:
        held = [each.key for each in queue.receive_many(10, transaction=transaction)]
        action = actions.begin(Verb.UNREAD, queue, "client 7")
        actions.remove(action, queue, held, transaction)
    return action


def test_what_a_client_left_unread_is_restored_only_by_its_id(node, orders):
    orders.send_many(["a", "b", "c"])
    delete(orders, keys(orders)[:1])
    undo(node)
    action = leave_unread(orders)
    assert node.actions.log()[0].summary == (
        "hand 3 messages from “orders” to client 7, which may not have read all"
    )
    with pytest.raises(NothingToUndo):
        undo(node)
    assert next_action(node, False).verb is Verb.DELETE
    orders.send("d")
    assert undo(node, action).done == 3
    assert texts(orders.browse()) == ["a", "b", "c", "d"]


def test_what_was_left_unread_goes_first_and_pushes_no_deletion_out(node, orders):
    def kept_after(job, size):
        orders.send(bytes(size))
        job(orders)
        node.tidy()
        return [each.trashed_bytes for each in node.actions.reversible()]

    node.configure(trash_max_bytes=100)
    kept_after(lambda queue: queue.purge(), 40)
    assert kept_after(leave_unread, 30) == [30, 40]
    assert kept_after(lambda queue: queue.purge(), 50) == [50, 40]
    assert kept_after(leave_unread, 500) == [500, 50, 40]
    assert kept_after(leave_unread, 5) == [5, 50, 40]


def test_emptying_gives_the_disk_space_back(node, orders, node_path):
    orders.send_many([bytes(2**20)] * 30)
    orders.purge()
    assert empty_trash(node).done == 30
    assert sum(each.stat().st_size for each in node_path.parent.glob("shop.mq*")) < 2**20


def test_the_log_says_who_did_what(node, orders, archive, reach):
    orders.send_many(["a", "b"])
    orders.configure(max_messages=5)
    move(orders, archive, [])
    move(orders, archive)
    undo(node)
    empty_trash(node)
    log = [each for each in node.actions.log() if each.queue != node.name]  # not of its users
    assert [each.summary for each in log] == [
        "empty the Trash of 2 messages",
        "undo, for 2 messages: move 2 messages from “orders” to “archive”",
        "move 2 messages from “orders” to “archive”",
        "set max_messages = 5 on “orders”",
        "create “archive”",
        "create “orders”",
    ]
    (who,) = {each.who for each in log}
    assert who.startswith(identity.who() if reach == "local" else USER)


@pytest.mark.parametrize("most_at_once", [0, 1000])
def test_what_is_staged_arrives_all_at_once(node, orders, monkeypatch, most_at_once):
    monkeypatch.setattr(shelves, "_MOST_AT_ONCE", most_at_once)
    actions = node.actions
    with orders.watch() as watcher:
        action = actions.begin(Verb.IMPORT, orders, "file")
        for part in "ab":
            actions.stage(action, orders, [Message(part)] * 700)
            orders.send("between")
        assert (orders.depth(), len([e for e in drain(watcher) if isinstance(e, Arrived)])) == (
            2,
            2,
        )
        actions.publish(action, 1400)
        arrivals = [each.message.text for each in drain(watcher) if isinstance(each, Arrived)]
    assert arrivals == ["a"] * 700 + ["b"] * 700
    node.tidy()
    assert (counts(orders), orders.info().size, len(ids(orders))) == ((1402, 0, 0, 0), 1414, 1402)


def test_a_staged_import_respects_the_quota_and_goes_with_its_process(
    node, orders, node_path, spawn, clock
):
    orders.configure(max_messages=2)
    action = node.actions.begin(Verb.IMPORT, orders)
    node.actions.stage(action, orders, [Message("x")] * 2)
    orders.send("first")
    with pytest.raises(QueueFull):
        node.actions.publish(action, 2)
    node.actions.abandon(action)
    script = """
        node = connect(path)
        orders = node.open("orders")
        node.actions.stage(node.actions.begin(Verb.IMPORT, orders), orders, [Message("x")])
        os._exit(0)
    """
    spawn(script).wait()
    node.tidy()
    clock.advance(61)
    node.tidy()
    assert (texts(orders.browse()), sql(node_path, "SELECT count(*) FROM messages")) == (
        ["first"],
        [(1,)],
    )


def test_vitals_and_definitions(node, host, orders, other, clock):
    orders.send("old", priority=1)
    clock.advance(5)
    orders.send("urgent", priority=9)
    assert node.vitals()["orders"].oldest_at == clock() - 5
    with node.open("orders", access="receive"):
        assert node.vitals()["orders"].receivers == 1
    node.define("alert", "deep", "{}")
    assert (other.definitions("alert"), host.definitions("trigger")) == ({"deep": "{}"}, {})


def test_one_connection_at_a_time_has_a_duty(node_path):
    with connect(node_path) as first, connect(node_path) as node:
        assert (first.claim("triggers"), node.claim("triggers")) == (True, False)
        assert node.claimant("triggers") == identity.who()
        first.close()
        assert eventually(lambda: node.claim("triggers"))
