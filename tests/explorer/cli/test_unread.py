"""No verb removes for good a message that its receiver may not have read."""

import json
import os
import select
import signal
import socket
import subprocess
import sys

import pytest

from engine.operations import handover
from engine.operations.undo import undo
from engine.service.users import Users
from tests.engine.network.stomp.client import Client, until
from tests.support.served import PASSWORD

pty = pytest.importorskip("pty", reason="needs POSIX terminals and signals")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can ask a pipe")

LINES = [f"{n}\n" for n in range(200)]


def texts(queue):
    return [each.text for each in queue.browse()]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_what_an_auto_client_was_sent_outlasts_the_server(
    spawn, cli, node, orders, private_home, stop
):
    sent = list(map(str, range(5000)))
    orders.send_many(sent)
    Users(node, private_home).add("app", "secret-word", admin=True)
    server = spawn("serve", "--port", "0", "--json")
    client = Client(json.loads(server.stdout.readline())["port"], passcode="secret-word")
    with client.wire:
        client.subscribe("orders")
        until(lambda: orders.depth() < 4500)
        server.send_signal(stop)
        server.wait()
    node.tidy()
    (entry,) = cli.json("trash")
    cli("undo", entry["id"])
    assert texts(orders) == sent


@pytest.fixture(params=["local", "remote", "rabbit", "active"])
def anywhere(request, node, serve, monkeypatch):
    """A queue on each kind of node, which the verbs then use."""
    if request.param == "remote":
        monkeypatch.setenv("QUEUESCOPE_PASSWORD", PASSWORD)
        monkeypatch.setenv("QUEUESCOPE_NODE", serve(node).url)
    elif request.param != "local":
        node = request.getfixturevalue(request.param)
        monkeypatch.setenv("QUEUESCOPE_NODE", node.location)
    return node.create_queue("lines")


def drained(queue, count):
    found = [queue.receive(20).text for _ in range(count)]
    assert queue.receive() is None
    return found


def piped(spawn, script, *options):
    """What a shell script shows of what `receive` gives it."""
    receiver = spawn("receive", "--count", "200", *options)
    reader = subprocess.Popen(["sh", "-c", script], stdin=receiver.stdout, stdout=subprocess.PIPE)
    receiver.stdout.close()
    shown = reader.communicate()[0].decode()
    assert receiver.stderr.read() == b""
    return shown, receiver.wait()


def await_output(source):
    assert select.select([source], [], [], 60)[0]


@on_linux
def test_head_takes_only_the_line_that_it_shows(spawn, anywhere):
    anywhere.send_many(LINES[:4])
    shown = piped(spawn, "head -1; sleep 0.1", "lines", "--timeout", "20")
    assert shown == ("0\n", 141)
    assert drained(anywhere, 3) == LINES[1:4]


@on_linux
@pytest.mark.parametrize(
    ("script", "count", "status"),
    [
        ('while read n; do echo "$n"; [ "$n" = 2 ] && exit; done', 3, 141),
        ("head -c 4", 2, 141),
        ("head -c 1 >/dev/null", 0, 141),
        ("cat", 200, 0),
        (f"head -c {len(''.join(LINES))}", 200, 0),
    ],
    ids=["while read", "two", "a part", "all", "up to the last byte"],
)
def test_what_the_reader_leaves_stays_in_the_queue(spawn, node, orders, script, count, status):
    orders.send_many(LINES)
    assert piped(spawn, script, "orders") == ("".join(LINES[:count]), status)
    assert (texts(orders), node.actions.reversible()) == (LINES[count:], [])


@on_linux
def test_the_same_goes_for_json(spawn, orders):
    orders.send_many(LINES)
    shown, _ = piped(spawn, "head -1; sleep 0.1", "orders", "--json")
    assert (json.loads(shown)["body"], texts(orders)) == ("0\n", LINES[1:])


@on_linux
@pytest.mark.parametrize("line", ["receive orders", "receive orders --reject", "reply orders done"])
def test_a_reader_that_never_reads_takes_nothing(spawn, node, orders, line):
    replies = node.create_queue("replies")
    orders.send("asked", reply_to="replies")
    process = spawn(*line.split())
    await_output(process.stdout)
    process.stdout.close()
    assert (process.wait(), texts(orders), texts(replies)) == (141, ["asked"], [])


@on_linux
def test_an_empty_body_needs_a_reader_too(spawn, orders):
    orders.send(b"")
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn("receive", "orders", stdout=writer)
    os.close(writer)
    assert (process.wait(), orders.depth()) == (141, 1)


@on_linux
@pytest.mark.parametrize(("count", "status"), [(1, 141), (3, 0)])
def test_a_local_socket_is_asked_like_a_pipe(spawn, node, orders, count, status):
    orders.send_many(LINES[:3])
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = spawn("receive", "orders", "--count", "3", stdout=theirs)
        assert [ours.recv(100).decode() for _ in range(count)] == LINES[:count]
        if count < 3:
            await_output(ours)
    assert (process.wait(), texts(orders)) == (status, LINES[count:3])
    assert node.actions.reversible() == []


def test_what_goes_to_a_network_socket_stays_in_the_trash(spawn, anywhere):
    anywhere.send_many(LINES[:3])
    with (
        socket.create_server(("127.0.0.1", 0)) as deaf,
        socket.create_connection(deaf.getsockname()) as theirs,
    ):
        process = spawn("receive", "lines", "--count", "3", "--timeout", "20", stdout=theirs)
        assert process.wait() == 0
    assert anywhere.receive() is None
    (entry,) = anywhere.node.actions.reversible()
    assert undo(anywhere.node, entry.id).done == 3
    assert drained(anywhere, 3) == LINES[:3]


def test_so_does_what_goes_to_a_terminal_even_if_the_verb_is_killed(spawn, node):
    queue = node.create_queue("shown", journal=True)
    queue.send_many(LINES[:3])
    ours, theirs = pty.openpty()
    process = spawn("receive", "shown", "--count", "4", "--timeout", "forever", stdout=theirs)
    until(lambda: node.open("shown;journal").depth() == 3)
    process.kill()
    process.wait()
    os.close(ours)
    os.close(theirs)
    node.tidy()
    undo(node, node.actions.reversible()[0].id)
    assert texts(queue) == LINES[:3]


def test_a_file_needs_no_trash(spawn, node, orders, tmp_path):
    orders.send_many(LINES)
    with (tmp_path / "out").open("wb") as file:
        assert spawn("receive", "orders", "--count", "200", stdout=file).wait() == 0
    assert (tmp_path / "out").read_text() == "".join(LINES)
    assert (orders.depth(), node.actions.reversible()) == (0, [])


def test_a_long_run_makes_several_entries(node, orders, monkeypatch):
    monkeypatch.setattr(handover, "ENTRY_MESSAGES", 2)
    orders.send_many(LINES[:3])
    transaction = node.transaction()
    with handover.Handover(orders) as run:
        while message := orders.receive(transaction=transaction):
            run.commit(transaction, message)
    assert [each.count for each in node.actions.reversible()] == [1, 2]


@on_linux
@pytest.mark.parametrize("correlation_id", [None, "it's mine"])
def test_a_reply_that_is_not_read_becomes_a_dead_letter(spawn, node, orders, correlation_id):
    process = spawn("request", "orders", "ping?", "--correlation-id", "it's mine")
    node.reply(orders.receive(60), "pong!", correlation_id=correlation_id)
    await_output(process.stdout)
    process.stdout.close()
    assert (process.wait(), texts(node.open("system$;deadletter"))) == (141, ["pong!"])


def test_a_request_shown_on_a_terminal_is_answered_and_kept(spawn, node, orders):
    replies = node.create_queue("replies")
    orders.send("asked", reply_to="replies")
    ours, theirs = pty.openpty()
    assert spawn("reply", "orders", "done", stdout=theirs).wait() == 0
    os.close(ours)
    os.close(theirs)
    assert (texts(replies), [each.trashed for each in node.actions.reversible()]) == (["done"], [1])
