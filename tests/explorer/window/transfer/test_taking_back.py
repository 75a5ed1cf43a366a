"""What the window takes by hand can be brought back."""

import time
from threading import Event

import pytest

import engine
from engine import Message
from engine.local.actions import LocalActions
from engine.operations.transfer import move
from explorer.features.transfer.trash import TrashPage
from explorer.state.jobs import Job
from tests.engine.operations.support import ids
from tests.explorer.brokers import filled
from tests.explorer.window.queues.test_client import call, connect


@pytest.fixture
def two(ui, orders):
    orders.send_many(Message(label=each) for each in "ab")
    ui.lists("a", "b")


def undo(ui, words):
    ui.reads(ui.window.commands["undo"].text, words)
    ui.press("Ctrl+Z")
    ui.confirm(words)


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_receive_is_undone(ui, two, in_transaction):
    if in_transaction:
        ui.menu("Transaction", "Begin")
    ui.press("Ctrl+R")
    ui.lists("b")
    if in_transaction:
        ui.menu("Transaction", "Commit")
    undo(ui, "receive 1 message from “orders”")
    ui.lists("a", "b")


def test_a_receive_from_a_broker_is_undone(start, rabbit):
    queue = filled(rabbit, "orders", "a")
    ui = start(rabbit.location)
    ui.until(lambda: ui.workspace.open_node and ui.workspace.open_node.name == rabbit.name)
    ui.go("orders")
    ui.press("Ctrl+R")
    ui.says("Received “a”")
    undo(ui, "receive 1 message from “orders”")
    ui.says("Undid the receive")
    assert [each.label for each in queue.receive_many(2)] == ["a"]


@pytest.mark.parametrize("mode", ["Automatic", "Client", "Dup"])
@pytest.mark.parametrize("button", ["Receive", "Receive Current", "Listen"])
def test_what_a_client_takes_is_undone(ui, orders, mode, button):
    orders.send(label="a")
    ui.lists("a")
    client = connect(ui, mode=mode)
    call(ui, client, button)
    ui.until(lambda: any(each.message for each in client.log.items))
    call(ui, client, "Acknowledge All")
    assert call(ui, client, "Close Queue") == "closed"
    ui.click(client.cancel)
    undo(ui, "receive 1 message from “orders”")
    ui.lists("a")


def test_a_client_asks_before_a_reject_that_loses_the_message(ui, orders):
    orders.send(label="a", dead_letter=False)
    client = connect(ui)
    call(ui, client, "Receive")
    ui.push(client, "Reject Selected")
    ui.until(lambda: len(ui.dialogs()) == 2)
    (prompt,) = [each for each in ui.dialogs() if each is not client]
    assert ("cannot be undone" in prompt.detail.text(), orders.info().locked) == (True, 1)
    ui.click(prompt.ok)
    ui.sees(lambda: orders.info().locked, 0)


def test_the_trash_restores_copies_after_a_warning(ui, node, orders, two):
    archive = node.create_queue("archive")
    move(orders, archive)
    archive.receive_many(2)
    ui.menu("Edit", "Trash")
    trash = ui.page("Trash")
    ui.shows(trash.table, 0, "Move 2 messages from “orders” to “archive”")
    ui.row(trash.table, 0)
    ui.click(trash.restore)
    assert "doubles" in ui.dialog().detail.text()
    ui.confirm("Restore 2 messages to “orders”")
    ui.sees(trash.restore.isEnabled, False)
    ui.go("orders")
    ui.lists("a", "b")


def test_quitting_lets_a_step_between_nodes_finish(ui, orders, tmp_path, monkeypatch):
    sent = orders.send_many(["x"] * 1500)
    with engine.connect(tmp_path / "far.mq") as far:
        inbox = far.create_queue("inbox")
        ui.open_node(tmp_path / "far.mq")
        open_nodes = {open_node.name: open_node for open_node in ui.workspace.open_nodes}
        job, put, is_amid_a_step = Job(open_nodes["shop"], "Moving"), LocalActions.put, Event()

        def late_put(*arguments):
            is_amid_a_step.set()
            job.progress.wait(60)
            time.sleep(0.2)  # time for the other node to close, if nothing holds it open
            put(*arguments)

        monkeypatch.setattr(LocalActions, "put", late_put)
        ends = open_nodes["shop"].node.open("orders"), open_nodes["far"].node.open("inbox")
        ui.workspace.jobs.start(job, lambda progress: move(*ends, None, progress), str)
        ui.until(is_amid_a_step.is_set)
        ui.window.close_anyway()
        assert (ids(inbox), ids(orders)) == (sent[:1000], sent[1000:])


def test_the_trash_offers_nothing_before_its_rows_have_come(ui, monkeypatch):
    monkeypatch.setattr(TrashPage, "reader", lambda _: None)
    ui.menu("Edit", "Trash")
    trash = ui.page("Trash")
    ui.until(trash.isVisible)
    assert not any(each.isEnabled() for each in (trash.undo, trash.redo, trash.restore))
