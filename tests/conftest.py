import os
import time
from contextlib import ExitStack

import pytest

from engine import connect
from engine.failures.conventions import FILE_NAME, conventions
from engine.network.remote import connection
from engine.service import passwords
from tests.faults import disks
from tests.support import broker_process
from tests.support.served import MemoryKeyring, Served

os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"  # never the user's own


class Clock:
    """Stands still until a test moves it."""

    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold a time, as gzip's do, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


def pytest_itemcollected(item):
    """So that `-k rabbit` selects every test that uses RabbitMQ, whatever its name."""
    if "rabbitmq" in item.fixturenames:
        item.extra_keyword_matches.add("rabbitmq")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("QUEUESCOPE_NODE", raising=False)
    monkeypatch.delenv("QUEUESCOPE_PASSWORD", raising=False)
    return tmp_path / "home"


@pytest.fixture
def own_conventions(private_home):
    """Writes the user's file of conventions for failures, which then takes effect."""

    def write(content):
        private_home.mkdir(exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        (private_home / FILE_NAME).write_bytes(data)
        conventions.cache_clear()
        return conventions()

    yield write
    conventions.cache_clear()


@pytest.fixture
def small_disk(tmp_path):
    with disks.small_disk(tmp_path) as is_mounted:
        if not is_mounted:
            pytest.skip("needs the right to mount a file system")
        yield tmp_path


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


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Puts a local node on a port of its own."""
    monkeypatch.setattr(connection, "GOODBYE_SECONDS", 60)  # a loaded machine is not a frozen one
    monkeypatch.setattr(passwords, "COST", 4)
    with ExitStack() as servers:
        yield lambda node: servers.enter_context(Served(node, tmp_path))


@pytest.fixture
def brisk_bridges(monkeypatch):
    monkeypatch.setattr("engine.service.bridges.intakes.POLL_SECONDS", 0.02)
    for name in ("FIRST_RETRY_SECONDS", "LONGEST_RETRY_SECONDS", "REPORT_SECONDS"):
        monkeypatch.setattr(f"engine.service.bridges.running.{name}", 0.02)


@pytest.fixture
def keyring(monkeypatch):
    backend = MemoryKeyring()
    monkeypatch.setattr("keyring.get_keyring", lambda: backend)
    return backend


@pytest.fixture(scope="session")
def start_broker(tmp_path_factory):
    """Starts "RabbitMQ" or "ActiveMQ", to be used in a `with` statement."""

    def start(name, **settings):
        if name not in broker_process.installed():
            pytest.skip(f"{name} is not installed; .ci/run names its Debian packages")
        return broker_process.Broker(name, tmp_path_factory.mktemp(name), **settings)

    return start


@pytest.fixture(scope="session")
def rabbitmq(start_broker):
    """Shared, so a test that kills it starts it again, and each test names its own queues."""
    with start_broker("RabbitMQ") as broker:
        yield broker


@pytest.fixture(scope="session")
def activemq(start_broker):
    with start_broker("ActiveMQ") as broker:
        yield broker
