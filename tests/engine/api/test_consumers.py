import pytest

from engine import AckMode, MessageClass, MessageNotFound
from tests.engine.support import contents, counts, texts

pytestmark = pytest.mark.contract


@pytest.mark.on_brokers
def test_an_automatic_consumer_removes_a_message_as_it_returns_it(orders):
    orders.send("x")
    with orders.consumer() as consumer:
        message = consumer.receive()
        assert counts(orders) == (0, 0, 0, 0)
        with pytest.raises(MessageNotFound):
            consumer.reject(message)


def test_a_client_acknowledges_one_or_all_and_the_rest_goes_back(orders):
    orders.send_many(list("abcde"))
    with orders.consumer(AckMode.CLIENT) as consumer:
        a, b, _ = (consumer.receive() for _ in range(3))
        consumer.acknowledge(b)
        consumer.recover(a)
        assert counts(orders) == (3, 1, 0, 0)
        assert consumer.receive().redelivered
        consumer.acknowledge()
        assert consumer.receive().text == "d"
    assert texts(orders.browse()) == ["d", "e"]


def test_a_lazy_consumer_acknowledges_in_batches_and_when_idle(orders):
    orders.send_many(["x"] * 150)
    with orders.consumer("dups_ok") as consumer:
        assert all(consumer.receive() for _ in range(150))
        assert counts(orders) == (0, 50, 0, 0)
        assert consumer.receive() is None
        assert counts(orders) == (0, 0, 0, 0)


@pytest.mark.parametrize(("failure", "left"), [(None, 0), (KeyError, 1)])
@pytest.mark.on_brokers
def test_a_lazy_consumer_delivers_again_only_after_a_failure(orders, failure, left):
    orders.send("x")
    consumer = orders.consumer(AckMode.DUPS_OK)
    consumer.receive()
    consumer.__exit__(failure, None, None)
    assert counts(orders) == (left, 0, 0, 0)


def test_a_rejected_message_is_dead_lettered_with_the_reason(node, orders):
    id, _ = orders.send_many(["bad", "good"])
    with orders.consumer("client") as consumer:
        bad, _ = consumer.receive(), consumer.receive()
        consumer.reject(bad, "No such customer.")
        assert counts(orders) == (0, 1, 0, 0)
    (dead,) = contents(node, "orders;deadletter")
    assert (dead.id, dead.reason, dead.destination) == (id, "No such customer.", "orders")
    assert dead.message_class is MessageClass.NACK_RECEIVE_REJECTED


def test_a_dead_letter_that_is_rejected_again_keeps_its_original_address(node, orders):
    orders.send("x")
    for address in ("orders", "orders;deadletter"):
        with node.open(address).consumer("client") as consumer:
            consumer.reject(consumer.receive())
    assert [dead.destination for dead in contents(node, "system$;deadletter")] == ["orders"]


def test_a_poison_message_is_dead_lettered_and_starts_afresh_when_resent(node):
    queue = node.create_queue("orders", max_deliveries=2)
    queue.send_many(["poison", "next"])
    with queue.consumer("client") as consumer:
        for count in (1, 2):
            assert consumer.receive().delivery_count == count
            consumer.recover()
    dead = node.open("orders;deadletter").receive()
    assert "2 deliveries" in dead.reason
    queue.send(dead)
    assert [(each.text, each.delivery_count, each.reason) for each in queue.receive_many(9)] == [
        ("next", 1, None),
        ("poison", 1, None),
    ]
