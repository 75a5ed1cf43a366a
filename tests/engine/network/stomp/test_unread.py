"""In the auto mode, each message ends up read, in its queue, or in the Trash."""

import socket
import subprocess
import sys

import pytest
import stomp

from engine import Acknowledge, Message
from engine.model.actions import Verb
from engine.model.errors import NothingToUndo
from engine.model.events import Departed, Departure
from engine.network.stomp import session, unread
from engine.operations.undo import undo
from tests.engine.network.stomp.client import frame, until
from tests.engine.support import sql
from tests.faults.world import audit

MANY = list(map(str, range(5000)))
FEW = MANY[:20]

DYING = """
import os, signal, sys, threading, stomp

class Dying(stomp.ConnectionListener):
    def on_message(self, frame):
        os.kill(os.getpid(), signal.SIGKILL)

connection = stomp.Connection12([("127.0.0.1", int(sys.argv[1]))])
connection.set_listener("", Dying())
connection.connect("app", "", wait=True)
connection.subscribe("orders", "s")
threading.Event().wait()
"""


def texts(queue):
    return [each.text for each in queue.browse()]


def until_sent(queue):
    until(lambda: (info := queue.info()).depth == info.locked == 0)


def kept(node):
    return sql(node.location, "SELECT total(depth) FROM trash WHERE owner")[0][0]


@pytest.fixture
def trash(node, server):
    """Its entries, once all connections have ended."""

    def trash():
        until(lambda: not server.callers)
        audit(node.location)
        assert not kept(node)
        return node.actions.reversible()

    return trash


@pytest.fixture
def restored(node, trash):
    """What a queue holds once the Trash has given all back."""

    def restored(queue):
        for action in trash():
            assert action.verb is Verb.UNREAD
            undo(node, action.id)
        audit(node.location)
        return texts(queue)

    return restored


def test_a_client_that_reads_one_and_is_killed_loses_none(server, orders, restored):
    orders.send_many(MANY)
    assert subprocess.run([sys.executable, "-c", DYING, str(server.port)]).returncode == -9
    assert restored(orders) == MANY


def test_what_was_in_the_clients_own_buffer_is_one_entry_of_the_trash(client, orders, node, trash):
    orders.send_many(MANY)
    client.subscribe("orders")
    assert client.texts(len(MANY)) == MANY
    until_sent(orders)
    assert node.actions.reversible() == []  # while it lives
    client.wire.close()
    (entry,) = trash()
    assert (entry.queue, entry.count, entry.trashed) == ("orders", 5000, 5000)
    assert entry.detail.startswith("app at 127.0.0.1:")
    with pytest.raises(NothingToUndo):
        undo(node)
    assert undo(node, entry.id).done == 5000
    assert orders.receive().redelivered


def test_stomp_py_leaves_the_trash_empty_when_it_parts_well(server, orders, trash):
    orders.send_many(MANY)
    got, listener = [], stomp.ConnectionListener()
    listener.on_message = lambda message: got.append(message.body)
    connection = stomp.Connection12([("127.0.0.1", server.port)])
    connection.set_listener("", listener)
    connection.connect("app", "", wait=True)
    connection.subscribe("orders", "s")
    until(lambda: len(got) == len(MANY))
    connection.unsubscribe("s")
    connection.disconnect()
    connection.transport.io_thread.join()
    assert (got, trash(), texts(orders)) == (MANY, [], [])


def test_a_client_may_wait_for_the_server_to_close_first(client, orders, trash):
    orders.send_many(FEW)
    client.subscribe("orders")
    client.texts(len(FEW))
    client.call("DISCONNECT")
    assert client.wire._socket.recv(1) == b""
    client.wire.close()
    assert trash() == []


@pytest.mark.parametrize("ending", ["close", "shutdown", "stay"])
@pytest.mark.parametrize("receipt", [{}, {"receipt": "r"}], ids=["bare", "receipt"])
def test_disconnect_counts_only_if_its_receipt_is_read(
    server, orders, restored, receipt, ending, monkeypatch
):
    monkeypatch.setattr(session, "STALL_SECONDS", 0)
    orders.send_many(FEW)
    with socket.create_connection(("127.0.0.1", server.port)) as bare:
        bare.sendall(frame("CONNECT", login="app") + frame("SUBSCRIBE", destination="orders"))
        until_sent(orders)
        assert bare.recv(2**16).count(b"MESSAGE\n") == len(FEW)
        bare.sendall(frame("DISCONNECT", receipt))
        if ending == "stay":
            until(lambda: not server.callers)
        elif ending == "shutdown":
            bare.shutdown(socket.SHUT_RDWR)
    assert restored(orders) == FEW


@pytest.mark.parametrize("command", ["UNSUBSCRIBE", "DISCONNECT"])
def test_what_is_on_its_way_when_the_client_stops_listening_is_kept(
    client, orders, node, restored, command, monkeypatch
):
    sent = [each.zfill(1000) for each in MANY[:2000]]  # more than reaches a client that rests
    orders.send_many(sent)
    client.subscribe("orders")
    until(lambda: kept(node) and orders.depth() < 1700)
    looks, arrived = [], type(client.wire).arrived.fget
    watched = property(lambda wire: looks.append(arrived(wire)) or looks[-1])
    monkeypatch.setattr(type(client.wire), "arrived", watched)
    client.say(command, id="s", receipt="r")
    until(lambda: looks)
    assert client.reply().command == "RECEIPT"  # as libraries do, it drops what comes before
    if command == "UNSUBSCRIBE":
        client.call("DISCONNECT")
    client.wire.close()
    assert restored(orders) == sent


def test_unsubscribing_is_no_proof_of_reading(client, orders, restored):
    orders.send_many(FEW)
    client.subscribe("orders")
    until_sent(orders)
    client.say("UNSUBSCRIBE", id="s")
    until(lambda: not [each for each in orders.openers() if each.who.startswith("app")])
    client.wire.close()
    assert restored(orders) == FEW


def test_a_missed_heart_beat_loses_none(join, orders, restored):
    orders.send_many(FEW)
    client = join(heart_beat="100,0")
    client.say("SUBSCRIBE", destination="orders", id="s")
    assert restored(orders) == FEW


def test_a_server_that_stops_loses_none(server, client, orders, restored):
    orders.send_many(FEW)
    client.subscribe("orders")
    until_sent(orders)
    client.say("DISCONNECT", receipt="r")
    server.close()
    assert restored(orders) == FEW


def test_of_a_topic_only_a_durable_subscription_is_kept(client, node, trash, restored):
    client.subscribe("/topic/prices", id="passing")
    client.subscribe("/topic/prices", id="lasting", durable="true")
    client.send("/topic/prices", "up")
    assert client.texts(2) == ["up", "up"]
    client.wire.close()
    assert [each.queue for each in trash()] == ["topic$\\prices\\lasting"]
    assert restored(node.open("topic$\\prices\\lasting")) == ["up"]


def test_a_kept_message_is_received_like_any_other(client, node):
    queue, reports = node.create_queue("q", journal=True, max_messages=1), node.create_queue("r")
    client.subscribe("q")
    with queue.watch() as watcher:
        for text in ("one", "two"):
            queue.send(Message(text, admin_queue="r", acknowledge=Acknowledge.RECEIVE))
            assert reports.receive(20)
        left = [each.cause for each in watcher.poll() if isinstance(each, Departed)]
    assert left.count(Departure.RECEIVED) == 2
    assert texts(node.open("q;journal")) == ["one", "two"]


@pytest.mark.parametrize(
    "limits", [{"BUFFERED_BYTES": 10_000, "BUFFERED_SECONDS": 0}, {"MOST_BYTES": 10_000}]
)
def test_only_the_latest_are_kept(client, orders, node, restored, limits, monkeypatch):
    for name, value in (limits | {"_STRETCH_BYTES": 1}).items():
        monkeypatch.setattr(unread, name, value)
    client.subscribe("orders")
    sent = [each.zfill(4000) for each in FEW]
    for text in sent:
        orders.send(text)
        assert client.texts(1) == [text]
    client.wire.close()
    assert restored(orders) == sent[-3:]


def test_an_idle_subscription_lets_go_as_time_passes(client, orders, node, monkeypatch):
    monkeypatch.setattr(unread, "BUFFERED_BYTES", 0)
    orders.send_many(FEW)
    client.subscribe("orders")
    until(lambda: kept(node) == len(FEW))
    monkeypatch.setattr(unread, "BUFFERED_SECONDS", 0)
    until(lambda: not kept(node))
