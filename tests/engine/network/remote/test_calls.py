"""What only a remote node has to get right: sizes, bounds, and input that is not its client's."""

import pytest
from msgspec import msgpack

from engine import (
    AccessDenied,
    Arrived,
    Capability,
    InvalidMessage,
    InvalidSelector,
    InvalidSetting,
    Message,
    MessageTooLarge,
    Node,
    NodeBusy,
    Progress,
    Queue,
    QueueFull,
    Transaction,
    TransactionAborted,
    Watcher,
)
from engine.api.actions import Actions
from engine.model.limits import MAX_BODY_BYTES
from engine.network.dialling import dial, greet
from engine.network.remote import handle_table, hosting
from engine.network.remote.methods import METHODS, PORTION_BYTES, PROTOCOL
from engine.operations.undo import redo, undo
from tests.engine.operations.support import EVERY_TYPE, keys
from tests.engine.support import counts, drain, eventually, is_waiting, texts
from tests.support.served import PASSWORD, USER

HALF = bytes(PORTION_BYTES // 2)


def test_the_table_has_all_but_what_needs_the_file():
    needed = {
        f"{kind.__name__}.{name}"
        for kind in (Node, Queue, Transaction, Watcher, Actions)
        for name in kind.__abstractmethods__
    }
    assert needed - METHODS.keys() == {
        *("Node.back_up", "Node.claim", "Node.claimant", "Node.give_up"),
        *("Node.actions", "Node.close", "Node.transaction", "Watcher.close"),
        "Actions.transaction",
        "Actions.undo_or_redo",  # as "Actions.turn"
        "Actions.reverse_batch",  # as "Actions.swap"
    }


def test_what_needs_the_file_is_refused(remote, tmp_path):
    assert Capability.HOSTING not in remote.capabilities
    for call in (
        *(lambda: remote.back_up(tmp_path / "copy"), lambda: remote.claim("triggers")),
        *(lambda: remote.channels, lambda: remote.visit("a", "b")),
    ):
        with pytest.raises(AccessDenied, match="machine that has"):
            call()


def test_the_largest_body_goes_both_ways(remote):
    body, queue = bytes(range(256)) * (MAX_BODY_BYTES // 256), remote.open("orders")
    queue.send(body, express=True)
    is_intact = queue.receive().body == body
    assert is_intact
    with pytest.raises(MessageTooLarge):
        queue.send(body + b"!")


def test_every_type_survives_each_way_of_reading(remote):
    queue, transaction = remote.open("orders"), remote.transaction()
    with queue.watch() as watcher:
        queue.send("x", properties=EVERY_TYPE)
        (arrival,) = [each.message for each in drain(watcher) if isinstance(each, Arrived)]
    read = [arrival, queue.peek(), *queue.browse(), *queue.fetch([arrival.key])]
    values = queue.header_values([arrival.key, 7], "properties")
    read += [queue.receive(transaction=transaction), queue.held()[0].message]
    assert {repr(each.properties) for each in read} == {repr(EVERY_TYPE)}
    assert repr(values) == repr([EVERY_TYPE, None])


def test_keys_are_found_by_words_and_times_and_sorted_by_headers(remote, clock):
    queue = remote.open("orders")
    queue.send_many([Message("red apple", label="a"), Message("green pear", label="b")])
    clock.advance(10)
    queue.send("red cherry", label="c", time_to_live=5)
    a, b, c = keys(queue)
    assert [key for page in queue.keys(words=["red"]) for key in page] == [a, c]
    assert [key for page in queue.keys(until=clock() - 1) for key in page] == [a, b]
    assert queue.header_values([c, a], "label") == ["c", "a"]
    assert queue.header_values([c, a], "expires_at") == [clock() + 5, None]


def test_a_batch_of_many_portions_is_stored_whole_or_not_at_all(remote, orders):
    queue, batch = remote.open("orders"), [Message(HALF, label=str(n)) for n in range(4)]
    orders.configure(max_messages=3)
    for failing, error in ((batch, QueueFull), ([*batch, Message(priority=10)], InvalidMessage)):
        with pytest.raises(error):
            queue.send_many(failing)
        assert counts(orders) == (0, 0, 0, 0)
    transaction = remote.transaction()
    with pytest.raises(QueueFull):
        queue.send_many(batch, transaction=transaction)
    with pytest.raises(TransactionAborted, match="midway"):
        transaction.commit()
    orders.configure(max_messages=None)
    ids = queue.send_many(batch)
    for read in (list(queue.browse()), queue.fetch(keys(queue)), queue.receive_many(9)):
        assert [(each.id, len(each.body)) for each in read] == [(id, len(HALF)) for id in ids]


def test_large_messages_are_read_a_portion_at_a_time(remote, orders, monkeypatch):
    orders.send_many([HALF] * 5)
    monkeypatch.setattr(hosting, "MOST_REPLY_BYTES", PORTION_BYTES + 2**16)
    queue = remote.open("orders")
    reads = (queue.browse, lambda: queue.fetch(keys(queue)), lambda: queue.receive_many(9))
    assert [len(list(read())) for read in reads] == [5, 5, 5]


def test_errors_keep_their_class_and_detail(remote):
    with pytest.raises(InvalidSelector) as caught:
        remote.open("orders").peek(selector="a = = 1")
    assert caught.value.position == 4
    with pytest.raises(InvalidSetting, match="count"):
        remote.open("orders").receive_many("three")


def test_a_blocked_receive_holds_up_nothing(remote, node, threads):
    queue = remote.open("orders")
    blocked = [threads.submit(queue.receive, None) for _ in range(8)]
    assert eventually(lambda: is_waiting(node))
    for n in range(8):
        queue.send(str(n))
    assert sorted(each.result(60).text for each in blocked) == list("01234567")


def test_calls_under_way_are_bounded(served, node, threads, monkeypatch):
    monkeypatch.setattr(hosting, "MOST_CALLS", 1)
    with served.connect() as remote:
        blocked = threads.submit(remote.open("orders").peek, None)
        assert eventually(lambda: is_waiting(node))
        with pytest.raises(NodeBusy, match="at most 1 calls"):
            remote.describe()
        node.open("orders").send("x")
        assert blocked.result(60).text == "x"


def test_handles_are_bounded_and_forgotten_ones_are_released(remote, orders, monkeypatch):
    monkeypatch.setattr(handle_table, "MOST_HANDLES", 5)
    orders.send("x")
    for _ in range(10):
        remote.watch()
        next(remote.open("orders").browse())
        remote.open("orders").receive(transaction=remote.transaction())
    assert eventually(lambda: counts(orders) == (1, 0, 0, 0))
    kept = [remote.open("orders") for _ in range(5)]
    with pytest.raises(NodeBusy, match="at most 5"):
        remote.open("orders")
    assert kept[0].depth() == 1


def test_a_forgotten_node_hangs_up(served):
    served.connect()
    assert eventually(lambda: not served.server.callers)


def test_progress_is_counted_and_cancelled_across_the_network(remote, orders):
    orders.send_many(["x"] * 30)
    remote.open("orders").purge()
    assert undo(remote).done == 30
    cancelled = Progress()
    cancelled.cancel()
    assert (redo(remote, progress=cancelled).done, orders.depth()) == (0, 30)
    assert (redo(remote).done, orders.depth()) == (30, 0)


@pytest.mark.parametrize(
    ("method", "arguments", "error"),
    [
        ("Node.back_up", {"path": "copy"}, "AccessDenied"),
        ("Node.__class__", {}, "AccessDenied"),
        ("Node.describe", {"addresses": 3}, "InvalidSetting"),
        ("Node.describe", {"addresses": None, "more": 1}, "InvalidSetting"),
        ("Queue.purge", {}, "InvalidSetting"),
        ("Actions.hold", {"queue": [], "keys": [], "transaction": {}}, "InvalidSetting"),
        ("Queue.header_values", {"keys": [], "name": "__class__"}, "InvalidSetting"),
    ],
)
def test_a_call_outside_the_table_fails_alone(served, orders, method, arguments, error):
    def call(method, arguments, **headers):
        wire.send("CALL", {"id": "1", "method": method, **headers}, msgpack.encode(arguments))
        return wire.read(60)

    orders.send("kept")
    with dial("127.0.0.1", served.port, None, 60) as wire:
        greet(wire, PROTOCOL, {"login": USER, "passcode": PASSWORD}, 60)
        opening = {"address": "orders", "access": None, "exclusive": False}
        call("Node.open", opening, **{"keep-as": "1"})
        on = "9" if method == "Queue.purge" else "1"
        assert call(method, arguments, on=on).headers["queuescope-error"] == error
        assert msgpack.decode(call("Queue.depth", {}, on="1").body) == 1
        wire.send("SEND", {"destination": "orders"})
        assert wire.read(60).command == "ERROR"
    assert texts(orders.browse()) == ["kept"]
