"""One-shot notifications and standing listeners."""

from queue import SimpleQueue

import pytest

from engine import InvalidSetting, Message, NodeClosed, QueueNotFound
from tests.engine.support import counts, eventually

pytestmark = pytest.mark.contract


@pytest.fixture
def calls():
    return SimpleQueue()


@pytest.mark.on_brokers
def test_a_notification_fires_once_and_reserves_nothing(orders, calls):
    with orders.notify(calls.put, "n > 0") as notification:
        orders.send_many(Message(str(n), properties={"n": n}) for n in range(3))
        assert calls.get(timeout=60).text == "1"
        assert eventually(lambda: not notification.active)
    assert (calls.empty(), orders.depth()) == (True, 3)


@pytest.mark.on_brokers
def test_a_notification_fires_for_a_message_that_is_already_there(orders, calls):
    orders.send("x")
    with orders.notify(calls.put):
        assert calls.get(timeout=60).text == "x"


@pytest.mark.on_brokers
def test_a_notification_fires_for_a_message_that_is_put_back(node, orders, calls):
    orders.send("x")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    with orders.notify(calls.put):
        transaction.rollback()
        assert calls.get(timeout=60).text == "x"


@pytest.mark.on_brokers
def test_a_cancelled_notification_never_fires(orders, calls):
    orders.notify(calls.put).close()
    orders.send("x")
    assert calls.empty()


@pytest.mark.on_brokers
def test_a_listener_takes_matching_messages_in_order(orders, calls):
    with orders.listen(calls.put, "n > 0"):
        orders.send_many(Message(str(n), properties={"n": n}) for n in range(4))
        assert [calls.get(timeout=60).text for _ in range(3)] == ["1", "2", "3"]
    assert counts(orders) == (1, 0, 0, 0)


def test_a_failing_listener_gets_the_message_again_until_it_is_poison(node, calls):
    def fail(message):
        calls.put(message.delivery_count)
        raise ValueError

    queue = node.create_queue("orders", max_deliveries=3)
    queue.send("x")
    with queue.listen(fail, retry_delay=0):
        assert node.open("orders;deadletter").peek(60).text == "x"
    assert [calls.get() for _ in range(calls.qsize())] == [1, 2, 3]


def test_a_listener_outlasts_a_pause(orders, calls):
    orders.configure(receive_paused=True)
    orders.send("x")
    with orders.listen(calls.put):
        assert eventually(lambda: len(orders.openers()) == 2)
        orders.configure(receive_paused=False)
        assert calls.get(timeout=60).text == "x"


@pytest.mark.parametrize("start", ["listen", "notify"])
@pytest.mark.parametrize("error", [QueueNotFound, NodeClosed])
@pytest.mark.on_brokers
def test_a_callback_ends_with_its_queue_or_node(node, orders, calls, start, error):
    with getattr(orders, start)(calls.put) as background:
        orders.delete() if error is QueueNotFound else node.close()
        assert eventually(lambda: not background.active)
        assert isinstance(background.error, error)


@pytest.mark.on_brokers
def test_a_listener_in_client_mode_leaves_acknowledging_to_the_client(orders, calls):
    orders.send_many(["a", "b"])
    with orders.consumer("client") as consumer:
        consumer.listen(calls.put)
        first, _ = calls.get(timeout=30), calls.get(timeout=30)
        consumer.acknowledge(first)
    assert [(each.text, each.delivery_count) for each in orders.browse()] == [("b", 1)]


async def coroutine(message):
    pass


def generator(message):
    yield


@pytest.mark.parametrize("callback", [coroutine, generator])
@pytest.mark.parametrize("mode", ["auto", "client"])
def test_a_callback_that_never_runs_takes_nothing(orders, callback, mode):
    orders.send("x")
    with orders.consumer(mode) as consumer:
        listener = consumer.listen(callback)
        assert eventually(lambda: not listener.active)
        assert isinstance(listener.error, InvalidSetting)
        assert orders.depth() == 1
