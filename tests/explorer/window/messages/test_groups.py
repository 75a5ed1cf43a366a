import threading
from datetime import timedelta

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine import Message
from engine.operations.grouping.fields import Grouping
from engine.query.fields import parse_field
from explorer.features.messages.groups.summary import GROUPS_AT_A_TIME
from tests.explorer.window.driver import LEFT, PLAIN, RIGHT, cells
from tests.support.failed import AT, nservicebus, spring

CONTROL = Qt.KeyboardModifier.ControlModifier


def send(queue, **labels):
    """For each region, a message for each letter."""
    queue.send_many(
        Message({"size": ord(label) % 2}, label=label, properties={"region": region})
        for region, own in labels.items()
        for label in own
    )


def labels(queue):
    return "".join(each.label for each in queue.browse())


def lists(ui, expected):
    model = ui.list.model()
    messages = lambda: map(model.message, range(model.rowCount()))  # noqa: E731
    ui.sees(lambda: "".join(each.label if each else "?" for each in messages()), expected)


def label_section(ui):
    model, label = ui.list.model(), parse_field("@label")
    ui.until(lambda: label in model.fields)
    return model.fields.index(label)


def group_by(ui, *fields):
    panel = ui.content.messages.groups
    if panel.isHidden():
        ui.click(panel.switch)
        ui.until(panel.bar.first.offers.isVisible)
        panel.bar.first.offers.hide()
    for box, field in zip((panel.bar.first, panel.bar.second), fields, strict=False):
        ui.focus(box)
        ui.fill(box.lineEdit(), field)
        ui.press("Return", box)
    return panel


def counts(ui, *expected):
    table = ui.content.messages.groups.table
    ui.sees(lambda: list(zip(cells(table, 0), cells(table, 1), strict=True)), list(expected))


def test_a_click_narrows_the_list_and_both_follow_the_queue(ui, orders):
    send(orders, US="a", EU="bcd")
    orders.send("x", label="e")
    panel = group_by(ui, "region")
    counts(ui, ("EU", "3"), ("US", "1"), ("(missing)", "1"))
    assert cells(panel.table, 2) == ["60%", "20%", "20%"]
    assert panel.replay.isHidden()
    ui.row(panel.table, 0)
    lists(ui, "bcd")
    ui.row(panel.table, 2, CONTROL)
    lists(ui, "bcde")
    ui.tool("Receive")
    lists(ui, "cde")
    send(orders, US="fgh", EU="i")
    counts(ui, ("US", "4"), ("EU", "3"), ("(missing)", "1"))
    lists(ui, "cdei")
    assert panel.table.selected_rows() == [1, 2]
    ui.fill(ui.content.messages.bar.text, "@label IN ('a', 'd', 'i')")
    counts(ui, ("EU", "2"), ("US", "1"))
    lists(ui, "di")
    ui.click(panel.show_all)
    lists(ui, "adi")


def test_a_sorted_list_stays_sorted_within_a_group(ui, orders):
    send(orders, EU="dbf", US="a")
    lists(ui, "dbfa")
    ui.heading(ui.list, label_section(ui))
    panel = group_by(ui, "region")
    ui.row(panel.table, 0)
    lists(ui, "bdf")
    send(orders, EU="c", US="e")
    lists(ui, "bcdf")
    ui.press("Esc", panel.table)
    lists(ui, "abcdef")


def test_commands_act_on_the_group_or_the_message_that_was_last_clicked(ui, orders):
    send(orders, EU="abcd", US="ef", CH="g")
    panel = group_by(ui, "region")
    counts(ui, ("EU", "4"), ("US", "2"), ("CH", "1"))
    ui.row(panel.table, 0)
    lists(ui, "abcd")
    ui.inspect(0)
    ui.press("Del", ui.list)
    ui.confirm("1 message")
    counts(ui, ("EU", "3"), ("US", "2"), ("CH", "1"))
    assert not ui.window.commands["selection.delete"].isEnabled()
    ui.inspect(0)
    ui.click(panel.tools["selection.delete"])
    ui.confirm("3 messages")
    lists(ui, "efg")
    counts(ui, ("US", "2"), ("CH", "1"))
    ui.row(panel.table, 0)
    ui.context(panel.table, "Delete Messages")
    ui.confirm("2 messages")
    lists(ui, "g")
    ui.reads(ui.window.commands["undo"], "delete 2 messages")
    ui.press("Ctrl+Z")
    ui.confirm("delete 2 messages")
    counts(ui, ("US", "2"), ("CH", "1"))
    assert labels(orders) == "efg"


def test_the_second_level_opens_and_is_copied(ui, orders):
    send(orders, **{"=EU": "abc", "US": "e"})
    panel = group_by(ui, "region", "$.size")
    counts(ui, ("=EU\n(2)  1, …", "3"), ("US\n1", "1"))
    ui.row(panel.table, 0, double=True)
    counts(ui, ("=EU", "3"), ("1", "2"), ("0", "1"), ("US\n1", "1"))
    ui.row(panel.table, 1)
    lists(ui, "ac")
    ui.context(panel.table, "Copy All Groups")
    assert [line.split("\t")[:4] for line in QApplication.clipboard().text().splitlines()] == [
        ["region", "$.size", "Messages", "Share"],
        ["'=EU", "", "3", "75.0%"],
        ["'=EU", "1", "2", "50.0%"],
        ["'=EU", "0", "1", "25.0%"],
        ["US", "1", "1", "25.0%"],
    ]
    ui.press("Left", panel.table)
    ui.press("Left", panel.table)
    ui.sees(panel.table.model().rowCount, 2)
    lists(ui, "abc")


def test_a_field_in_the_inspector_or_a_column_can_be_grouped_by(ui, orders):
    send(orders, EU="ab")
    ui.inspect(0)
    ui.row(ui.inspector.properties, 0)
    ui.context(ui.inspector.properties, "Group by This")
    counts(ui, ("EU", "2"))
    header = ui.list.horizontalHeader()
    section = label_section(ui)
    spot = QPoint(header.sectionViewportPosition(section) + 9, 9)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, spot, header.mapToGlobal(spot))
    QApplication.sendEvent(header.viewport(), event)
    ui.pick(ui.until(QApplication.activePopupWidget), "Group by This")
    counts(ui, ("a", "1"), ("b", "1"))


def test_a_field_is_picked_from_those_that_the_messages_have(ui, orders):
    send(orders, EU="ab")
    lists(ui, "ab")
    ui.press("Ctrl+Shift+B")
    offers = ui.content.messages.groups.bar.first.offers
    ui.until(offers.isVisible)
    QTest.keyClicks(offers, "egi")
    assert offers.model().rowCount() == 1
    spot = offers.visualRect(offers.model().index(0, 0)).center()
    QTest.mouseClick(offers.viewport(), LEFT, PLAIN, spot)
    counts(ui, ("EU", "2"))


def test_a_mistaken_field_is_named_and_changes_nothing(ui, orders):
    send(orders, EU="a")
    panel = group_by(ui, "region")
    ui.until(lambda: panel.bar.first.findText("$.size") >= 0)
    group_by(ui, "@lable")
    ui.reads(panel.bar.problem, "@label")
    counts(ui, ("EU", "1"))


def test_an_error_queue_opens_grouped_until_the_user_says_otherwise(ui, node, orders):
    errors = node.create_queue("errors")
    errors.send_many(Message("x", properties=nservicebus(text=f"Order {n}")) for n in range(3))
    send(orders, EU="a")
    panel = group_by(ui, "region")
    ui.go("errors")
    counts(ui, ("System.TimeoutException\nOrder #", "3"))
    assert panel.replay.isVisible()
    ui.click(panel.switch)
    ui.go("orders")
    counts(ui, ("EU", "1"))
    ui.go("errors")
    ui.until(lambda: panel.census.summary.is_whole)
    assert panel.isHidden()
    ui.click(panel.switch)
    counts(ui, ("System.TimeoutException\nOrder #", "3"))


def test_a_drag_on_the_histogram_selects_by_the_time_of_failure(ui, node):
    node.create_queue("errors").send_many(
        Message("x", properties=nservicebus(at=AT + timedelta(minutes=n))) for n in range(100)
    )
    histogram, bar = ui.content.messages.groups.histogram, ui.content.messages.bar
    assert histogram.isHidden()
    ui.go("errors")
    ui.sees(lambda: histogram.counts, [1] * 100)
    assert histogram.captions[1] == "Failures per 1 min"
    ui.turn_to(histogram)
    start, end = (QPoint(round(14 + (histogram.width() - 28) * n / 100), 9) for n in (39.5, 10.5))
    QTest.mousePress(histogram, LEFT, PLAIN, start)
    QTest.mouseRelease(histogram, LEFT, PLAIN, end)
    counts(ui, ("System.TimeoutException\nOrder #", "30"))
    [group] = ui.content.messages.groups.table.all_groups()
    assert group.first == AT.timestamp() + 600
    assert bar.chips[0].text().startswith("Failed from")
    QTest.mouseClick(histogram, RIGHT)
    ui.sees(lambda: histogram.counts, [1] * 100)
    for keys in ("Right", "Shift+Right", "Return"):
        ui.press(keys, histogram)
    ui.sees(ui.list.model().rowCount, 2)


@pytest.fixture
def many(orders):
    orders.send_many(Message(properties={"n": n % 1100}, express=True) for n in range(4400))


def test_counting_can_be_stopped_and_resumed(many, ui, orders, monkeypatch):
    gate, real, first = threading.Event(), Grouping.values_and_times, orders.peek().key

    def held_up(grouping, queue, keys):
        if grouping.fields and keys[0] != first:
            gate.wait(20)
        return real(grouping, queue, keys)

    monkeypatch.setattr(Grouping, "values_and_times", held_up)
    monkeypatch.setattr("engine.operations.grouping.tally.map_ahead", map)
    monkeypatch.setattr("engine.operations.grouping.tally.keys_at_a_time", lambda _: 2000)
    panel = group_by(ui, "n")
    ui.reads(panel.count, "so far")
    ui.row(panel.table, 0)
    assert not panel.tools["selection.delete"].isEnabled()
    ui.click(panel.stop)
    gate.set()
    ui.reads(panel.note, "only the first 2,000 messages")
    ui.click(panel.stop)
    ui.reads(panel.show_all, "4 of 4,400")
    ui.sees(ui.list.model().rowCount, 4)
    assert panel.note.text() == ""


def test_more_groups_are_listed_as_the_user_scrolls(many, ui):
    panel = group_by(ui, "n")
    ui.reads(panel.count, "1,100 groups")
    assert panel.table.model().rowCount() == GROUPS_AT_A_TIME
    panel.table.scrollToBottom()
    ui.sees(panel.table.model().rowCount, 2 * GROUPS_AT_A_TIME)


def test_times_that_are_not_those_of_the_failures_are_headed_so(ui, orders):
    orders.send("a", properties=spring())
    table = ui.content.messages.groups.table
    ui.sees(lambda: [x.title for x in table.lines.columns[3:5]], ["First arrived", "Last arrived"])
