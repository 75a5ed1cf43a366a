"""Blocking reads. With the periodic check out of the way, only the doorbell can end them."""

import pytest

from engine import AccessDenied, NodeClosed, QueueNotFound, QueuePaused
from engine.local.runtime import database, doorbell
from tests.engine.support import eventually, is_waiting

pytestmark = pytest.mark.contract


@pytest.fixture(autouse=True, params=["native", "udp"])
def only_the_doorbell(request, monkeypatch):
    monkeypatch.setattr(database, "RECHECK_SECONDS", 3600)
    if request.param == "udp":
        monkeypatch.setattr(doorbell, "ABSTRACT_SOCKETS", False)


@pytest.fixture
def blocked(node, threads):
    def start(call, *arguments, **keywords):
        future = threads.submit(call, *arguments, **keywords)
        assert eventually(lambda: is_waiting(node))
        return lambda: future.result(60)

    return start


@pytest.mark.on_brokers
def test_a_time_out_gives_none(orders):
    assert orders.receive(0.01) is orders.peek(0.01) is orders.cursor().peek_next(0.01) is None


@pytest.mark.parametrize(("read", "left"), [("receive", 1), ("peek", 2)])
def test_a_wait_ends_with_the_first_match(orders, other, blocked, read, left):
    result = blocked(getattr(orders, read), None, selector="n = 2")
    for n in (1, 2):
        other.open("orders").send(str(n), properties={"n": n})
    assert (result().text, orders.depth()) == ("2", left)


def test_another_process_wakes_a_receiver(orders, blocked, spawn):
    result = blocked(orders.receive, None)
    script = """
        from engine.local.runtime import doorbell
        doorbell.ABSTRACT_SOCKETS = arguments == ["True"]
        connect(path).open("orders").send("hello")
    """
    assert spawn(script, doorbell.ABSTRACT_SOCKETS).wait() == 0
    assert result().text == "hello"


def test_a_rollback_wakes_a_receiver(node, orders, blocked):
    orders.send("x")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    result = blocked(orders.receive, None)
    transaction.rollback()
    assert result().redelivered


def test_a_receiver_wakes_when_a_delay_ends(orders, blocked, clock):
    orders.send("x", delay=0.05)
    result = blocked(orders.receive, None)
    clock.advance(1)
    assert result().text == "x"


def test_a_receiver_on_an_alias_wakes_for_its_target(node, orders, blocked):
    result = blocked(node.create_queue("alias", target="orders").receive, None)
    orders.send("x")
    assert result().text == "x"


def test_a_waiting_cursor_jumps_to_an_arrival_that_sorts_before_it(orders, blocked):
    orders.send("plain")
    cursor = orders.cursor()
    cursor.peek_current()
    result = blocked(cursor.peek_next, None)
    orders.send("urgent", priority=9)
    assert result().text == "urgent"


def test_a_watcher_wakes_for_an_event_and_for_being_closed(node, blocked):
    with node.watch() as watcher:
        result = blocked(watcher.poll, None)
        node.create_topic("prices")
        assert result()[0].queue == r"topic$\prices"
    with node.watch() as watcher:
        result = blocked(watcher.poll, None)
    assert result() == []


@pytest.mark.parametrize(
    ("end", "error"),
    [
        (lambda queue: queue.delete(), QueueNotFound),
        (lambda queue: queue.configure(receive_paused=True), QueuePaused),
        (lambda queue: queue.close(), AccessDenied),
        (lambda queue: queue.node.close(), NodeClosed),
    ],
)
def test_a_wait_that_cannot_succeed_ends_with_the_cause(orders, blocked, end, error):
    result = blocked(orders.receive, None)
    end(orders)
    with pytest.raises(error):
        result()
