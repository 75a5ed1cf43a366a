from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from engine import Acknowledge


def test_send_takes_every_header(cli, node, orders):
    node.create_queue("admin")
    options = """
        --label L --priority 7 --content-type text/csv --correlation-id C --type T --express
        --reply-to admin --ttl 600 --time-to-reach-queue 500 --app-specific 9 --extension 00ff
        --admin-queue admin --acknowledge arrival --acknowledge not-received --journal
        --no-dead-letter --trace"""
    (sent,) = cli.json("send", "orders", "é", *options.split())
    expected = {
        "id": sent["id"],
        "body": "é".encode(),
        "label": "L",
        "priority": 7,
        "content_type": "text/csv",
        "correlation_id": "C",
        "type": "T",
        "express": True,
        "reply_to": "admin",
        "time_to_live": 600,
        "time_to_reach_queue": 500,
        "app_specific": 9,
        "extension": b"\x00\xff",
        "admin_queue": "admin",
        "acknowledge": Acknowledge.ARRIVAL | Acknowledge.NOT_RECEIVED,
        "journal": True,
        "dead_letter": False,
        "trace": True,
    }
    message = orders.receive()
    assert {name: getattr(message, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("typed", "value", "in_json"),
    [
        ("p=a=1", "a=1", "a=1"),
        ("p:integer=1", 1, 1),
        ("p:float=1", 1.0, 1.0),
        ("p:float=inf", float("inf"), {"float": "inf"}),
        ("p:boolean=true", True, True),
        ("p:null=", None, None),
        ("p:decimal=1.10", Decimal("1.10"), {"decimal": "1.10"}),
        ("p:bytes=00ff", b"\x00\xff", {"bytes": "00ff"}),
        (f"p:uuid={UUID(int=1)}", UUID(int=1), {"uuid": str(UUID(int=1))}),
        (
            "p:datetime=2027-01-31T14:30Z",
            datetime(2027, 1, 31, 14, 30, tzinfo=UTC),
            {"datetime": "2027-01-31 14:30:00+00:00"},
        ),
        ('p:list=[{"bytes":"00"}]', [{"bytes": "00"}], [{"map": {"bytes": "00"}}]),
    ],
)
def test_a_property_keeps_its_type(cli, orders, typed, value, in_json):
    cli("send", "orders", "", "--property", typed)
    stored, shown = orders.peek().properties["p"], cli.json("peek", "orders")[0]["properties"]["p"]
    assert (stored, type(stored)) == (value, type(value))
    assert (shown, type(shown)) == (in_json, type(in_json))


def test_kinds_of_body(cli, orders):
    cli("send", "orders", '{"a": 1}', "--kind", "map")
    cli("send", "orders", "[1.5]", "--kind", "stream")
    cli("send", "orders", "--kind", "none")
    assert [each.value for each in orders.browse()] == [{"a": 1}, [1.5], None]
    assert cli.json("peek", "orders")[0]["value"] == {"map": {"a": 1}}


def test_a_delayed_message_is_not_ready(cli, orders):
    cli("send", "orders", "later", "--delay", 600)
    assert (orders.info().delayed, orders.depth()) == (1, 0)


def test_copies_are_all_or_none(cli, node):
    queue = node.create_queue("q", max_messages=4)
    ids = cli.text("send", "q", "x", "--copies", 3).split()
    cli.error("send", "q", "x", "--copies", 3)
    assert len(set(ids)) == 3
    assert [each.id for each in queue.browse()] == ids


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x", "--file", "f"], "only one"),
        (["--file", "no such file"], "Cannot read"),
        (["\udcff"], "cannot be encoded"),
        (["x", "--priority", "10"], "0 to 9"),
        (["x", "-p", "qty"], "qty:integer=3"),
        (["x", "-p", "qty:int=3"], "integer"),
        (["x", "-p", "qty:integer=three"], "valid integer"),
        (["x", "-p", "a=1", "-p", "a=2"], "twice"),
        (["x", "--extension", "0g"], "hex"),
        (["[]", "--kind", "map"], "valid map"),
    ],
)
def test_a_bad_message_is_refused(cli, orders, arguments, cause):
    assert cause in cli.error("send", "orders", *arguments)
    assert orders.depth() == 0


def test_the_node_is_refused_as_a_body(cli, orders, node_path):
    assert "open node" in cli.error("send", "orders", "--file", node_path)


def test_request_meets_reply(cli, spawn, orders):
    asking = spawn("request", "orders", "ping?")
    assert cli("reply", "orders", "pong!", "--timeout", 60) == b"ping?"
    assert asking.communicate() == (b"pong!", b"")
    assert orders.depth() == 0


def test_an_unanswered_request_fails(cli, orders):
    assert "no reply" in cli.error("request", "orders", "x", "--timeout", 0)


def test_a_request_that_cannot_be_answered_stays(cli, orders):
    orders.send("no return address")
    assert "response queue" in cli.error("reply", "orders", "x")
    assert orders.depth() == 1
