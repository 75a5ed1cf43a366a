import pika
import pytest

from engine import connect
from tests.support.rabbit_witness import Witness


@pytest.fixture(scope="session")
def virtual_host(rabbitmq):
    with Witness(rabbitmq) as witness:
        return witness.host


@pytest.fixture
def witness(rabbitmq, virtual_host):
    with Witness(rabbitmq, virtual_host) as witness:
        yield witness


@pytest.fixture
def rabbit(witness):
    with connect(witness.url, password="guest") as node:
        yield node


@pytest.fixture
def driver(rabbit):
    return rabbit.driver


@pytest.fixture
def raw_heads(monkeypatch):
    """Has pika keep the bytes of the properties that it decodes, as `raw`."""
    decode = pika.BasicProperties.decode

    def keeping(self, encoded, offset=0):
        self.raw = bytes(encoded[offset:])
        return decode(self, encoded, offset)

    monkeypatch.setattr(pika.BasicProperties, "decode", keeping)
