import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from engine import MessagingError, connect
from engine.brokers.activemq.driver import ActiveDriver
from engine.brokers.rabbitmq.driver import RabbitDriver
from engine.local.runtime import database
from engine.local.storage import settling
from tests.support import broker_process
from tests.support.served import PASSWORD

BROKERS = {"rabbitmq": RabbitDriver, "activemq": ActiveDriver}
_PRELUDE = """\
import os, sys
from engine import *
path, *arguments = sys.argv[1:]
def say(*words): os.write(1, (" ".join(map(str, words)) + "\\n").encode())
"""


@pytest.fixture(autouse=True)
def patient_readers(monkeypatch):
    """On a loaded machine, a read would otherwise overtake a sweep that is under way."""
    monkeypatch.setattr(database, "_READER_SWEEP_SECONDS", 30)


@pytest.fixture(autouse=True)
def eager_tails(monkeypatch):
    """Few tests send enough in a row to begin a tail, and all should hold with one."""
    monkeypatch.setattr(settling, "LEAST_STREAK", 0)


def pytest_generate_tests(metafunc):
    """Runs `contract` tests on a file and a served node, and `on_brokers` tests on brokers."""
    reaches = ["local", "remote"] if metafunc.definition.get_closest_marker("contract") else []
    if mark := metafunc.definition.get_closest_marker("on_brokers"):
        reaches += [name for name, able in BROKERS.items() if able.capabilities >= set(mark.args)]
    if reaches and "reach" in metafunc.fixturenames:
        metafunc.parametrize("reach", reaches)


@pytest.fixture
def reach():
    return "local"


@pytest.fixture
def host(node_path, clock):
    """The connection to the file: the node itself, or the one that serves it."""
    with connect(node_path, clock=clock) as host:
        yield host


@pytest.fixture
def node(request, host, reach, serve, clock):
    if reach == "local":
        yield host
    elif reach in BROKERS:
        with emptied(request.getfixturevalue(reach), clock) as node:
            yield node
    else:
        with serve(host).connect() as node:
            node.store, node.tidy = host.store, host.tidy  # for tests to hurry and observe upkeep
            yield node


def emptied(broker, clock):
    node = connect(broker.url(), password=broker_process.PASSWORD, clock=clock)
    for queue in node.driver.queues():
        with suppress(MessagingError):  # another test's, with a name that cannot be addressed
            node.driver.delete(queue.name)
    return node


@pytest.fixture
def local_only(reach):
    if reach != "local":
        pytest.skip("it is about the inside of a local connection")


@pytest.fixture
def other(node, reach, clock):
    """A second connection to the same node."""
    password = broker_process.PASSWORD if reach in BROKERS else PASSWORD
    with connect(node.location, clock=clock, password=password) as other:
        yield other


@pytest.fixture
def threads():
    pool = ThreadPoolExecutor(16)
    yield pool
    pool.shutdown(wait=False)  # closing the node ends whatever still waits on it


@pytest.fixture
def spawn(node_path, pytestconfig):
    """Runs a script in a process of its own, where `path` is the node and `say` prints a line."""
    children = []

    def spawn(script, *arguments):
        code = _PRELUDE + textwrap.dedent(script)
        command = [sys.executable, "-c", code, node_path, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        children.append(subprocess.Popen(command, cwd=pytestconfig.rootpath, text=True, **pipes))
        return children[-1]

    yield spawn
    for child in children:
        with child:
            child.kill()
