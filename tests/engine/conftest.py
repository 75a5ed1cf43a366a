import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import connect
from engine.local import database
from tests.served import PASSWORD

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


def pytest_generate_tests(metafunc):
    """The contract tests run against each kind of node."""
    path = metafunc.definition.path
    is_contract = path.parent.name == "api" or path.stem in ("test_transfer", "test_undo")
    if is_contract and "reach" in metafunc.fixturenames:
        metafunc.parametrize("reach", ["local", "remote"])


@pytest.fixture
def reach():
    return "local"


@pytest.fixture
def host(node_path, clock):
    """The connection to the file: the node itself, or the one that serves it."""
    with connect(node_path, clock=clock) as host:
        yield host


@pytest.fixture
def node(host, reach, serve):
    if reach == "local":
        yield host
    else:
        with serve(host).connect() as node:
            node.store, node.tidy = host.store, host.tidy  # for tests to hurry and observe upkeep
            yield node


@pytest.fixture
def local_only(reach):
    if reach != "local":
        pytest.skip("it is about the inside of a local connection")


@pytest.fixture
def other(node, clock):
    """A second connection to the same node."""
    with connect(node.location, clock=clock, password=PASSWORD) as other:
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
