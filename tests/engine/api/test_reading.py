"""Order, batches, and the ways of choosing a message."""

import pytest

from engine import Capability, InvalidMessage, InvalidSetting, Message, MessageNotFound
from tests.engine.support import reap, texts

pytestmark = pytest.mark.contract


def test_the_most_urgent_comes_first_and_then_the_oldest(orders):
    orders.send_many(Message(str(n), priority=p) for n, p in enumerate([4, 0, 9, 4, 9]))
    assert texts(orders.browse()) == texts(orders.receive_many(9)) == list("24031")
    assert (orders.receive(), orders.peek(), orders.receive_many(9)) == (None, None, [])


@pytest.mark.on_brokers
def test_a_batch_is_stored_whole_or_not_at_all(orders):
    for batch in (["good", Message("bad", priority=10)], "text", Message("alone")):
        with pytest.raises(InvalidMessage):
            orders.send_many(batch)
    assert orders.send_many([]) == []
    assert orders.send_many(["a", b"b", Message("c")]) == [each.id for each in orders.browse()]


def test_the_counters_follow_sends_and_receives(orders):
    orders.send_many(["a", "bb", "ccc"])
    assert orders.receive_many(0, timeout=None) == []
    orders.receive()
    info = orders.info()
    assert (info.depth, info.size, info.arrived, info.departed) == (2, 5, 3, 1)


@pytest.mark.on_brokers(Capability.HARMLESS_LOOKS)
def test_looking_changes_nothing(orders):
    orders.send_many(["a", "b"])
    before = orders.info(), list(orders.browse())
    assert orders.peek() == orders.cursor().peek_current() == before[1][0]
    assert (orders.info(), list(orders.browse())) == before
    assert orders.receive().delivery_count == 1


def test_browsing_pages_through_a_long_queue(orders):
    orders.send_many(Message(str(n), properties={"n": n}) for n in range(4500))
    everything = list(orders.browse())
    assert texts(everything) == list(map(str, range(4500)))
    assert list(orders.browse(offset=999, limit=1002)) == everything[999:2001]
    assert list(orders.browse("n >= 2000", offset=5, limit=300)) == everything[2005:2305]
    assert list(orders.browse(after=everything[-3].key)) == everything[-2:]
    assert list(orders.browse(offset=4500)) == list(orders.browse(limit=0)) == []
    for selector, wanted in ((None, everything), ("n > 1990", everything[1991:])):
        assert [key for page in orders.keys(selector) for key in page] == [m.key for m in wanted]


@pytest.mark.on_brokers
def test_browsing_ends_even_if_each_message_is_sent_again(orders):
    orders.send_many(["x"] * 3)
    assert len([orders.send(message) for message in orders.browse()]) == 3


@pytest.mark.on_brokers
def test_one_of_several_equal_messages_is_taken_by_id_correlation_id_or_key(orders):
    ids = orders.send_many(Message("same", correlation_id="c" * (5 - n)) for n in range(5))
    keys = [message.key for message in orders.browse()]
    assert orders.receive(id=ids[2]).key == keys[2]
    assert orders.receive(correlation_id="c").id == ids[4]
    assert orders.receive(key=keys[1]).id == ids[1]
    assert orders.receive(id=ids[0], correlation_id="cc") is None
    for absent in ({"key": keys[1]}, {"key": 2**70}, {"id": ""}, {"id": "\ud800"}):
        assert orders.peek(**absent) is orders.receive(**absent) is None
    assert [message.id for message in orders.browse()] == [ids[0], ids[3]]


def test_a_message_can_be_fetched_for_a_minute_after_it_left(node, orders, clock):
    orders.send_many(["gone", "here"])
    keys = [orders.receive().key, orders.peek().key]
    assert texts(orders.fetch(keys[::-1])) == ["here", "gone"]
    assert node.create_queue("spare").fetch(keys) == []
    reap(node, clock)
    assert texts(orders.fetch(keys)) == ["here"]


def test_a_bad_argument_is_refused(node, orders):
    orders.send("x")
    with node.transaction() as transaction:
        orders.send("y", transaction=transaction)
        for use in (
            lambda: orders.receive(-1),
            lambda: orders.receive_many(-1),
            lambda: orders.peek("soon"),
            lambda: orders.peek(max_body=-1),
            lambda: orders.browse(offset=-1),
            lambda: orders.browse(limit=1.5),
            lambda: orders.request("x", timeout=-1),
            lambda: orders.consumer("sometimes"),
            lambda: orders.listen(print, retry_delay=-1),
            lambda: node.ping(-1),
            lambda: node.release(None),
            lambda: transaction.held("all"),
        ):
            with pytest.raises(InvalidSetting):
                use()
    assert texts(orders.browse()) == ["x", "y"]


@pytest.mark.on_brokers
def test_a_cursor_walks_the_queue_and_takes_what_it_stands_on(orders):
    orders.send_many(["a", "b", "c"])
    cursor = orders.cursor()
    steps = [cursor.peek_current, cursor.peek_current, cursor.peek_next, cursor.receive_current]
    assert texts(step() for step in [*steps, cursor.peek_current]) == list("aabbc")
    assert cursor.peek_next() is cursor.receive_current() is None
    orders.send("d")
    assert cursor.receive_current().text == "d"
    assert texts(orders.browse()) == ["a", "c"]


@pytest.mark.on_brokers
def test_a_cursor_reports_a_message_that_someone_else_took_and_goes_on(orders):
    orders.send_many(Message(str(n), properties={"n": n}) for n in range(3))
    cursor = orders.cursor("n <> 1")
    assert cursor.peek_current().id == orders.receive().id
    for use in (cursor.peek_current, cursor.receive_current):
        with pytest.raises(MessageNotFound):
            use()
    assert cursor.peek_next().text == "2"
