"""What a broker does not tell is shown and handled as unknown."""

import shutil

import pytest
from pika.exceptions import ConnectionClosedByBroker

from engine import DiskFull, QueueFull, connect
from engine.backends import parse_url
from engine.brokers import counts
from engine.operations import undo
from tests.explorer.brokers import filled
from tests.support.rabbit_witness import Witness, until


@pytest.fixture(scope="module")
def rabbitmq(start_broker):
    with start_broker("RabbitMQ", CONF="management_agent.disable_metrics_collector = true") as own:
        yield own


def test_depths_are_true_and_the_rest_is_unknown(cli, rabbit, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    monkeypatch.setattr(counts, "_FEW", 2)
    for name in "abc":
        filled(rabbit, name, "12")
    listed = cli.json("list")
    assert [each["depth"] for each in listed] == [2, 2, 2]
    assert {each[name] for each in listed for name in ("size", "arrived", "departed")} == {None}
    assert any(line.split()[-1] == "?" for line in cli.text("list").splitlines())
    assert "off on this broker" in cli.text("show", "a")


def test_a_send_that_could_push_out_a_message_is_refused(rabbit):
    queue = rabbit.create_queue("small", arguments={"x-max-length-bytes": 1_000_000})
    queue.send_many([bytes(299_000)] * 3)
    with connect(rabbit.location) as other, pytest.raises(QueueFull, match="statistics are off"):
        other.open("small").send(bytes(299_000))
    assert queue.depth() == 3


def test_a_purge_of_unknown_size_stops_before_the_disk_is_full(rabbit, monkeypatch):
    queue, usage = filled(rabbit, "orders", "x" * 40), shutil.disk_usage(".")

    def filling(_):
        return usage._replace(free=2**40 if queue.depth() == 40 else 0)

    monkeypatch.setattr(shutil, "disk_usage", filling)
    with pytest.raises(DiskFull, match="the rest are still in"):
        queue.purge()
    undo.undo(rabbit)
    assert queue.depth() == 40


def test_consumers_that_are_not_described_are_not_taken_for_none(cli, rabbit, rabbitmq):
    with Witness(rabbitmq, parse_url(rabbit.location).virtual_host) as witness:
        witness.channel.basic_consume(queue := witness.queue(), print)
        assert "has 1 consumer now" in cli.run("clients", queue, "--node", rabbit.location)[2]
        until(lambda: len(rabbit.clients()) > 1)  # the witness, and ours
        found = rabbit.clients()
        assert "statistics are off" in found.caveat
        assert {(each.user, each.unacknowledged) for each in found} == {("guest", None)}
        assert all(map(rabbit.close_client, found))
        with pytest.raises(ConnectionClosedByBroker):
            until(lambda: witness.depth(queue))
