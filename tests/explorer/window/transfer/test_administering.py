import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from engine import Message, connect
from explorer.features.transfer import clipboard
from tests.engine.operations.support import EVERY_TYPE, essence, ids
from tests.explorer.window.driver import LEFT, PLAIN, cells

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def archive(node):
    return node.create_queue("archive")


@pytest.fixture
def three(ui, orders):
    sent = orders.send_many(Message(each, label=each, properties=EVERY_TYPE) for each in "abc")
    ui.lists("a", "b", "c")
    return sent


def drop(ui, data, viewport, spot, modifier=PLAIN):
    """Whether the place took it."""
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
        event = kind(QPointF(spot) if kind is QDropEvent else spot, actions, data, LEFT, modifier)
        QApplication.sendEvent(viewport, event)
    return event.isAccepted()


def drop_on(ui, data, address, node=None, modifier=PLAIN):
    spot = ui.tree.visualItemRect(ui.until(lambda: ui.item(address, node))).center()
    return drop(ui, data, ui.tree.viewport(), spot, modifier)


def test_delete_undo_and_redo_by_keys(ui, orders, three):
    ui.inspect(0)
    ui.row(ui.list, 1, SHIFT)
    ui.press("Del", ui.list)
    orders.send("d", label="d", priority=9)
    ui.confirm("2 messages", "orders")
    ui.lists("d", "c")
    ui.says("Deleted 2 messages")
    ui.reads(ui.window.commands["undo"], "delete 2 messages from “orders”")
    ui.press("Ctrl+Z")
    assert ui.workspace.open_node.user in ui.dialog().detail.text()
    ui.confirm("Undo: delete 2 messages")
    ui.lists("d", "a", "b", "c")
    ui.until(ui.window.commands["redo"].isEnabled)
    ui.press("Ctrl+Shift+Z")
    ui.confirm("Redo")
    ui.lists("d", "c")


def test_the_trash_brings_back_a_queue_and_a_purge_and_can_be_emptied(ui, node, orders, three):
    ui.tool("Purge")
    assert "undo this for 7 d" in ui.dialog().detail.text()
    ui.confirm("3 messages")
    ui.lists()
    ui.press("Del", ui.tree)
    ui.confirm("orders")
    ui.menu("Edit", "Trash")
    trash = ui.page("Trash")
    ui.shows(trash.table, 0, "Delete “orders” with 0 messages", "Purge 3 messages from “orders”")
    assert (trash.total.text(), cells(trash.table, 4)) == ("3 messages, 3 B", ["7 d", "7 d"])
    ui.row(trash.table, 0)
    assert trash.undo.isEnabled()
    trash.table.clearSelection()
    assert not trash.undo.isEnabled()
    for words in ("Undone: delete", "Undone: purge"):
        ui.row(trash.table, 0 if words.endswith("delete") else 1)
        ui.click(trash.undo)
        ui.confirm("Undo")
        ui.reads(lambda: cells(trash.table, 0)[0], words)
    assert ids(node.open("orders")) == three
    ui.click(trash.settings)
    ui.fill(ui.dialog().time, 2)
    ui.submit(ui.dialog())
    ui.shows(trash.table, 4, "2 d", "2 d")
    ui.click(trash.empty)
    ui.confirm("for good")
    ui.shows(trash.table, 0)
    ui.menu("Edit", "Log")
    ui.reads(lambda: "\n".join(cells(ui.page("Log").table, 1)), "Undo, for 3 messages: purge")


def test_move_to_skips_and_reports_what_a_consumer_holds(ui, node, orders, archive, three):
    ui.inspect(0)
    ui.press("Ctrl+A", ui.list)
    ui.tool("Move")
    dialog = ui.dialog()
    assert cells(dialog.table, 0) == ["archive"]
    with node.transaction() as transaction:
        orders.receive(transaction=transaction)
        ui.submit(dialog)
        ui.reads(ui.window.jobs.shortfall, "Moved 2 messages to “archive”. Skipped 1 message")
    assert ids(archive) == three[1:]


@pytest.mark.parametrize("key", ["Ctrl+X", "Ctrl+C"])
def test_cut_or_copy_and_paste_on_another_node(ui, orders, three, tmp_path, key):
    before = essence(orders)
    with connect(tmp_path / "far.mq") as far:
        inbox = far.create_queue("inbox")
        ui.open_node(tmp_path / "far.mq")
        ui.go("orders", "shop")
        ui.inspect(1)
        ui.press(key, ui.list)
        ui.go("inbox", "far")
        assert orders.depth() == 3
        ui.press("Ctrl+V", ui.tree)
        ui.says("1 message to “far\\inbox”")
        assert essence(inbox) == before[1:2]
    assert essence(orders) == (before[::2] if key == "Ctrl+X" else before)


def test_a_drag_moves_or_with_control_copies(ui, node, orders, archive, three):
    node.create_topic("prices")
    ui.inspect(0)
    data = clipboard.pack(ui.workspace.selection())
    assert not drop_on(ui, data, "orders")
    assert not drop_on(ui, data, "topic$\\prices")
    assert drop_on(ui, data, "archive", modifier=CONTROL)
    ui.says("Copied 1 message")
    assert drop_on(ui, data, "archive")
    ui.lists("b", "c")
    assert ids(archive) == three[:1] * 2


def test_messages_go_to_the_desktop_and_back_whole(ui, orders, archive, three, tmp_path):
    ui.inspect(0)
    ui.press("Ctrl+A", ui.list)
    ui.press("Ctrl+C", ui.list)
    (url,) = ui.until(lambda: QApplication.clipboard().mimeData().urls())
    (picture := tmp_path / "logo.png").write_bytes(b"\x89PNG\0")
    files = QMimeData()
    files.setUrls([url, QUrl.fromLocalFile(picture)])
    ui.go("archive")
    assert drop(ui, files, ui.list.viewport(), ui.list.rect().center())
    ui.lists("a", "b", "c", "logo.png")
    assert essence(archive)[:3] == essence(orders)
    assert list(archive.browse())[3].body == b"\x89PNG\0"


def test_a_long_move_shows_progress_and_can_be_cancelled(ui, node, orders, archive):
    orders.send_many(Message("x", express=True) for _ in range(5000))
    ui.sees(ui.list.model().rowCount, 5000)
    ui.inspect(0)
    ui.press("Ctrl+A", ui.list)
    ui.tool("Move")
    with node.store.database._write_lock:  # so that the job cannot end before it is seen
        node.store.database._writer.session.cursor.execute("BEGIN IMMEDIATE")
        ui.submit(ui.dialog())
        (row,) = ui.window.jobs.rows.values()
        ui.press("Ctrl+Q")
        ui.reads(ui.dialog().question, "Moving to “archive”")
        ui.click(ui.dialog().cancel)
        ui.click(row.cancel)
        node.store.database._writer.session.cursor.execute("COMMIT")
    ui.reads(ui.window.jobs.shortfall, "Cancelled. Moved 0 messages")
    assert (orders.depth(), archive.depth()) == (5000, 0)


def test_dead_letters_are_grouped_shown_and_replayed(ui, node, orders, three):
    with node.transaction() as transaction:
        for message, reason in zip(
            orders.receive_many(3, transaction=transaction), "XYX", strict=True
        ):
            transaction.reject(message, reason)
    ui.go("orders;deadletter")
    groups = ui.content.messages.groups
    ui.shows(groups.table, 0, "X\norders", "Y\norders")
    assert cells(groups.table, 1) == ["2", "1"]
    ui.row(groups.table, 1)
    ui.lists("b")
    ui.row(groups.table, 0)
    ui.click(groups.replay)
    ui.confirm("2 messages")
    ui.shows(groups.table, 0, "Y\norders")
    assert [(each.label, each.delivery_count) for each in orders.browse()] == [("a", 0), ("c", 0)]


def test_read_only_shows_in_the_title_stops_all_changes_and_lasts(
    start, ui, orders, archive, three, node_path
):
    ui.inspect(0)
    dialog = ui.compose("sneaked in")
    ui.menu("File", "Read-Only")
    assert "(read-only)" in ui.window.windowTitle()
    ui.refused(dialog, "read-only")
    enabled = {id for id, (_, action) in ui.window.commands._actions.items() if action.isEnabled()}
    assert {"message.peek", "selection.copy", "message.save"} <= enabled
    assert not enabled & {"message.send", "message.receive", "queue.purge", "queue.delete", "undo"}
    assert not enabled & {"selection.delete", "selection.cut", "selection.paste", "queue.new"}
    assert not drop_on(ui, clipboard.pack(ui.workspace.selection()), "archive")
    ui.window.close()
    again = start(node_path)
    again.go("orders")
    assert "(read-only)" in again.window.windowTitle()
    assert ids(orders) == three
