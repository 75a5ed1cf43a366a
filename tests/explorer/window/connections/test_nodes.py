import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog, QListView

from engine import connect
from tests.explorer.window.driver import elsewhere

LOCK_PROBE = """
import fcntl, sys
with open(sys.argv[1], "r+b") as file:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        print("held")
"""


def test_queues_of_one_name_on_two_nodes_stay_apart(ui, orders, tmp_path):
    ui.menu("File", "New Node")
    ui.choose_file(tmp_path / "depot")
    ui.sees(lambda: ui.workspace.open_node.name, "depot")
    ui.create("orders")
    ui.send(label="at the depot")
    ui.lists("at the depot")
    ui.go("orders", "shop")
    ui.lists()
    assert orders.depth() == 0
    assert (tmp_path / "depot.mq").exists()


def test_a_node_that_is_opened_twice_is_listed_once(ui, node_path):
    before = ui.tree.topLevelItemCount()
    ui.open_node(node_path)
    assert ui.tree.topLevelItemCount() == before


def test_closing_a_node_closes_its_dialogs_and_keeps_its_messages(ui, orders):
    orders.send("kept")
    ui.inspect(0)
    for key in ("Ctrl+M", "Ctrl+L", "Ctrl+G", "Ctrl+Shift+F"):
        ui.press(key)
        ui.dialog()
    assert len(ui.dialogs()) == 4
    ui.press("Ctrl+W")
    assert not ui.dialogs()
    ui.shows(ui.feed.table, 1)
    ui.press("Ctrl+W")
    ui.reads(ui.content.overview.table.empty, "No node is open")
    assert orders.depth() == 1


def test_samples_run_in_a_scratch_node_that_goes_with_the_window(start):
    ui = start()
    own = ui.workspace.open_node
    ui.push(ui.content.overview, "Try Sample Queues")
    ui.until(lambda: ui.list.model().rowCount() and ui.feed.model.rowCount())
    scratch = Path(ui.workspace.open_node.node.location)
    assert own.node.list_queues() == []
    ui.press("Ctrl+Q")
    assert not scratch.parent.exists()
    assert [open_node.name for open_node in start().workspace.open_nodes] == [own.name]


@pytest.mark.parametrize(
    ("fault", "words"), [("foreign", "not a"), ("damaged", "damaged"), ("newer", "newer")]
)
def test_a_bad_file_gives_a_message_and_is_left_alone(ui, tmp_path, fault, words):
    path = tmp_path / "bad.mq"
    if fault != "foreign":
        connect(path).close()
    if fault == "damaged":
        path.write_bytes(path.read_bytes()[:100].ljust(path.stat().st_size, b"\xff"))
    else:
        with closing(sqlite3.connect(path)) as database:
            database.executescript("CREATE TABLE other (x); PRAGMA user_version = 999")
    before = path.read_bytes()
    ui.open_node(path)
    ui.reads(ui.window.problem, words)
    assert ui.workspace.info.address == "orders"
    assert path.read_bytes() == before


def test_ping_says_that_the_file_is_gone(ui, node_path):
    node_path.unlink()
    ui.press("Ctrl+G")
    ping = ui.dialog()
    ui.reads(ping.problem, "moved")
    assert ping.figures["Loss"].text() == "100%"


def test_ping_says_that_another_writer_is_stuck(ui, node_path):
    with closing(sqlite3.connect(node_path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        ui.press("Ctrl+G")
        ping = ui.dialog()
        ui.reads(ping.problem, "stuck")
    ui.reads(ping.status, "answered 1 of")


def test_a_read_only_file_fails_ping_and_send_with_the_cause(ui, node_path):
    node_path.chmod(0o400)
    dialog = ui.compose("typed")
    ui.refused(dialog, "not writable")
    assert dialog.body.text.toPlainText() == "typed"
    ui.press("Ctrl+G")
    ui.reads(ui.dialog().problem, "not writable")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the dialog is the system's")
def test_browsing_the_folder_of_an_open_node_keeps_its_locks(ui, node_path, monkeypatch):
    monkeypatch.chdir(node_path.parent)
    for _ in range(2):  # the second dialog starts where the first one was left
        ui.press("Ctrl+O")
        dialog = ui.dialog()
        assert isinstance(dialog, QFileDialog)
        dialog.setDirectory(str(node_path.parent))
        dialog.selectNameFilter("All files (*)")
        view = dialog.findChild(QListView, "listView")
        ui.until(lambda view=view: view.model().rowCount(view.rootIndex()) >= 4)
        dialog.grab()
        ui.choose_file(node_path)
        ui.settle()
        for path in (node_path, f"{node_path}-shm"):
            assert elsewhere(LOCK_PROBE, path) == "held\n"
