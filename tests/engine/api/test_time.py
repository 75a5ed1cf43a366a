"""Time to be received, time to reach the queue, and delayed delivery."""

import pytest

from engine import Message, MessageClass, connect
from tests.engine.support import contents, counts, reap, texts

pytestmark = pytest.mark.contract


def test_an_expired_message_is_dead_lettered_for_good_unless_it_opted_out(node, orders, clock):
    orders.send("dead", time_to_live=10)
    orders.send("gone", time_to_live=10, dead_letter=False)
    clock.advance(9)
    assert orders.depth() == 2
    clock.advance(2)
    assert (orders.peek(), orders.receive(), orders.info().size) == (None, None, 0)
    reap(node, clock)
    (dead,) = contents(node, "orders;deadletter")
    assert (dead.text, dead.message_class) == ("dead", MessageClass.NACK_RECEIVE_TIMEOUT)
    assert (dead.destination, dead.reason) == ("orders", "It expired before it was received.")


def test_reads_hide_more_expired_messages_than_one_sweep_takes(node, orders, clock):
    orders.send_many([*[Message("x", time_to_live=1)] * 6000, "alive"])
    clock.advance(2)
    assert (orders.depth(), orders.info().depth) == (1, 1)
    assert texts(orders.receive_many(9)) == ["alive"]
    node.tidy()
    assert (counts(orders), node.open("orders;deadletter").depth()) == ((0, 0, 0, 0), 6000)


def test_a_locked_message_expires_only_once_it_is_put_back(node, orders, clock):
    orders.send_many(Message(text, time_to_live=1) for text in ("done", "back"))
    with orders.consumer("client") as consumer:
        done, _ = consumer.receive(), consumer.receive()
        clock.advance(2)
        consumer.acknowledge(done)
    assert orders.receive() is None
    assert texts(contents(node, "orders;deadletter")) == ["back"]


def test_purged_messages_neither_expire_nor_arrive(node, orders, clock):
    orders.send_many([Message("x", time_to_live=1), Message("y", delay=1)])
    orders.purge()
    clock.advance(2)
    assert (counts(orders), contents(node, "orders;deadletter")) == ((0, 0, 0, 0), [])


def test_delayed_messages_are_hidden_and_arrive_in_the_order_of_their_times(orders, clock):
    orders.send_many([Message("late", delay=20), Message("soon", delay=10)])
    clock.advance(9)
    assert (orders.peek(), orders.receive(), counts(orders)) == (None, None, (0, 0, 0, 2))
    orders.send("now")
    clock.advance(12)
    assert texts(orders.browse()) == ["now", "soon", "late"]


def test_a_message_that_expires_during_its_delay_is_never_delivered(node, orders, clock):
    orders.send("x", delay=100, time_to_live=1)
    clock.advance(2)
    assert orders.receive() is None
    assert texts(contents(node, "orders;deadletter")) == ["x"]


def test_times_run_from_the_send_and_a_late_commit_misses_the_queue(node, orders, clock):
    orders.send("direct", time_to_reach_queue=1)
    with node.transaction() as transaction:
        orders.send("late", time_to_reach_queue=1, transaction=transaction)
        orders.send("in time", time_to_reach_queue=9, delay=2, transaction=transaction)
        clock.advance(5)
    assert texts(orders.browse()) == ["direct", "in time"]
    (dead,) = contents(node, "orders;deadletter")
    assert (dead.text, dead.message_class) == ("late", MessageClass.NACK_REACH_QUEUE_TIMEOUT)


def test_what_fell_due_while_the_node_was_closed_happens_on_opening(node, orders, node_path, clock):
    orders.send_many([Message("dead", time_to_live=1), Message("due", delay=1)])
    node.close()
    clock.advance(2)
    with connect(node_path, clock=clock) as again:
        assert texts(contents(again, "orders")) == ["due"]
        assert texts(contents(again, "orders;deadletter")) == ["dead"]
