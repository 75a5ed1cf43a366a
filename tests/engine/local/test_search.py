import sqlite3

import pytest

from engine import AccessDenied, Message, connect
from engine.model import envelope

WANTED = "wanted"


@pytest.fixture
def decoded(monkeypatch):
    seen, decode = [], envelope.decode
    monkeypatch.setattr(envelope, "decode", lambda blob: seen.append(blob) or decode(blob))
    return seen


def test_a_selective_consumer_passes_over_a_backlog_only_once(orders, decoded):
    orders.send_many(Message("other", priority=n % 10) for n in range(2000))
    assert orders.receive(selector=WANTED) is None
    decoded.clear()
    for priority in (0, 9, 4):
        orders.send(str(priority), priority=priority, properties={WANTED: True})
    assert [orders.receive(selector=WANTED).text for _ in range(3)] == ["9", "4", "0"]
    assert orders.peek(selector=WANTED) is None
    assert len(decoded) < 30


def test_a_message_put_back_behind_a_search_is_found(node, orders):
    orders.send("early", properties={WANTED: True})
    orders.send("other")
    transaction = node.transaction()
    orders.receive(transaction=transaction)
    assert orders.receive(selector=WANTED) is None
    transaction.rollback()
    assert orders.receive(selector=WANTED).text == "early"


def test_a_match_that_was_only_peeked_at_is_found_again(orders):
    orders.send_many(Message(str(n), properties={WANTED: n % 7 == 6}) for n in range(100))
    assert orders.peek(selector=WANTED).text == "6"
    assert [m.text for m in orders.receive_many(3, selector=WANTED)] == ["6", "13", "20"]
    assert orders.peek(selector=WANTED).text == "27"


def test_only_its_creator_subscribes_to_a_temporary_topic(node, node_path):
    topic = node.create_temporary_topic()
    with connect(node_path) as other, pytest.raises(AccessDenied, match="only its creator"):
        other.open(topic.address).subscribe()


def test_plain_traffic_prepares_no_statement_twice(node, orders):
    orders.send_many(["a"] * 100)
    orders.send("reserves the next ids")
    prepared = []
    connection = node.store.database._writer.session.connection
    connection.set_authorizer(lambda *call: prepared.append(call) or sqlite3.SQLITE_OK)
    for rounds in (3, 1):  # setting an authorizer makes SQLite prepare everything once more
        prepared.clear()
        for _ in range(rounds):
            orders.send("d")
            assert orders.receive()
    assert prepared == []
