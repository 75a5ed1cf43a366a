import gzip
import threading
import time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine import Message, connect
from engine.local.search.whole_queue import QueueSearch
from explorer.text.times import ZONE
from explorer.widgets.theme import THEME
from tests.explorer.window.driver import cells, pixels


@pytest.fixture
def bar(ui):
    return ui.content.messages.bar


@pytest.fixture(autouse=True)
def _local_time_afterwards(monkeypatch):
    monkeypatch.setattr(ZONE, "utc", False)


@pytest.fixture
def gate(monkeypatch):
    """Holds each search after its first page, until it is set."""
    gate, keys = threading.Event(), QueueSearch.keys

    def held(sieve):
        for page in keys(sieve):
            yield page
            gate.wait(20)

    monkeypatch.setattr(QueueSearch, "keys", held)
    yield gate
    gate.set()


def choose(ui, button, *texts):
    ui.click(button)
    for text in texts:
        menu = ui.until(QApplication.activePopupWidget)
        ui.pick(menu, text)
        ui.until(lambda menu=menu: QApplication.activePopupWidget() is not menu)


def offered(popup):
    model = popup.model()
    return [model.index(row, 0).data() for row in range(model.rowCount())] * popup.isVisible()


def key(name):
    QTest.keyClick(QApplication.activePopupWidget(), name)


def test_words_filter_the_list_and_its_arrivals(ui, bar, orders):
    orders.send("a red apple", label="one")
    orders.send("a green pear", label="two")
    ui.lists("one", "two")
    ui.fill(bar.text, "APPLE red")
    ui.lists("one")
    ui.sees(lambda: (bar.mode.text(), bar.status.count.text()), ("Words", "1 found"))
    orders.send("a pear", label="three")
    orders.send(gzip.compress(b" " * 10**6 + b"apple"), label="red", priority=9)
    ui.lists("red", "one")
    orders.receive()
    ui.lists("one")


def test_a_faulty_selector_gets_its_error_until_it_is_taken_for_words(ui, bar, orders):
    orders.send('state = "late"', label="one")
    orders.send(label="two")
    ui.fill(bar.text, 'state = "late"')
    ui.reads(bar.problem, "single quotes")
    assert bar.mode.text() == "Selector"
    ui.lists("one", "two")
    choose(ui, bar.mode, "Plain Words")
    ui.lists("one")
    assert (bar.mode.text(), bar.problem.text()) == ("Words", "")
    ui.fill(bar.text, "qty > 1")
    assert bar.mode.text() == "Selector"


def test_names_keywords_and_values_are_completed(ui, bar, orders):
    for label, region in zip("abc", ("EU", "it's", "it's"), strict=True):
        orders.send(label=label, properties={"region": region, "no name": 1})
    ui.lists("a", "b", "c")
    ui.press("Ctrl+F")
    ui.until(lambda: bar.text.vocabulary.offer("re", False).choices)
    QTest.keyClicks(bar.text, "RE")
    assert offered(bar.text.offers) == ["region"]
    key(Qt.Key.Key_Tab)
    QTest.keyClicks(bar.text, " = ")
    assert offered(bar.text.offers) == ["'it''s'", "'EU'"]
    key(Qt.Key.Key_Down)
    key(Qt.Key.Key_Return)
    assert bar.text.text() == "region = 'it''s'"
    ui.lists("b", "c")
    QTest.keyClicks(bar.text, " o")
    assert offered(bar.text.offers) == ["OR"]
    key(Qt.Key.Key_Tab)
    QTest.keyClicks(bar.text, " jmsp")
    assert offered(bar.text.offers) == ["JMSPriority"]
    key(Qt.Key.Key_Return)
    assert bar.text.text() == "region = 'it''s' OR jmsp"
    assert offered(bar.text.offers) == []


def test_time_ranges_and_pasted_times(ui, bar, node_path, clock):
    with connect(node_path, clock=clock) as past:
        for label, seconds in zip("abcd", (-7200, 7190, 0.001, 0.001), strict=True):
            clock.advance(seconds)
            past.open("orders").send(label=label)
    ui.lists(*"abcd")
    shown = ui.under("Arrived")
    choose(ui, bar.times, "Last Hour")
    ui.lists(*"bcd")
    ui.click(bar.chips[0])
    ui.fill(bar.text, shown[2])
    ui.lists("c")
    assert bar.mode.text() == "Time"
    ui.fill(bar.text, "")
    choose(ui, bar.times, "Between")
    dialog = ui.dialog()
    ui.fill(dialog.since, "soon")
    ui.refused(dialog, "“soon” is not a time")
    ui.fill(dialog.since, shown[2])
    ui.fill(dialog.until, shown[1])
    ui.refused(dialog, "ends before it begins")
    ui.fill(dialog.since, shown[1])
    ui.fill(dialog.until, shown[2])
    ui.submit(dialog)
    ui.lists("b", "c")
    assert bar.chips[0].text().endswith(shown[2])


def test_utc_is_shown_everywhere_and_remembered(ui, orders, start):
    orders.send(label="one")
    ui.inspect(0)
    expected = time.strftime("%H:%M:%S", time.gmtime(orders.peek().arrived_at))
    ui.menu("View", "Times in UTC")
    ui.reads(lambda: ui.under("Arrived")[0], " UTC")
    assert ui.under("Arrived")[0].startswith(expected)
    assert ui.properties()["Arrived"][1].endswith(" UTC")
    ZONE.utc = False
    assert start().window.commands["times.utc"].isChecked()


def test_a_saved_filter_is_kept_used_and_forgotten(ui, bar, orders, start, node_path):
    orders.send("late", label="one")
    orders.send("early", label="two")
    ui.fill(bar.text, "late")
    choose(ui, bar.times, "Last Hour")
    choose(ui, bar.saved, "Save This Filter")
    dialog = ui.dialog()
    ui.fill(dialog.name, "<b>late</b>")
    ui.submit(dialog)
    again = start(node_path)
    again.go("orders")
    bar = again.content.messages.bar
    choose(again, bar.saved, "<b>late</b>")
    again.lists("one")
    assert (bar.text.text(), bar.chips[0].text()) == ("late", "Arrived in the last hour")
    choose(again, bar.saved, "Forget", "<b>late</b>")
    assert again.workspace.preferences.saved_filters() == {}


def test_a_stopped_search_keeps_what_it_found_and_says_so(ui, bar, orders, gate):
    orders.send_many(["needle", "hay"] * 2500)
    ui.sees(ui.list.model().rowCount, 5000)
    ui.fill(bar.text, "needle")
    ui.reads(bar.status.count, "250 so far")
    ui.press("Escape", bar.text)
    ui.reads(bar.status.note, "incomplete")
    assert ui.list.model().rowCount() == 250
    gate.set()
    ui.push(bar, "Search Again")
    ui.reads(bar.status.count, "2,500 found")
    assert bar.status.note.isHidden()


def test_a_whole_node_is_searched_and_a_result_leads_to_its_queue(ui, bar, node, orders):
    audit = node.create_queue("audit", journal=True)
    audit.send("needle", label="journaled")
    audit.receive()
    orders.send_many([Message("needle", label="dead"), Message("hay", label="other")])
    orders.send("needle", label="live")
    with node.transaction() as transaction:
        transaction.reject(orders.receive(transaction=transaction), "bad")
    ui.lists("other", "live")
    ui.press("Ctrl+Shift+G")
    dialog = ui.dialog()
    assert not dialog.isModal()
    ui.fill(dialog.bar.text, "needle")
    ui.shows(dialog.table, 2, "journaled", "live", "dead")
    assert cells(dialog.table, 0) == ["audit;journal", "orders", "orders;deadletter"]
    ui.sees(dialog.summary.text, "3 messages in 3 queues")
    ui.row(dialog.table, 2)
    ui.press("Return", dialog.table)
    ui.sees(ui.inspector.title.text, "dead")
    assert ui.workspace.info.address == "orders;deadletter"
    ui.row(dialog.table, 1)
    ui.push(dialog, "Show in Queue")
    ui.lists("live")
    assert (ui.workspace.info.address, bar.text.text()) == ("orders", "needle")


def test_the_search_of_a_node_can_be_stopped(ui, orders, gate):
    orders.send_many(["needle"] * 5000)
    ui.counts("orders", 5000)
    ui.menu("Edit", "Search Whole Node")
    dialog = ui.dialog()
    ui.fill(dialog.bar.text, "needle")
    ui.sees(dialog.model.rowCount, 500)
    ui.push(dialog, "Stop")
    ui.reads(dialog.bar.status.note, "incomplete")
    assert dialog.model.rowCount() == 500


def test_a_queue_keeps_its_filter_and_shows_that_it_is_on(ui, bar, node, orders):
    for queue in (orders, node.create_queue("other")):
        queue.send_many([Message("apple", label="one"), Message("pear", label="two")])
    ui.fill(bar.text, "pear")
    ui.lists("two")
    ui.go("other")
    ui.lists("one", "two")
    assert (bar.text.text(), bar.clear_button.isVisible()) == ("", False)
    ui.go("orders")
    ui.lists("two")
    assert (bar.text.text(), bar.status.count.text()) == ("pear", "1 found")
    assert pixels(bar.text, THEME.colors.second_series) > bar.text.width()
    ui.tool("Peek")
    ui.sees(lambda: ui.workspace.shown and ui.workspace.shown.message.label, "two")
    ui.click(bar.clear_button)
    ui.lists("one", "two")
    assert not pixels(bar.text, THEME.colors.second_series)
