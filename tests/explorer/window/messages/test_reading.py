from PySide6.QtWidgets import QApplication

from engine import Message, connect
from tests.explorer.window.driver import PATIENCE_MILLISECONDS, cells


def fill(queue, *labels):
    queue.send_many(Message(f"body of {label}", label=label) for label in labels)


def test_peek_shows_the_head_and_receive_takes_it(ui, orders):
    fill(orders, "a", "b")
    ui.lists("a", "b")
    ui.press("Ctrl+K")
    ui.sees(ui.body, "body of a")
    assert ui.list.selected_rows() == [0]
    assert [each.delivery_count for each in orders.browse()] == [0, 0]
    ui.press("Ctrl+R")
    ui.lists("b")
    ui.reads(ui.inspector.note, "You received")
    assert (ui.body(), ui.list.selected_rows()) == ("body of a", [])
    for keys, verb, note in (("Ctrl+Z", "Undo", "Undo has put"), ("Ctrl+Shift+Z", "Redo", "You")):
        ui.until(ui.window.commands[verb.lower()].isEnabled)
        ui.press(keys)
        ui.confirm(verb)
        ui.reads(ui.inspector.note, note)


def test_a_backup_is_marked_until_it_is_changed(ui, node, tmp_path):
    node.back_up(tmp_path / "old.mqbackup")
    assert ui.badges(None) == []
    ui.open_node(tmp_path / "old.mqbackup")
    ui.sees(lambda: ui.badges(None), ["backup"])
    ui.create("new")
    ui.sees(lambda: ui.badges(None), [])


def test_an_empty_queue_says_that_there_is_nothing_to_take(ui):
    ui.tool("Peek")
    ui.says("no message to peek")
    ui.tool("Receive")
    ui.says("no message to receive")


def test_receiving_one_message_spares_its_equal_neighbours(ui, orders):
    ids = orders.send_many(["same"] * 5)
    ui.inspect(2)
    ui.context(ui.list, "Receive This Message")
    ui.counts("orders", 4)
    assert [each.id for each in orders.browse()] == ids[:2] + ids[3:]


def test_a_click_on_the_selected_row_brings_its_message_back(ui, orders):
    fill(orders, "a", "b")
    ui.inspect(1)
    ui.tool("Receive")
    ui.lists("b")
    ui.sees(ui.body, "body of a")
    ui.row(ui.list, 0)
    ui.sees(ui.body, "body of b")


def test_view_copy_and_save_reach_the_end_of_a_long_body(ui, orders, tmp_path):
    text = "0123456\u00a0\r\n" * 100_000 + "END"
    orders.send(text)
    ui.inspect(0)
    ui.until(ui.body)
    ui.press("End", ui.inspector.body.stack.text)
    ui.reads(ui.body, "END")
    ui.click(ui.inspector.body.copy)
    ui.says("Copied")
    assert QApplication.clipboard().text() == text
    ui.menu("Message", "Save Body")
    ui.choose_file(tmp_path / "body.txt")
    ui.says("Saved")
    assert (tmp_path / "body.txt").read_bytes() == text.encode()


def test_the_place_is_kept_while_messages_come_and_go(ui, orders):
    orders.send_many(Message("line\n" * 300, label=str(number)) for number in range(1000))
    ui.counts("orders", 1000)
    ui.inspect(500)
    ui.until(ui.body)
    bar = ui.inspector.body.stack.text.verticalScrollBar()
    ui.press("PgDown", ui.inspector.body.stack.text)
    place = bar.value(), ui.list.rowViewportPosition(500)
    assert place[0]
    orders.receive_many(20)
    orders.send_many(Message("new", priority=number % 10) for number in range(50))
    ui.sees(ui.list.model().rowCount, 1030)
    assert ui.list.selected_rows() == [505]
    assert (bar.value(), ui.list.rowViewportPosition(505)) == place
    assert ui.inspector.title.text() == "500"


def test_a_message_that_someone_else_takes_stays_readable_but_not_selected(ui, orders):
    fill(orders, "a", "b")
    ui.inspect(0)
    orders.receive()
    ui.reads(ui.inspector.note, "no longer")
    assert (ui.body(), ui.list.selected_rows()) == ("body of a", [])
    assert not ui.window.commands["message.receive_shown"].isEnabled()


def test_select_all_on_a_large_queue_reads_only_what_is_in_view(ui, orders):
    ui.go(None)
    orders.send_many(["x"] * 50_000 + [Message(label="last")])
    ui.counts("orders", 50_001)
    ui.go("orders")
    ui.inspect(0)
    ui.press("Ctrl+A", ui.list)
    orders.send("ahead", priority=9)
    ui.sees(ui.list.selected_ranges, [range(1, 50_002)])
    ui.press("End", ui.list)
    ui.sees(ui.inspector.title.text, "last")
    assert len(ui.list.model()._rows._rows) < 1000


def test_the_selector_bar_filters_live_and_points_at_an_error(ui, orders):
    bar = ui.content.messages.bar
    for qty in (1, 5):
        orders.send(label=f"qty {qty}", properties={"qty": qty})
    ui.press("Ctrl+F")
    ui.fill(QApplication.focusWidget(), "qty > 2")
    ui.lists("qty 5")
    for qty in (2, 9):
        orders.send(label=f"qty {qty}", properties={"qty": qty})
    ui.lists("qty 5", "qty 9")
    ui.fill(bar.text, "'🦉' = a AND ) b")
    ui.press("Return", bar.text)
    assert "character 13" in bar.problem.text()
    assert bar.text.selectedText() == ")"
    ui.lists("qty 5", "qty 9")


def test_the_feed_pauses_filters_and_takes_nothing(ui, orders):
    fill(orders, "apple")
    ui.shows(ui.feed.table, 2, "apple")
    ui.click(ui.feed.pause)
    fill(orders, "pear", "plum")
    ui.reads(ui.feed.status, "2 more arrived")
    assert cells(ui.feed.table, 2) == ["apple"]
    ui.click(ui.feed.pause)
    ui.shows(ui.feed.table, 2, "plum", "pear", "apple")
    ui.fill(ui.feed.filter, "PEAR")
    ui.shows(ui.feed.table, 2, "pear")
    assert len(orders.receive_many(9)) == 3


def test_the_feed_shows_a_message_that_was_consumed_at_once(ui, orders):
    fill(orders, "brief")
    orders.receive()
    ui.row(ui.feed.table, 0)
    ui.reads(ui.inspector.note, "no longer")
    ui.sees(ui.body, "body of brief")


def test_a_late_report_of_its_arrival_does_not_undo_a_receive(ui, orders):
    updates = []
    ui.workspace.open_node.updated.connect(updates.append)
    fill(orders, "a")
    ui.lists("a")
    arrival = next(update for update in updates if update.arrived)
    ui.tool("Receive")
    ui.reads(ui.inspector.note, "You received")
    ui.workspace.updated.emit(ui.workspace.open_node, arrival)
    assert "You received" in ui.inspector.note.text()


def test_peeking_again_keeps_the_body_that_was_read_for_saving(ui, orders):
    orders.send("x" * 10_000)
    ui.inspect(0)
    ui.until(ui.body)
    with ui.qtbot.waitSignal(ui.workspace.revealing, timeout=PATIENCE_MILLISECONDS):
        ui.tool("Peek")
    assert ui.workspace.shown.message.body == b"x" * 10_000


def test_peek_and_receive_never_reach_past_the_selector(ui, orders):
    for qty in (1, 5):
        orders.send(label=f"qty {qty}", properties={"qty": qty})
    ui.fill(ui.content.messages.bar.text, "qty > 2")
    ui.lists("qty 5")
    ui.tool("Peek")
    ui.reads(ui.inspector.title, "qty 5")
    ui.tool("Receive")
    ui.lists()
    ui.tool("Receive")
    ui.says("matches the filter")
    assert [each.label for each in orders.browse()] == ["qty 1"]
    ui.tool("Purge")
    assert "ignores the filter" in ui.dialog().detail.text()


def test_the_list_numbers_messages_on_after_the_node_was_closed(start, node, orders, node_path):
    first = orders.send("first")
    node.close()
    with connect(node_path) as again:
        second = again.open("orders").send("second")
    ui = start(node_path)
    ui.go("orders")
    assert len(second) > len(first)
    ui.sees(lambda: cells(ui.list, 0), ["1", "2"])
