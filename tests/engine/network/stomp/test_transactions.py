import pytest

from engine.local.jobs import holds
from engine.model.errors import DiskFull
from engine.network.stomp import transactions


@pytest.fixture
def working(client, orders, node):
    """It has taken two orders, and in a transaction has acknowledged one and sent an invoice."""
    orders.send_many(["one", "two"])
    client.subscribe("orders", ack="client-individual")
    client.first, client.second = client.take(), client.take()
    client.call("BEGIN", transaction="t")
    client.answer("ACK", client.first, transaction="t")
    client.send("invoices", "bill", transaction="t")
    assert (node.open("invoices").depth(), orders.info().locked) == (0, 2)
    return client


def state(node):
    orders, invoices = node.describe(["orders"])[0], node.describe(["invoices"])[0]
    assert invoices.staged == 0
    return [each.text for each in node.open("orders").browse()], orders.locked, invoices.depth


def test_commit_covers_sends_and_answers_but_no_other_message(working, node):
    working.call("COMMIT", transaction="t")
    assert state(node) == ([], 1, 1)
    working.call("BEGIN", transaction="t")
    working.call("DISCONNECT")
    assert state(node) == (["two"], 0, 1)


def test_sends_stand_or_fall_with_the_acknowledgements(working, node, monkeypatch):
    def fail(*_, **__):
        raise DiskFull("The disk is full.")

    monkeypatch.setattr(holds.receiving, "consume", fail)
    assert "disk is full" in working.refused("COMMIT", transaction="t")
    assert state(node) == (["one", "two"], 0, 0)


def test_after_an_abort_the_message_awaits_its_answer_again(working, node):
    working.call("ABORT", transaction="t")
    assert state(node) == ([], 2, 0)
    working.answer("ACK", working.first)
    assert state(node) == ([], 1, 0)


def test_disconnecting_aborts(working, node):
    working.call("DISCONNECT")
    assert state(node) == (["one", "two"], 0, 0)


@pytest.mark.parametrize(
    ("end", "expected"), [("COMMIT", (["two"], 0, 1)), ("ABORT", (["one", "two"], 0, 0))]
)
def test_a_transaction_outlasts_the_subscription(working, node, end, expected):
    working.call("UNSUBSCRIBE", id="s")
    working.call(end, transaction="t")
    assert state(node) == expected


@pytest.mark.parametrize("requeue", ["true", "false"])
def test_a_nack_waits_for_the_commit(working, node, requeue):
    working.answer("NACK", working.second, transaction="t", requeue=requeue)
    working.call("UNSUBSCRIBE", id="s")
    assert node.open("orders").info().locked == 2
    working.call("COMMIT", transaction="t")
    assert state(node) == (["two"] * (requeue == "true"), 0, 1)
    assert node.open("orders;deadletter").depth() == (requeue == "false")


def test_nothing_is_sent_if_an_administrator_released_the_messages(working, node, orders):
    working.call("UNSUBSCRIBE", id="s")  # or the subscription might notice it first
    node.release(orders.held()[0].holder)
    assert "released" in working.refused("COMMIT", transaction="t")
    assert state(node) == (["one", "two"], 0, 0)


def test_an_answer_in_a_transaction_makes_room(client, orders):
    orders.send_many(["one", "two"])
    client.subscribe("orders", ack="client", prefetch_count=1)
    client.call("BEGIN", transaction="t")
    for _ in range(2):
        client.answer("ACK", client.take(), transaction="t")
    client.call("COMMIT", transaction="t")
    assert orders.info().departed == 2


def test_transactions_are_bounded(working, join, monkeypatch):
    monkeypatch.setattr(transactions, "MOST_TRANSACTIONS", 1)
    monkeypatch.setattr(transactions, "MOST_ANSWERS", 1)
    second = working.second.headers["ack"]
    assert "at most 1 ack" in working.refused("ACK", id=second, transaction="t")
    for name, words in ("t", "begun already"), ("u", "at most 1 open"):
        client = join()
        client.call("BEGIN", transaction="t")
        assert words in client.refused("BEGIN", transaction=name)
