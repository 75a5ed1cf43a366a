import json
import shutil

import pytest

from tests.engine.service.channels.network import Site
from tests.engine.support import texts


@pytest.fixture
def head(tmp_path, private_home):
    with Site(tmp_path / "head.mq", private_home) as head:
        head.node.create_queue("orders", label="New orders", transactional=True)
        head.node.create_topic("prices")
        yield head.start()


@pytest.fixture
def word(cli, node, head):
    (word,) = cli.text("invite", "--node", head.path).splitlines()
    said = cli.text("link", word)
    assert "Linked “shop” and “head”" in said
    assert "private ones included" in said
    return word


def test_a_link_can_be_used_at_once_and_moves_while_channels_run(cli, word, head, spawn):
    assert "has been used" in cli.error("link", word)
    assert [each["address"] for each in cli.json("directory", "NEW", "head")] == ["head\\orders"]
    assert "head\\topic$\\prices  topic" in cli.text("directory")
    cli("send", "head\\orders", "hello")
    (channel,) = cli.json("channels")
    assert (channel["name"], channel["state"], channel["backlog"]) == ("head", "not running", 1)
    assert cli.text("channels", "routes").split()[4:] == [
        "head",
        "1",
        "shop",
        "→",
        "head",
        "in",
        "use",
    ]
    runner = spawn("channels", "run", "--json")
    assert texts(head.gets("orders", 1)) == ["hello"]
    assert any(json.loads(line)["state"] == "running" for line in runner.stdout)
    runner.terminate()
    assert b"Traceback" not in runner.communicate()[1]


def test_a_channel_is_steered_by_name(cli, word, private_home):
    def after(*task):
        cli("channels", *task)
        return cli.json("channels")[0]

    assert after("pause", "HEAD")["state"] == "paused"
    assert after("resume", "head")["state"] == "not running"
    assert after("cost", "head", "7")["cost"] == 7
    assert after("allow", "head", "bill*", "x")["may_send"] == ["bill*", "x"]
    assert "bill*, x" in cli.text("channels")
    assert "may now send to nothing" in cli.text("channels", "allow", "head")
    assert after("allow", "head", "*")["may_send"] is None
    assert after("address", "head", "::1", "9")["address"] == "[::1]:9"
    shutil.rmtree(private_home / "approvals")
    assert after("cost", "head", "2")["state"] == "awaits approval"
    assert after("approve", "head", "--yes")["state"] == "not running"
    assert "--yes" in cli.error("channels", "remove", "head")
    cli("channels", "remove", "head", "--yes")
    assert cli.json("channels") == cli.json("directory") == []


def test_mistakes_are_named(cli, word):
    for arguments, words in (
        (("invite",), "not being served"),
        (("link", "nonsense"), "not a whole invitation"),
        (("channels", "pause"), "not what “pause” takes"),
        (("channels", "pause", "nowhere"), "no link to “nowhere”"),
        (("channels", "cost", "head", "0"), "from 1 to"),
        (("channels", "cost", "head", "dear"), "not a valid integer"),
        (("channels", "address", "head", "localhost", "70000"), "up to 65,535"),
        (("channels", "allow", "head", "shop\\orders"), "Write “orders”"),
        (("channels", "reports", "missing"), "no queue “missing”"),
    ):
        assert words in cli.error(*arguments)


def test_the_report_queue_is_set_and_cleared(cli, node, orders):
    cli("channels", "reports", "orders")
    assert cli.json("channels", "reports") == [{"report_queue": "orders"}]
    cli("channels", "reports", "")
    assert node.settings().report_queue is None


def test_what_waits_to_leave_is_never_out_of_sight(cli, word):
    cli("send", "head\\orders", "waits")
    assert "outgoing queue on “shop”" in cli.error("peek", "head\\idle")
    assert [(each["address"], each["depth"]) for each in cli.json("list")] == [("head\\orders", 1)]
    browsed = cli.run("browse", "head\\orders")
    assert (browsed.status, b"waits" in browsed.output) == (0, True)
    assert "outgoing queue on “shop”" in browsed.errors
    cli("channels", "remove", "head", "--yes")
    assert "“head”, whose outgoing queues hold 1 message" in cli.run("channels").errors
