"""Busy producers are read in one loop, and are treated just as on their own threads."""

import socket

import pytest

from engine.model.errors import ConnectionLost
from engine.network import dialling
from engine.network.stomp import send_loop
from tests.engine.network.stomp import client as client_module
from tests.engine.network.stomp.client import PATIENCE, frame, until
from tests.engine.support import contents, texts


@pytest.fixture(params=["plain", "TLS"])
def lent(request, join, monkeypatch):
    """Makes a client whose wire the loop keeps reading, however long it pauses."""
    loans = []
    serve = send_loop.SendLoop.serve
    monkeypatch.setattr(send_loop, "_IDLE_SECONDS", 600)
    monkeypatch.setattr(
        send_loop.SendLoop, "serve", lambda loop, loan: (loans.append(loan), serve(loop, loan))
    )
    if request.param == "TLS":

        def dial(host, port, _, timeout):
            return dialling.dial(host, port, lambda certificate: None, timeout)

        monkeypatch.setattr(client_module, "dial", dial)

    def lent(queue):
        client, before = join(), len(loans)
        for _ in range(6):
            client.send(queue, "first")
        until(lambda: len(loans) > before)
        client.loan = loans[-1]
        return client

    return lent


def later(node, queue):
    return [text for text in texts(contents(node, queue)) if text != "first"]


def test_producers_share_commits_and_keep_their_order(lent, node, monkeypatch):
    clients, commits = [lent(f"q{n % 2}") for n in range(4)], []
    outbox, database = node.store.outbox, node.store.database
    write = outbox._write
    monkeypatch.setattr(outbox, "_write", lambda sends: (commits.append(len(sends)), write(sends)))
    for turn in range(20):
        with database._write_lock:  # so that all have come when the first commit ends
            for n, client in enumerate(clients):
                client.say("SEND", None, f"{n} {turn}".encode(), destination=f"q{n % 2}", receipt=n)
        assert [each.reply().headers["receipt-id"] for each in clients] == list("0123")
    assert not any(client.loan.ended.is_set() for client in clients)
    assert (sum(commits), max(commits) > 1) == (80, True)
    for n in range(4):
        own = [text for text in later(node, f"q{n % 2}") if text.startswith(f"{n} ")]
        assert own == [f"{n} {turn}" for turn in range(20)]


def test_one_producer_s_error_is_its_own(lent, node):
    good, full, faulty = lent("good"), lent("full"), lent("good")
    node.open("full").configure(max_messages=6)
    with node.store.database._write_lock:
        for _ in range(3):
            good.say("SEND", None, b"kept", destination="good", receipt="r")
        full.say("SEND", None, b"too many", destination="full", receipt="r")
        faulty.say("SEND", None, b"faulty", destination="good", priority="high", receipt="r")
    assert [good.reply().command for _ in range(3)] == ["RECEIPT"] * 3
    assert "is full" in full.error()["message"]
    assert "priority" in faulty.error()["message"]
    assert (later(node, "good"), later(node, "full")) == (["kept"] * 3, [])


def test_other_frames_and_large_ones_go_on_in_order(lent, node):
    client, large = lent("q"), "x" * 300_000
    frames = [
        frame("SEND", None, b"before", destination="q"),
        frame("BEGIN", transaction="t"),
        frame("SEND", None, b"dropped", destination="q", transaction="t"),
        frame("ABORT", transaction="t"),
    ]
    client.wire.write(b"".join(frames))
    client.send("q", "after")
    lent("q").send("q", large)
    assert later(node, "q") == ["before", "after", large]


def test_what_came_before_a_malformed_frame_is_stored(lent, node):
    client = lent("q")
    client.wire.write(frame("SEND", None, b"kept", destination="q") + b"SEND\nnonsense\n\n\0")
    assert "no header" in client.error()["message"]
    assert later(node, "q") == ["kept"]


def test_a_deleted_queue_is_made_again(lent, node):
    client = lent("q")
    node.open("q").delete()
    client.send("q", "anew")
    assert texts(contents(node, "q")) == ["anew"]


def test_a_producer_that_reads_no_receipts_holds_up_nobody_and_loses_none(lent, node):
    deaf, other, sent = lent("q"), lent("q"), 0
    deaf.loan.wire._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    while not deaf.loan.ended.is_set():
        deaf.say("SEND", destination="q", receipt=f"{sent:08000}")
        sent += 1
        other.send("q", "heard")
    other.send("q", "heard")
    assert [int(deaf.reply().headers["receipt-id"][-9:]) for _ in range(sent)] == list(range(sent))
    assert not other.loan.ended.is_set()


def test_a_producer_that_falls_silent_is_still_dropped(join):
    client = join(heart_beat="100,0")
    for _ in range(8):
        client.send("q")
    assert "did not answer" in client.reply().headers["message"]
    with pytest.raises(ConnectionLost):
        client.wire.read(PATIENCE)
