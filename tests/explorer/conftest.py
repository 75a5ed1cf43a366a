from uuid import uuid4

import pytest

from engine import connect
from tests.explorer.brokers import BROWSE_CAP
from tests.support.broker_process import PASSWORD


@pytest.fixture
def rabbit(rabbitmq, monkeypatch):
    """A connection to a virtual host of its own."""
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    with connect(rabbitmq.url()) as root:
        root.routing.create_virtual_host(name := uuid4().hex)
    with connect(rabbitmq.url(name)) as node:
        yield node


@pytest.fixture(scope="session")
def capped_activemq(start_broker):
    settings = {"BROWSE_CAP": str(BROWSE_CAP), "LOGIN": "1", "SCHEDULER": "true"}
    with start_broker("ActiveMQ", **settings) as broker:
        yield broker


@pytest.fixture
def active(capped_activemq, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    with connect(capped_activemq.url()) as node:
        for info in node.list_queues():
            node.driver.delete(info.address)
        yield node
