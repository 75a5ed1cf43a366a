from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from engine import Message
from explorer.state.updates import Update

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def send(queue, labels):
    queue.send_many(Message(label=str(label)) for label in labels)


def sort(ui):
    ui.heading(ui.list, ui.section("Label"))
    ui.until(lambda: not ui.list.model().loading)


def selected(ui, queue):
    selection = ui.workspace.selection()
    labels = sorted(int(each.label) for each in queue.fetch(selection.keys)) if selection else []
    assert ui.workspace.selected_count == len(labels)
    return labels


def top_key(ui):
    return ui.list.model().keys[ui.list.rowAt(0)]


def test_three_clicks_on_a_heading_go_up_down_and_back(ui, orders):
    send(orders, ["b", "", "C", "a"])
    ui.lists("b", "", "C", "a")
    ui.inspect(0)
    for labels in (("a", "b", "C", ""), ("C", "b", "a", ""), ("b", "", "C", "a")):
        sort(ui)
        ui.lists(*labels)
        assert ui.list.selected_rows() == [labels.index("b")]
    assert ui.list.horizontalHeader().order[0] is None


def test_the_keyboard_sorts_and_a_column_that_goes_takes_its_order_along(ui, orders):
    orders.send(label="b")
    orders.send(label="a", express=True)
    ui.lists("b", "a")
    ui.press("Ctrl+Shift+O")
    ui.pick(ui.until(QApplication.activePopupWidget), "Notes")
    ui.lists("a", "b")
    assert ui.list.horizontalHeader().order == (ui.section("Notes"), False)
    ui.menu("View", "Choose Columns")
    ui.pick(ui.until(QApplication.activePopupWidget), "Notes")
    ui.lists("b", "a")


def test_a_sorted_list_keeps_its_order_under_a_filter_and_traffic(ui, orders):
    send(orders, ["x c", "y b", "x a"])
    ui.lists("x c", "y b", "x a")
    sort(ui)
    ui.fill(ui.content.messages.bar.text, "x")
    ui.lists("x a", "x c")
    send(orders, ["x b", "y a"])
    orders.receive()
    ui.lists("x a", "x b")


def test_arrivals_and_a_reload_move_neither_selection_nor_view(ui, orders):
    send(orders, range(2000, 0, -2))
    ui.sees(ui.list.model().rowCount, 1000)
    sort(ui)
    ui.inspect(499)
    top = top_key(ui)
    send(orders, range(1, 100, 2))
    ui.sees(ui.list.selected_rows, [549])
    assert (selected(ui, orders), top_key(ui)) == ([1000], top)
    ui.list.model().take(Update(complete=True))
    ui.until(lambda: not ui.list.model().loading)
    assert (selected(ui, orders), top_key(ui)) == ([1000], top)


def test_a_scattered_selection_stays_whole_and_can_be_changed(ui, orders):
    evens = list(range(0, 4000, 2))
    send(orders, [*evens, *range(1, 4000, 2)])
    ui.sees(ui.list.model().rowCount, 4000)
    ui.row(ui.list, 0)
    ui.row(ui.list, 1999, SHIFT)
    sort(ui)
    assert selected(ui, orders) == evens
    send(orders, range(-50, 0))
    orders.receive()
    ui.sees(ui.list.model().rowCount, 4049)
    assert selected(ui, orders) == evens[1:]
    ui.row(ui.list, 1049, CONTROL)
    ui.row(ui.list, 2050, CONTROL)
    assert selected(ui, orders) == sorted({*evens, 2001} - {0, 1000})
    ui.row(ui.list, 3049)
    assert selected(ui, orders) == [3000]
