import time

import pytest

from engine import connect


class Clock:
    """Stands still until a test moves it."""

    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("QUEUESCOPE_NODE", raising=False)
    return tmp_path / "home"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def node_path(tmp_path):
    return tmp_path / "shop.mq"


@pytest.fixture
def node(node_path, clock):
    with connect(node_path, clock=clock) as node:
        yield node


@pytest.fixture
def orders(node):
    return node.create_queue("orders")
