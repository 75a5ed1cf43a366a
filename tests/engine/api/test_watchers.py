import gc

import pytest

from engine import Arrived, Change, Departed, Departure, Missed, QueueChanged, Returned, connect
from tests.engine.support import drain, reap, texts

pytestmark = pytest.mark.contract


def arrivals(events):
    return [(event.queue, event.message.text) for event in events if isinstance(event, Arrived)]


def test_a_watcher_sees_what_was_taken_at_once_and_consumes_nothing(node, orders, other):
    orders.send("before")
    orders.receive()
    with other.watch() as watcher:
        for n in range(100):
            orders.send(str(n), express=True)
            assert orders.receive().text == str(n)
        assert arrivals(drain(watcher)) == [("orders", str(n)) for n in range(100)]


def test_events_come_in_the_order_in_which_they_happened(node, reach, clock):
    with node.watch() as watcher, node.transaction() as transaction:
        orders = node.create_queue("orders")
        orders.send("a")
        key = orders.receive(transaction=transaction).key
        transaction.rollback()
        orders.receive()
        orders.send("b", time_to_live=1)
        doomed = orders.peek().key
        clock.advance(2)
        orders.configure(label="new")
        orders.send("c")
        orders.purge()
        orders.delete()
        events = [
            (event.queue, event.message.text) if isinstance(event, Arrived) else event
            for event in drain(watcher)
            if not isinstance(event, QueueChanged)
            or (event.queue == "orders" and event.change is not Change.USED)
        ]
    assert events == [
        QueueChanged("orders", Change.CREATED),
        ("orders", "a"),
        Departed("orders", [key], Departure.LOCKED),
        Returned("orders", [key]),
        *[Departed("orders", [key], Departure.LOCKED)] * (reach == "remote"),  # until it is there
        Departed("orders", [key], Departure.RECEIVED),
        ("orders", "b"),
        Departed("orders", [doomed], Departure.DIED),
        ("orders;deadletter", "b"),
        QueueChanged("orders", Change.CONFIGURED),
        ("orders", "c"),
        QueueChanged("orders", Change.PURGED),
        QueueChanged("orders", Change.DELETED),
    ]


def test_order_holds_across_many_pages_of_events(orders):
    with orders.watch() as watcher:
        for _ in range(2):
            orders.send_many(["x"] * 1500)
            orders.receive_many(1500)
        seen, present = 0, set()
        for event in drain(watcher):
            if isinstance(event, Arrived):
                seen += 1
                present.add(event.message.key)
            elif isinstance(event, Departed) and event.cause is Departure.RECEIVED:
                assert present >= set(event.keys)
                present -= set(event.keys)
    assert (seen, present) == (3000, set())


def test_a_watcher_of_a_queue_or_topic_sees_only_that(node, orders):
    prices = node.create_topic("prices")
    prices.subscribe("audit")
    with orders.watch() as of_queue, prices.watch() as of_topic:
        orders.send("a")
        prices.send("b")
        assert arrivals(drain(of_queue)) == [("orders", "a")]
        assert arrivals(drain(of_topic)) == [(r"topic$\prices\audit", "b")]


def test_a_watcher_leaves_out_long_bodies(orders):
    with orders.watch(max_body=3) as watcher:
        orders.send_many(["abc", "abcd"])
        events = [event for event in drain(watcher) if isinstance(event, Arrived)]
    assert [event.message.headers_only for event in events] == [False, True]


@pytest.mark.parametrize(("scope", "missed"), [("node", 10), ("queue", 3)])
def test_a_watcher_that_fell_behind_is_told_how_many_it_missed(node, orders, clock, scope, missed):
    spare = node.create_queue("spare")
    with (node if scope == "node" else orders).watch() as watcher:
        for _ in range(2):
            orders.send_many(["lost"] * 3 + ["kept"])
            orders.receive_many(3)
            spare.send_many(["lost"] * 7)
            spare.purge()
            reap(node, clock)
            events = drain(watcher)
            assert [event for event in events if isinstance(event, Missed)] == [Missed(missed)]
            assert arrivals(events) == [("orders", "kept")]
            assert texts(orders.receive_many(9)) == ["kept"]


def test_a_watcher_that_keeps_up_misses_nothing_to_the_reaper(node, orders, clock):
    with node.watch() as watcher:
        events = []
        for _ in range(3):
            orders.send("x")
            orders.receive()
            events += drain(watcher)
            reap(node, clock)
    assert len(arrivals(events)) == 3
    assert not any(isinstance(event, Missed) for event in events)


@pytest.mark.usefixtures("local_only")
def test_a_watcher_keeps_its_connection_alive(orders, node_path):
    connection = connect(node_path)
    store, watcher = connection.store, connection.open("orders").watch()
    del connection
    gc.collect()
    store._close_if_unused()
    orders.send("x")
    assert arrivals(drain(watcher)) == [("orders", "x")]
    watcher.close()
    store.close()
