import errno
import os
from base64 import b64decode

import pytest

from engine import Message


@pytest.mark.parametrize("body", [bytes(range(256)), "a\r\n\u00a0b".encode(), b""])
def test_bodies_come_back_exactly(cli, orders, tmp_path, body):
    (tmp_path / "body").write_bytes(body)
    cli("send", "orders", "--file", tmp_path / "body")
    assert cli("peek", "orders") == body
    assert cli("receive", "orders") == body
    assert (orders.info().depth, orders.info().locked) == (0, 0)


def test_json_holds_every_body_exactly(cli, orders):
    messages = [
        Message("\ufeffé\r\n\x00\u2028"),
        Message("x" * 2**20 + "END"),
        Message(bytes(range(256))),
        Message("é", content_type="text/plain; charset=utf-16"),
        Message(b"abc", content_type="text/plain; charset=unknown"),
    ]
    orders.send_many(messages)
    records = cli.json("browse", "orders")
    assert [each["body"].encode() for each in records[:2]] == [m.body for m in messages[:2]]
    assert [b64decode(each["body_base64"]) for each in records[2:]] == [
        m.body for m in messages[2:]
    ]


@pytest.mark.parametrize("verb", ["peek", "receive", "reply"])
def test_an_empty_queue_is_an_error(cli, orders, verb):
    body = ["x"] if verb == "reply" else []
    assert "no message in “orders”" in cli.error(verb, "orders", *body, "--timeout", 0.01)


@pytest.mark.parametrize("verb", ["peek", "receive", "browse"])
def test_reads_can_be_narrowed(cli, orders, verb):
    def bodies(*options):
        return "".join(each["body"] for each in cli.json(verb, "orders", *options))

    orders.send_many(["a", "b"])
    orders.send("c", properties={"qty": 3})
    orders.send("d", correlation_id="C")
    id = orders.send("e")
    assert bodies("--selector", "qty > 2", "--count", 9) == "c"
    assert bodies("--correlation-id", "C") == "d"
    assert bodies("--id", id) == "e"
    assert bodies("--count", 2) == "ab"
    assert orders.depth() == (0 if verb == "receive" else 5)


def test_headers_come_without_the_body(cli, orders):
    orders.send("secret", label="greeting", properties={"qty": 3})
    for verb in ("peek", "browse"):
        assert "body" not in cli.json(verb, "orders", "--headers")[0]
        text = cli.text(verb, "orders", "--headers")
        assert "greeting" in text
        assert "secret" not in text
    assert "integer" in cli.text("peek", "orders", "--headers")


def test_browse_gives_each_message_one_line(cli, orders):
    orders.send_many(["skipped", "two\nlines", b"\xff\x00", "x" * 100, {"a": 1}])
    rows = cli.text("browse", "orders", "--offset", 1).splitlines()[1:]
    for row, end in zip(rows, ["two␊lines", "ff 00", "x…", '{"a": 1}'], strict=True):
        assert row.endswith(end)


def test_a_rejected_message_is_a_dead_letter(cli, orders):
    orders.send("bad")
    assert cli("receive", "orders", "--reject", "--reason", "No price.") == b"bad"
    assert orders.depth() == 0
    assert "No price." in cli.text("browse", "orders;deadletter")


def test_an_exclusive_receive_clashes_with_a_receiver(cli, node, orders):
    orders.send("x")
    with node.open("orders", access="receive"):
        assert "open for receiving" in cli.error("receive", "orders", "--exclusive")
    assert cli("receive", "orders", "--exclusive") == b"x"


def test_a_failed_sync_keeps_the_message(cli, orders, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    orders.send("kept")
    monkeypatch.setattr(os, "fsync", fail)
    result = cli.run("receive", "orders")
    assert result.status == 1
    assert "Cannot write" in result.errors
    assert orders.peek().text == "kept"
