"""What a client is told when its user lacks a right."""

import pytest

from engine.model.rights import Right
from engine.service import passwords
from engine.service.serving import Serving
from tests.engine.network.stomp.client import Client


@pytest.fixture
def serving(node, private_home, monkeypatch):
    monkeypatch.setattr(passwords, "COST", 4)
    with Serving(node, private_home, "127.0.0.1", 0) as serving:
        serving.logins.add("app", "secret-word")
        yield serving


@pytest.fixture
def client(serving):
    client = Client(serving.endpoint.port, passcode="secret-word")
    with client.wire:
        yield client


def test_a_send_needs_the_send_right(client, orders):
    assert "needs the send right" in client.refused("SEND", destination="/queue/orders")


@pytest.mark.parametrize(
    ("destination", "pattern"), [("/queue/orders", "orders"), ("/topic/prices", "topic$\\prices")]
)
def test_a_subscriber_ends_with_its_right(serving, client, node, orders, destination, pattern):
    node.create_topic("prices")
    serving.logins.grant("app", pattern, Right.RECEIVE)
    client.subscribe(destination)
    serving.logins.revoke("app", pattern)
    assert "needs the receive right" in client.error()["message"]
