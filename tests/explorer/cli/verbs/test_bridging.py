import random
import time

import pytest

from engine import connect
from engine.service.bridges.model import BRIDGES, Bridge, End
from tests.engine.support import eventually


@pytest.fixture
def inbox(tmp_path):
    with connect(tmp_path / "depot.mq") as far:
        yield far.create_queue("inbox")


def states(cli):
    return [each["state"] for each in cli.json("bridge", "list")]


def test_a_bridge_is_added_paused_resumed_and_removed(cli, orders, inbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add = ("bridge", "add", "b", "orders", "inbox", "--to-node")
    assert "no node at" in cli.error(*add, "none.mq")
    assert "has no queue" in cli.error(*add, "shop.mq")
    assert "character" in cli.error(*add, "depot.mq", "--selector", "a = = 1")
    cli(*add, "depot.mq")
    assert "Another bridge" in cli.error(*add, "depot.mq")
    (listed,) = cli.json("bridge", "list")
    assert listed["definition"]["target"] == {"queue": "inbox", "node": inbox.node.location}
    assert "No process is running this node's bridges." in cli.text("bridge", "list")
    for verb, after in (("pause", ["paused"]), ("resume", ["not running"]), ("remove", [])):
        cli("bridge", verb, "b")
        assert states(cli) == after
    assert "no bridge “b”" in cli.error("bridge", "pause", "b")


def test_only_approve_approves(cli, node, orders, inbox):
    BRIDGES.save(node, "b", Bridge(End("orders"), End("inbox", inbox.node.location)))
    assert "awaits approval" in cli.text("bridge", "resume", "b")
    refused = cli.run("bridge", "approve", "b")
    assert inbox.node.location in refused.errors
    assert states(cli) == ["awaits approval"]
    cli("bridge", "approve", "b", "--yes")
    assert states(cli) == ["not running"]


def test_killed_servers_lose_nothing_and_make_no_dead_letter(cli, spawn, orders, inbox):
    orders.configure(max_deliveries=1)
    cli("bridge", "add", "b", "orders", "inbox", "--to-node", inbox.node.location)
    sent = []
    for _ in range(2):
        sent += orders.send_many(["x"] * 20_000)
        before, server = inbox.depth(), spawn("serve", "--port", "0")
        assert eventually(lambda before=before: inbox.depth() > before)
        time.sleep(random.uniform(0, 0.1))
        server.kill()
        server.wait()
    server = spawn("serve", "--port", "0")
    assert eventually(lambda: orders.info().size == 0)
    assert list(dict.fromkeys(each.id for each in inbox.browse(max_body=0))) == sent
    inbox.delete()
    orders.send("x")
    assert any("Bridge “b”: At the target" in line.decode() for line in server.stderr)
    assert states(cli) == ["waiting"]
