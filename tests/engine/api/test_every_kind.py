"""What a script may count on, whichever address it is given."""

import pytest

from engine import (
    AccessDenied,
    Capability,
    Change,
    Message,
    MessageNotFound,
    NodeClosed,
    QueueChanged,
    QueueExists,
    QueueNotFound,
    Verb,
    connect,
)
from engine.operations.files.exporting import export_messages
from engine.operations.files.importing import import_messages
from engine.operations.filters import Filter, search
from engine.operations.mending import Mend, mend
from engine.operations.transfer import copy, delete, edit, move
from engine.operations.undo import empty_trash, redo, undo
from tests.engine.operations.support import EVERY_TYPE, ids, keys
from tests.engine.support import eventually, texts

pytestmark = [pytest.mark.contract, pytest.mark.on_brokers]
HEADERS = {"label": "é", "correlation_id": "c", "type": "t", "priority": 7, "app_specific": 5}


@pytest.fixture
def archive(node):
    return node.create_queue("archive")


@pytest.fixture
def far(tmp_path):
    with connect(tmp_path / "far.mq") as node:
        yield node.create_queue("inbox")


@pytest.fixture(params=["archive", "far"])
def target(request):
    return request.getfixturevalue(request.param)


def numbered(queue, count):
    return queue.send_many(Message(str(n), properties={"n": n}) for n in range(count))


def cargo(queue):
    """With the properties as text, so that 1, 1.0 and True differ."""
    names = ("id", "body", "content_type", *HEADERS)
    return [
        (*(getattr(each, name) for name in names), repr(sorted(each.properties.items())))
        for each in queue.browse()
    ]


def test_queues_are_created_listed_and_deleted(node, orders):
    orders.send("x")
    with pytest.raises(QueueExists):
        node.create_queue("orders")
    assert [(each.name, each.depth) for each in node.list_queues()] == [("orders", 1)]
    assert node.ping() > 0
    node.delete_queue("orders")
    for use in (lambda: node.open("orders"), orders.send, orders.peek, orders.receive):
        with pytest.raises(QueueNotFound):
            use()
    assert node.list_queues() == []


def test_a_message_comes_back_as_it_was_sent(orders):
    id = orders.send(bytes(range(256)), properties=EVERY_TYPE, content_type="a/b", **HEADERS)
    assert cargo(orders) == [
        (id, bytes(range(256)), "a/b", *HEADERS.values(), repr(sorted(EVERY_TYPE.items())))
    ]
    assert (orders.receive().id, orders.receive(), orders.depth()) == (id, None, 0)


def test_browsing_filters_and_pages_and_takes_nothing(orders):
    numbered(orders, 30)
    assert texts(orders.browse(offset=5, limit=2)) == ["5", "6"]
    assert texts(orders.browse("n > 25", offset=1, limit=2)) == ["27", "28"]
    assert (orders.peek().text, orders.peek(selector="n = 9").text) == ("0", "9")
    found = [key for page in search(orders, Filter("n < 20", words=("17",))) for key in page]
    assert "17" in texts(orders.fetch(found))
    assert keys(orders) == keys(orders) == sorted(set(keys(orders)))
    assert texts(orders.receive_many(99)) == list(map(str, range(30)))


def test_a_receive_takes_what_was_asked_for_and_leaves_the_order(orders):
    sent = numbered(orders, 5)
    assert orders.receive(selector="n > 2").text == "3"
    assert orders.receive(id=sent[1]).text == "1"
    assert orders.receive(selector="n > 9") is None
    assert texts(orders.browse()) == ["0", "2", "4"]


def test_a_receiver_waits_for_another_connection(orders, other, threads):
    waiting = threads.submit(orders.receive, 60)
    other.open("orders").send("late")
    assert waiting.result().text == "late"


def test_what_is_not_acknowledged_comes_again(orders):
    numbered(orders, 3)
    with orders.consumer("client") as consumer:
        first, _ = consumer.receive(), consumer.receive()
        consumer.acknowledge(first)
    again = orders.receive(5)
    assert (again.text, again.redelivered) == ("1", True)


@pytest.mark.on_brokers(Capability.TRANSACTIONS)
def test_a_transaction_receives_and_sends_whole_or_not_at_all(node, orders, archive):
    orders.send("x")
    transaction = node.transaction()
    for end, left in ((transaction.rollback, (["x"], [])), (transaction.commit, ([], ["x"]))):
        archive.send(orders.receive(5, transaction=transaction).text, transaction=transaction)
        assert archive.depth() == 0
        end()
        assert (texts(orders.browse()), texts(archive.browse())) == left


@pytest.mark.on_brokers(Capability.HARMLESS_LOOKS)
def test_a_look_leaves_no_mark(orders):
    orders.send("x")
    assert list(orders.browse()) == [orders.peek()]
    assert not orders.receive().redelivered


@pytest.mark.parametrize("operation", [move, copy])
def test_messages_go_elsewhere_and_come_back_whole(orders, target, operation):
    orders.send(bytes(range(256)), properties=EVERY_TYPE, **HEADERS)
    orders.send_many(["text", bytes(3 * 2**20), bytes(3 * 2**20), {"a": 1}])
    before = cargo(orders)
    assert operation(orders, target).done == 5
    assert (cargo(target), cargo(orders)) == (before, before if operation is copy else [])
    orders.purge()
    move(target, orders)
    assert (cargo(orders), target.depth()) == (before, 0)


def test_a_move_of_chosen_messages_is_undone_and_redone(node, orders, target):
    sent = numbered(orders, 1060)
    assert move(orders, target, "n >= 50").done == 1010
    assert (ids(orders), ids(target)) == (sent[:50], sent[50:])
    target.receive()
    outcome = undo(node)
    assert (outcome.done, outcome.skipped) == (1009, 1)
    assert (ids(orders), ids(target)) == (sent[:50] + sent[51:], [])
    assert (redo(node).done, ids(orders), ids(target)) == (1009, sent[:50], sent[51:])


def test_what_a_consumer_holds_or_took_is_skipped(node, orders, target):
    numbered(orders, 4)
    chosen = keys(orders)
    orders.receive()
    with node.transaction() as transaction:
        orders.receive(transaction=transaction)
        orders.send("later")
        outcome = move(orders, target, chosen)
    assert (outcome.done, outcome.skipped) == (2, 2)
    assert (texts(orders.browse()), texts(target.browse())) == (["later"], ["2", "3"])


def test_a_missing_target_or_the_queue_itself_takes_nothing(orders, target):
    sent = numbered(orders, 3)
    target.delete()
    with pytest.raises(QueueNotFound):
        move(orders, target)
    with pytest.raises(AccessDenied):
        move(orders, orders)
    assert ids(orders) == sent


@pytest.mark.parametrize("removal", ["delete", "purge", "delete queue"])
def test_a_removal_is_undone_through_a_later_connection(node, other, orders, removal):
    orders.send_many([Message("a", properties=EVERY_TYPE, **HEADERS), Message(b"\0")])
    before = cargo(orders)
    assert orders.why_final() == ""
    {"delete": lambda: delete(orders, keys(orders)), "purge": orders.purge}.get(
        removal, orders.delete
    )()
    (action,) = other.actions.reversible()
    assert (action.verb, action.count, action.trashed) == (Verb(removal), 2, 2)
    for _ in range(2):
        assert not any(each.depth for each in node.list_queues())
        assert (undo(other).done, cargo(node.open("orders"))) == (2, before)
        assert redo(other).done == 2
    empty_trash(node)
    assert node.actions.reversible() == []
    assert node.actions.log()[0].verb is Verb.EMPTY_TRASH


def test_an_edit_replaces_a_message_and_is_undone(node, orders):
    orders.send_many(["bad one", "other"])
    key = keys(orders)[0]
    edit(orders, key, Message("good"))
    with pytest.raises(MessageNotFound):
        edit(orders, key, Message("again"))
    assert mend(orders, None, Mend("other", "mended")).done == 1
    assert texts(orders.browse()) == ["good", "mended"]
    undo(node), undo(node)
    assert sorted(texts(orders.browse())) == ["bad one", "other"]


def test_an_export_is_imported_whole(orders, archive, tmp_path):
    orders.send_many([Message(b"\xff", properties=EVERY_TYPE, **HEADERS), Message("text")])
    export_messages(orders, tmp_path / "all.jsonl")
    assert import_messages(archive, tmp_path / "all.jsonl").done == 2
    assert cargo(archive) == cargo(orders)


def test_a_watcher_hears_of_another_connections_queue(node, other):
    with node.watch() as watcher:
        other.create_queue("new")
        assert eventually(lambda: QueueChanged("new", Change.CREATED) in watcher.poll(0.1))


def test_a_read_only_or_closed_connection_changes_nothing(node, orders, archive):
    orders.send("x")
    node.read_only = True
    for change in (orders.send, orders.receive, orders.purge, orders.delete):
        with pytest.raises(AccessDenied, match="read-only"):
            change()
    with pytest.raises(AccessDenied, match="read-only"):
        move(orders, archive)
    assert orders.peek().text == "x"
    node.close()
    for use in (orders.peek, orders.depth, node.describe, node.ping, node.watch):
        with pytest.raises(NodeClosed):
            use()
