"""Whatever runs a selector gives it the bodies that it reads."""

import gzip
import json
import subprocess
import sys
import threading

import pytest

from engine import Acknowledge, Message, connect
from engine.bodies import Choice
from engine.operations.field_values import field_values
from engine.operations.filters import Filter, first_match, search
from engine.operations.transfer import copy, delete
from engine.query import paths
from engine.query.fields import parse_fields

LARGE = "$.total > 500 OR $.order.total > 500"


def order(total, padding=0):
    return json.dumps({"total": total, "padding": "x" * padding}).encode()


BODIES = {
    "plain": order(600),
    "small": order(5),
    "gzip": gzip.compress(order(700)),
    "long": order(800, 100_000),
    "xml": b"<order><total>900</total></order>",
    "cut": b'{"total": 6',
    "text": b"no fields",
}
MESSAGES = [Message(body, label=label) for label, body in BODIES.items()]
MATCHES = ["plain", "gzip", "long", "xml"]


def labels(messages):
    return [each.label for each in messages]


@pytest.mark.contract
@pytest.mark.on_brokers
def test_every_way_of_reading(node, orders):
    orders.send_many(MESSAGES)
    assert labels(orders.browse(LARGE, max_body=0)) == MATCHES
    keys = [key for page in orders.keys(LARGE) for key in page]
    assert labels(orders.fetch(keys)) == MATCHES
    found = field_values(orders, keys, parse_fields("$.total, @label"))
    assert found == [[600, 700, 800, None], MATCHES]
    assert orders.peek(selector="$.total = 800", max_body=0).label == "long"
    assert delete(orders, "NOT ($.total > 500)").done == 1
    assert labels(orders.receive_many(9, selector=LARGE)) == MATCHES
    assert labels(orders.browse()) == ["cut", "text"]


@pytest.mark.contract
def test_subscriptions_read_bodies_however_those_come(node, orders):
    topic = node.create_topic("prices")
    large, every = topic.subscribe("large", selector=LARGE), topic.subscribe("every")
    topic.send_many(MESSAGES)
    with node.transaction() as transaction:
        topic.send_many(MESSAGES, transaction=transaction)
    assert labels(large.browse()) == 2 * MATCHES
    assert every.depth() == 2 * len(MESSAGES)


def test_others_send_while_a_body_is_decoded_for_a_subscription(node, orders, monkeypatch):
    topic = node.create_topic("prices")
    large = topic.subscribe("large", selector=LARGE)
    read_tree = paths.read_tree

    def slowly(*arguments):
        with connect(node.location) as other:
            for queue in (orders, other.open("orders")):
                sender = threading.Thread(target=queue.send, args=("meanwhile",))
                sender.start()
                sender.join(60)
        assert orders.depth() == 2
        return read_tree(*arguments)

    monkeypatch.setattr(paths, "read_tree", slowly)
    topic.send(BODIES["xml"])
    assert large.depth() == 1


def test_a_copy_and_a_nack_reach_a_subscription_by_their_bodies(node, orders, clock):
    topic = node.create_topic("prices")
    large = topic.subscribe("large", selector=f"({LARGE}) AND @id IS NOT NULL")
    orders.send_many(MESSAGES)
    copy(orders, topic)
    assert labels(large.receive_many(9)) == MATCHES
    asked = {"admin_queue": topic.address, "acknowledge": Acknowledge.NACK_RECEIVE}
    orders.send(BODIES["xml"], time_to_live=1, **asked)
    clock.advance(2)
    assert large.peek().body == BODIES["xml"]


def test_a_search_reads_bodies_as_the_user_has_chosen(orders):
    orders.send("12;7", label="table")
    wanted, choice = Filter("$[0]['Column 1'] > 10"), Choice("csv")
    assert not any(search(orders, wanted))
    assert any(search(orders, wanted, choice))
    assert first_match(orders, wanted, choice, orders.receive).label == "table"


def test_the_decoders_are_loaded_only_for_a_selector_that_reads_bodies(node_path):
    program = """
import sys, engine
with engine.connect(sys.argv[1]) as node:
    topic = node.create_topic("prices")
    own = topic.subscribe("some", selector="x-n > 1")
    topic.send("{}", properties={"x-n": 2})
    assert own.receive(selector="@size = 2")
assert "engine.bodies" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, node_path], check=True)
