import sys
import threading
from contextlib import ExitStack

import pytest

from engine import connect
from engine.service.definitions.supervisor import Register, ServiceList, ServiceState
from engine.service.triggers.model import TRIGGERS, Outcome, Trigger
from engine.service.triggers.supervisor import TriggerSupervisor
from tests.engine.support import eventually


class Runner:
    """Runs the node's triggers on a connection of its own, and keeps what they report."""

    def __init__(self, node, home):
        self.node = node
        self.service_list = ServiceList()
        self.firings = []
        self.register = Register(node, TRIGGERS, home)
        self.supervisor = TriggerSupervisor(node, home, self._changed, self.firings.append)
        self.supervisor.start()

    def add(self, action, name="t", queue="orders", **more):
        self.register.save(name, Trigger(queue, action, **more))
        self.supervisor.refresh()
        assert eventually(
            lambda: self.states().get(name) is ServiceState.ON and self.service_list.here
        )

    def states(self):
        return {entry.name: entry.state for entry in self.service_list.entries}

    def texts(self, outcome):
        return [each.text for each in self.firings if each.outcome is outcome]

    def notices(self, *texts):
        assert eventually(lambda: len(self.texts(Outcome.NOTICE)) >= len(texts))
        assert self.texts(Outcome.NOTICE) == list(texts)

    def fails(self, words):
        assert eventually(lambda: any(words in each for each in self.texts(Outcome.FAILED)))

    def _changed(self, service_list):
        self.service_list = service_list


@pytest.fixture(autouse=True)
def _strict(caplog, monkeypatch):
    """Retries come soon, and neither a thread nor an unexpected error is left behind."""
    for module in ("poller", "definitions.supervisor", "triggers.running", "triggers.forwarding"):
        monkeypatch.setattr(f"engine.service.{module}.RETRY_SECONDS", 0.05)
    monkeypatch.setattr("engine.service.triggers.programs.FIRST_RETRY_SECONDS", 0.01)
    before = set(threading.enumerate())
    yield
    assert eventually(lambda: not set(threading.enumerate()) - before)
    assert not caplog.get_records("call")


@pytest.fixture
def node(node_path):
    """On the real clock, like the processes that tests start."""
    with connect(node_path) as node:
        yield node


@pytest.fixture
def start(node, node_path, private_home):
    with ExitStack() as stack:

        def start(path=node_path):
            runner = Runner(stack.enter_context(connect(path)), private_home)
            stack.enter_context(runner.supervisor)
            return runner

        yield start


@pytest.fixture
def runner(start, orders):
    return start()


@pytest.fixture
def program(tmp_path):
    """The command for a script in which `folder` is the test's own."""

    def program(code, *arguments):
        script = tmp_path / "program.py"
        prelude = f"import json, os, pathlib, sys, time\nfolder = pathlib.Path({str(tmp_path)!r})\n"
        script.write_text(prelude + code)
        return sys.executable, str(script), *arguments

    return program
