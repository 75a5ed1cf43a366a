import signal
import time

from engine import Message, connect
from tests.engine.support import texts


def test_move_needs_consent_and_is_undone_and_redone(cli, node, orders):
    archive = node.create_queue("archive")
    orders.send_many(Message(str(n), properties={"n": n}) for n in range(5))
    assert "Move 2 messages from “orders” to “archive”?" in cli.error(
        "move", "orders", "archive", "--selector", "n > 2"
    )
    assert cli.text("move", "orders", "archive", "--selector", "n > 2", "--yes") == (
        "Moved 2 messages to “archive”.\n"
    )
    (entry,) = cli.json("trash")
    assert (entry["verb"], entry["count"], entry["trashed_bytes"]) == ("move", 2, 2)
    undone = cli.text("undo")
    assert (
        f"move 2 messages from “orders” to “archive””, by {entry['user']}, for 2 messages" in undone
    )
    assert (orders.depth(), archive.depth()) == (5, 0)
    assert "nothing to undo" in cli.error("undo")
    assert cli.json("redo", entry["id"])[0]["count"] == archive.depth() == 2
    assert [each["verb"] for each in cli.json("log", "--count", 3)] == ["move", "undo", "redo"]


def test_between_nodes_and_past_a_consumer(cli, node, orders, tmp_path):
    orders.send_many(["held", "free"])
    with connect(tmp_path / "far.mq") as far, node.transaction() as transaction:
        inbox = far.create_queue("inbox")
        orders.receive(transaction=transaction)
        assert cli.json("copy", "orders", "inbox", "--to-node", far.location)[0]["count"] == 1
        assert cli.text("move", "orders", "inbox", "--to-node", far.location, "-y") == (
            "Moved 1 message to “far\\inbox”. "
            "Skipped 1 message: held by a consumer, delayed, or already gone.\n"
        )
        assert texts(inbox.browse()) == ["free", "free"]
        cli("undo")
        assert (inbox.depth(), texts(orders.browse())) == (1, ["free"])
    assert "no node" in cli.error("move", "orders", "inbox", "--to-node", tmp_path / "x.mq", "-y")
    assert "at least one character" in cli.error("move", "orders", "", "-y")


def test_remove_replay_and_emptying_the_trash(cli, node, orders):
    orders.send_many(
        Message(label, label=label, properties={"bad": label == "b"}) for label in "abc"
    )
    assert cli.text("remove", "orders", "--selector", "bad", "-y").startswith("Removed 1 message")
    cli("receive", "orders", "--reject")
    assert cli.text("replay", "orders", "-y") == "Replayed 1 message from “orders;deadletter”.\n"
    assert texts(orders.browse()) == ["c", "a"]
    assert "for good?" in cli.error("trash", "--empty")
    assert cli.text("trash", "--empty", "-y") == "Emptied the Trash of 2 messages.\n"
    assert cli.text("trash", "--keep-days", 1) == ""
    assert node.settings().trash_days == 1


def test_ctrl_c_cancels_and_the_count_is_true(spawn, node, orders):
    archive = node.create_queue("archive")
    orders.send_many(Message("x", express=True) for _ in range(60_000))
    process = spawn("move", "orders", "archive", "--yes")
    while not archive.depth():
        time.sleep(0.001)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (
        process.stdout.read().decode().startswith(f"Cancelled. Moved {archive.depth():,} messages")
    )
    assert archive.depth() + orders.depth() == 60_000
    assert orders.depth()
