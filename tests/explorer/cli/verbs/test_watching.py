import json
import signal

import pytest
from pika import BasicProperties

from engine.brokers.node import BrokerNode
from engine.brokers.rabbitmq.taps.firehose import RabbitFirehose
from explorer.cli.verbs import watch
from tests.support.rabbit_witness import Witness


@pytest.fixture
def shop(rabbit, rabbitmq, cli, monkeypatch):
    """Publishes two messages to "amq.topic" once a verb watches. Only the second is routed."""
    rabbit.create_queue("orders")
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    cli("bind", "amq.topic", "orders", "--key", "eu.*")

    def tap_watcher(self, *given, original=BrokerNode.tap_watcher):
        watcher = original(self, *given)
        witness.channel.basic_publish("amq.topic", "us.a", b"lost")
        witness.channel.basic_publish(
            "amq.topic", "eu.a", bytes(100_000), BasicProperties(expiration="90000")
        )
        return watcher

    monkeypatch.setattr(BrokerNode, "tap_watcher", tap_watcher)
    with Witness(rabbitmq, rabbit.name.rpartition(" ")[2]) as witness:
        yield rabbit.open("orders")


def test_an_exchange_is_watched_and_recorded_whole(cli, node, node_path, shop):
    line = ("watch", r"exchange$\amq.topic", "--count", 1, "--record", "seen")
    result = cli.run(*line, "--to-node", node_path)
    assert "key “eu.a”" in result.output.decode()
    assert "match no binding. To see more, add --firehose." in result.errors
    assert "Recorded 1 message" in result.errors
    copy, original = node.open("seen").receive(), shop.receive(5)
    assert (copy.body, copy.routing_key) == (original.body, "eu.a")
    assert original.delivery_count == 1
    assert (copy.expires_at, copy.properties) == (None, {"recorded_time_to_live": 90})
    assert "other than the watched node" in cli.error(*line, "--to-node", shop.node.location)


def test_the_firehose_shows_what_no_queue_took(cli, shop):
    assert "add --firehose" in cli.error("watch")
    result = cli.run("watch", "--firehose", "--count", 2, "--json")
    seen = [json.loads(line) for line in result.output.splitlines()]
    assert [(each["event"], each["queue"], each["routing_key"]) for each in seen] == [
        ("unrouted", r"exchange$\amq.topic", "us.a"),
        ("arrived", "orders", "eu.a"),
    ]
    assert cli.json("firehose") == [{"on": False}]


def test_a_firehose_that_was_left_on_is_reported_until_it_is_off(cli, shop, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(RabbitFirehose, "turn_off", lambda self: None)
        assert b"NO QUEUE" in cli.run("watch", "orders", "--firehose", "--count", 2).output
    assert "“firehose off”" in cli.run("list").errors
    assert cli.text("firehose", "off") == "The firehose is off.\n"
    assert cli.run("list").errors == ""


def test_a_watch_that_is_told_to_end_puts_the_firehose_back(cli, shop, monkeypatch):
    monkeypatch.setattr(watch, "_write", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert cli.run("watch", "--firehose").status == 130
    assert not shop.node.firehose.is_on()
