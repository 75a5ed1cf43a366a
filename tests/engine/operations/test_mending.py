import gzip
from collections import Counter

import pytest

from engine import Message, Progress, QueueFull
from engine.operations.mending import Mend, Unchanged, mend
from engine.operations.undo import redo, undo
from tests.engine.operations.support import EVERY_TYPE, CancelledAfter, essence, keys

FIX = Mend("EUOR", "EUR")


def kill(queue):
    with queue.node.transaction() as transaction:
        for message in queue.receive_many(10_000, transaction=transaction):
            transaction.reject(message, "Unknown currency")


def bodies(queue):
    return [message.body for message in queue.browse()]


def test_three_thousand_dead_letters_go_home_mended_as_one_action(node, orders):
    orders.send_many(Message(f"{n}\u00a0EUOR\r\n", properties=EVERY_TYPE) for n in range(3000))
    kill(orders)
    dead = node.open("orders;deadletter")
    before = essence(dead)
    assert mend(dead, None, FIX).done == 3000
    assert bodies(orders) == [f"{n}\u00a0EUR\r\n".encode() for n in range(3000)]
    states = {(repr(each.properties), each.reason, each.delivery_count) for each in orders.browse()}
    assert states == {(repr(EVERY_TYPE), None, 0)}
    assert [each.summary for each in node.actions.reversible()] == [
        "edit 3,000 messages in “orders;deadletter”"
    ]
    undo(node)
    assert (essence(dead), orders.depth()) == (before, 0)
    redo(node)
    assert (dead.depth(), orders.depth()) == (0, 3000)


def test_each_keeps_its_encoding_and_layers_and_the_rest_are_counted_by_reason(node, orders):
    left_alone = [
        Message("fine"),
        Message(bytes(range(256)) + b"EUOR"),
        Message(gzip.compress(b"EUOR " * 99)[:-9]),
        Message("EUOR", content_type="text/plain; charset=latin-1"),
    ]
    orders.send_many(["held EUOR", *left_alone, "EUOR".encode("utf-16"), gzip.compress(b"in EUOR")])
    chosen, left = keys(orders), Counter()
    orders.receive(transaction=node.transaction())
    progress = mend(orders, chosen, Mend("EUOR", "€"), left=left)
    assert (progress.done, progress.skipped) == (2, 1)
    assert left == dict.fromkeys(
        (Unchanged.NO_MATCH, Unchanged.NOT_TEXT, Unchanged.DAMAGED, Unchanged.UNENCODABLE), 1
    )
    *same, wide, packed = bodies(orders)
    assert same == [each.body for each in left_alone]
    assert (wide, gzip.decompress(packed)) == ("€".encode("utf-16"), "in €".encode())


def test_a_property_is_set_or_removed_and_the_body_stays(orders, archive):
    orders.send(bytes(range(256)), properties=EVERY_TYPE)
    left = Counter()
    mend(orders, None, Mend(setting={"int": 1}), left=left)
    assert left == {Unchanged.NO_CHANGE: 1}
    mend(orders, None, Mend(setting={"int": True}, removing=("null",)), "archive")
    expected = {name: value for name, value in EVERY_TYPE.items() if name != "null"} | {"int": True}
    assert (archive.peek().body, orders.depth()) == (bytes(range(256)), 0)
    assert repr(archive.peek().properties) == repr(expected)


def test_a_full_queue_loses_nothing(orders, archive):
    orders.send_many(["EUOR"] * 2500)
    archive.configure(max_messages=1500)
    progress, left = Progress(), Counter()
    with pytest.raises(QueueFull):
        mend(orders, None, FIX, "archive", progress, left)
    assert (progress.done, left) == (1000, {Unchanged.REFUSED: 1500})
    assert (bodies(archive), bodies(orders)) == ([b"EUR"] * 1000, [b"EUOR"] * 1500)


def test_cancelling_leaves_true_counts(orders):
    orders.send_many(["EUOR"] * 2001)
    progress = mend(orders, None, FIX, progress=CancelledAfter(1000))
    assert (progress.done, progress.skipped) == (1000, 0)
    assert Counter(bodies(orders)) == {b"EUR": 1000, b"EUOR": 1001}


def test_bodies_that_shrink_a_lot_take_several_steps(orders):
    orders.send_many([f"{n} " + "a long flaw " * 200_000 for n in range(5)])
    assert mend(orders, None, Mend("a long flaw " * 1000, "")).done == 5
    assert bodies(orders) == [b"%d " % n for n in range(5)]
