import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import connect
from engine.local import database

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


@pytest.fixture
def other(node, node_path, clock):
    """A second connection to the same node."""
    with connect(node_path, clock=clock) as other:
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
