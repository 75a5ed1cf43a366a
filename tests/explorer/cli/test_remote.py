import json
import os
import socket
import sys

import pytest

from engine import connect
from tests.support.served import PASSWORD


@pytest.fixture
def served(node, orders, serve, monkeypatch):
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
    return serve(node)


def test_verbs_work_on_a_remote_node_and_between_nodes(cli, served, orders, tmp_path):
    own = tmp_path / "own.mq"
    cli("create", "inbox", "--node", own)
    cli("send", "orders", "hello", "--node", served.url)
    cli("move", "orders", "inbox", "--node", served.url, "--to-node", own, "--yes")
    assert (cli("peek", "inbox", "--node", own), orders.depth()) == (b"hello", 0)
    cli("undo", "--node", served.url)
    assert cli("receive", "orders", "--node", served.url) == b"hello"
    with connect(own) as node:
        assert node.open("inbox").depth() == 0


def test_ping_tells_the_causes_apart(cli, served, monkeypatch):
    def causes(url, timeout=60):
        options = ("--count", 2, "--interval", 0, "--timeout", timeout, "--json")
        status, output, _ = cli.run("ping", "--node", url, *options)
        *trips, summary = map(json.loads, output.splitlines())
        assert bool(status) == bool(summary["loss"])
        return [each["cause"] for each in trips]

    assert causes(f"{served.url}?tls=1") == [None, None]
    served.stop()
    assert causes(served.url) == ["refused"] * 2
    with socket.create_server(("127.0.0.1", served.port)):
        assert causes(served.url, 0.05) == ["timed out"] * 2
    served.start("second")
    assert causes(f"{served.url}?tls=1") == ["changed certificate"]
    monkeypatch.setenv("QUEUESCOPE_PASSWORD", "wrong")
    assert causes(served.url) == ["wrong login"]


def test_a_password_in_the_url_is_refused_and_not_repeated(cli, served):
    for verb in ("list", "ping"):
        line = cli.error(verb, "--node", served.url.replace("@", f":{PASSWORD}@"))
        assert ("cannot hold a password" in line, PASSWORD in line) == (True, False)


def test_without_a_terminal_a_missing_password_is_an_error(cli, served, monkeypatch):
    monkeypatch.delenv("QUEUESCOPE_PASSWORD")
    assert "needs a password" in cli.error("list", "--node", served.url)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_on_a_terminal_a_missing_password_is_asked_for(served, orders, spawn, monkeypatch):
    monkeypatch.delenv("QUEUESCOPE_PASSWORD")
    orders.send("hello")
    keyboard, terminal = os.openpty()
    process = spawn("peek", "orders", "--node", served.url, stdin=terminal, start_new_session=True)
    prompt = b""
    while not prompt.endswith(b": "):
        prompt += process.stderr.read(1) or pytest.fail(prompt.decode())
    os.write(keyboard, f"{PASSWORD}\n".encode())
    assert (process.communicate()[0], prompt.startswith(b"Password for")) == (b"hello", True)
    for each in (keyboard, terminal):
        os.close(each)
