from uuid import uuid4

import pytest

from engine import connect
from tests.engine.brokers.activemq.support import Java, Stomp, driver_of
from tests.support.broker_process import PASSWORD


@pytest.fixture
def driver(activemq):
    with driver_of(activemq.url()) as driver:
        yield driver


@pytest.fixture
def broker(activemq):
    with connect(activemq.url(), password=PASSWORD) as node:
        yield node


@pytest.fixture
def new_queue(driver):
    names = []

    def create(pattern="{}"):
        driver.create(name := pattern.format(uuid4().hex), {})
        names.append(name)
        return name

    yield create
    for name in filter(driver.queue, names):
        driver.delete(name)


@pytest.fixture
def source(new_queue):
    return new_queue()


@pytest.fixture
def target(new_queue):
    return new_queue()


@pytest.fixture
def topic(broker):
    topic = broker.create_topic(uuid4().hex)
    yield topic
    if broker.exists(topic.address):
        topic.delete()


@pytest.fixture(scope="session")
def java(activemq):
    witness = Java(activemq)
    with witness.process:
        yield witness


@pytest.fixture
def client(activemq):
    client = Stomp(activemq)
    yield client
    client.close()
