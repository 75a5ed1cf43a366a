"""Verbs that work in steps, when they are told to stop and after they were killed."""

import os
import signal
import subprocess
import sys

import pytest

from engine import connect
from tests.engine.operations.support import ids

# The command line, with a signal that arrives once a step's copies are stored.
SIGNALLED = """
import os, sys
from engine.local.actions import LocalActions
from explorer.cli import main

def put(*arguments, put=LocalActions.put):
    put(*arguments)
    os.kill(os.getpid(), int(sys.argv[1]))

LocalActions.put = put
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def inbox(tmp_path):
    with connect(tmp_path / "far.mq") as far:
        yield far.create_queue("inbox")


@pytest.fixture
def move(inbox):
    return ["move", "orders", "inbox", "--to-node", inbox.node.location, "--yes"]


@pytest.fixture
def signalled(move, pytestconfig):
    def signalled(name):
        if os.name != "posix":
            pytest.skip("needs POSIX signals")
        number = signal.Signals[name]
        return subprocess.run(
            [sys.executable, "-c", SIGNALLED, str(number.value), *move],
            cwd=pytestconfig.rootpath,
            capture_output=True,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
        )

    return signalled


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_lets_the_step_finish(orders, inbox, signalled, name):
    sent = orders.send_many(["x"] * 1500)
    result = signalled(name)
    assert (result.returncode, inbox.depth()) == (130, 1000)
    assert "Cancelled. Moved 1,000 messages" in result.stdout
    assert ids(inbox) + ids(orders) == sent


def test_a_killed_move_is_finished_and_its_doubles_are_named(cli, orders, inbox, move, signalled):
    sent = orders.send_many(["x"] * 1500)
    signalled("SIGKILL")
    orders.node.tidy()
    assert orders.receive().id == inbox.receive().id
    result = cli.run(*move)
    assert result.output.startswith(b"Moved 1,499 messages")
    assert b"Skipped" not in result.output
    assert result.errors.endswith(f"an earlier action broke off: {sent[0]}\n")
    assert (ids(inbox), orders.depth()) == (sent[1:], 0)


def test_restoring_copies_warns_and_asks(cli, node, orders, inbox, move):
    sent = orders.send("x")
    cli(*move)
    inbox.receive()
    restore = ("trash", "--restore-copies", node.actions.reversible()[0].id)
    refused = cli.run(*restore)
    assert ("doubles" in refused.errors, refused.status, orders.depth()) == (True, 1, 0)
    assert cli.run(*restore, "--yes").output.decode() == "Restored 1 message to “orders”.\n"
    assert ids(orders) == [sent]
    assert "no copies" in cli.error(*restore)
