import json

import pytest

from engine import Capability
from tests.explorer import brokers
from tests.explorer.brokers import BROWSE_CAP, LIMITED, drained, filled


@pytest.fixture
def rabbit(rabbit, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", rabbit.location)
    return rabbit


def test_what_a_broker_lacks_is_refused_with_the_reason(cli, rabbit):
    orders = filled(rabbit, "orders", "a")
    for needs, lines in {
        "LIVE_LISTS": ["watch"],
        "SETTINGS": ["set orders --label x", "import-definitions x.json"],
        "TRACING": ["release 1", "history x"],
        "TRANSACTIONS": ["reply orders x"],
        "TEMPORARY_QUEUES": ["request orders x"],
        "USERS": ["user list"],
        "HOSTING": ["channels", "triggers"],
    }.items():
        for line in lines:
            assert rabbit.why_not(Capability[needs]) in cli.error(*line.split())
    assert drained(orders) == "a"


def test_sending_to_an_exchange_and_its_route(cli, rabbit):
    rabbit.create_queue("orders")
    cli("bind", "amq.topic", "orders", "--key", "eu.*")
    assert cli.json("route", "amq.topic", "eu.a") == [{"queue": "orders"}]
    assert "Word 1 is “us”, not “eu”." in cli.text("route", "amq.topic", "us.a")
    assert "No queue took" in cli.error(
        "send", r"exchange$\amq.topic", "x", "--routing-key", "us.a"
    )
    cli("send", r"exchange$\amq.topic", "x", "--routing-key", "eu.a")
    listed = cli.run("browse", "orders", "--selector", "@routing_key = 'eu.a'", "--json")
    found = json.loads(listed.output)
    assert (found["exchange"], found["routing_key"]) == ("amq.topic", "eu.a")


def test_looking_says_what_it_marked(cli, rabbit):
    orders = filled(rabbit, "orders", "abc")
    (listed,) = cli.json("list")
    assert (listed["name"], listed["depth"], listed["consumers"]) == ("orders", 3, 0)
    assert "CONSUMERS" in cli.text("list")
    assert "classic" in cli.text("show", "orders")
    marked = "queuescope: Looking has marked 2 messages as redelivered.\n"
    assert cli.run("peek", "orders", "--count", 2) == (0, b"ab", marked)
    assert drained(orders) == "a'b'c"


def test_moving_all_never_looks(cli, orders, rabbit, node_path):
    filled(rabbit, "payments", "ab", **LIMITED)
    assert "move --to-node" in cli.error("browse", "payments")
    assert "Moved 2" in cli.text("move", "payments", "orders", "--to-node", node_path, "--yes")
    cli("copy", "orders", "payments", "--node", node_path, "--to-node", rabbit.location)
    assert cli("receive", "payments", "--count", 2, "--timeout", 5) == b"ab"


def test_dead_letters_are_replayed(cli, rabbit):
    brokers.with_dead_letters(rabbit, bills="ab")
    assert b"Replayed 2" in cli.run("replay", "dead", "--yes").output
    assert drained(rabbit.open("bills")) == "ab"


def test_exchanges_and_virtual_hosts(cli, rabbit):
    cli("create", "orders", "--queue-type", "quorum")
    cli("exchanges", "--create", "shop", "--type", "topic")
    cli("bind", "shop", "orders", "--key", "eu.*")
    assert ["shop", "topic", "orders", "eu.*"] in map(str.split, cli.text("exchanges").splitlines())
    cli("unbind", "shop", "orders", "--key", "eu.*", "--yes")
    assert {each["name"]: each["bindings"] for each in cli.json("exchanges")}["shop"] == []
    assert "--yes" in cli.error("exchanges", "--delete", "shop")
    cli("exchanges", "--delete", "shop", "--yes")
    assert "shop" not in cli.text("exchanges")
    cli("virtual-hosts", "--create", name := str(rabbit.guid))
    assert name in [each["name"] for each in cli.json("virtual-hosts")]
    cli("virtual-hosts", "--delete", name, "--yes")
    assert name not in cli.text("virtual-hosts")


def test_a_cut_list_is_told(cli, active, monkeypatch, tmp_path):
    monkeypatch.setenv("QUEUESCOPE_NODE", active.location)
    filled(active, "deep", "abcdefghij")
    result = cli.run("export", "deep", tmp_path / "deep.jsonl")
    assert f"cut the list short, at {BROWSE_CAP} of 10" in result.errors
    assert b"Left out 4 messages" in result.output


def test_topics_and_scheduled_messages_of_activemq(cli, active, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_NODE", active.location)
    cli("create", "rates", "--topic")
    cli("subscribe", topic := r"topic$\rates", "billing:rates")
    cli("send", topic, "now")
    cli("send", topic, "later", "--delay", "3600")
    assert [each["body"] for each in cli.json("browse", rf"{topic}\billing:rates")] == ["now"]
    assert "DELAYED" in cli.text("list")
    ((held,),) = (each["held"] for each in cli.json("show", topic))
    assert (job := held["schedule"]["job"]) in cli.text("show", topic)
    assert "no job “other”" in cli.error("unschedule", topic, "other")
    assert "This is final." in cli.error("unschedule", topic, job)
    assert cli.json("unschedule", topic, job, "--yes") == [{"queue": topic, "deleted": 1}]
    assert "This is final." in cli.run("delete", topic, "--yes").errors
    assert not active.exists(topic)
