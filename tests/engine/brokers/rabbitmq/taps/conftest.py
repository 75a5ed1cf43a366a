import pytest

from engine.brokers.rabbitmq.taps import tap
from tests.engine.brokers.rabbitmq.taps.support import App
from tests.support.rabbit_witness import Witness


@pytest.fixture(scope="session")
def own_host(rabbitmq):
    with Witness(rabbitmq) as witness:
        return witness.host


@pytest.fixture
def witness(rabbitmq, own_host, monkeypatch):
    monkeypatch.setattr(tap, "FOLLOW_SECONDS", 0.01)
    monkeypatch.setattr(tap, "WAIT_SECONDS", 0.01)
    with App(rabbitmq, own_host) as app:
        app.set_up()
        yield app
        app.clear()
