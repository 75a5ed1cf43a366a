import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine import Message
from tests.explorer.window.messages.test_finding import key, offered


@pytest.fixture
def bar(ui, orders):
    def order(label, total, sku):
        body = json.dumps({"total": total, "lines": [{"sku": sku}]})
        return Message(body, label=label, properties={"NServiceBus.FailedQ": "in", "a name": sku})

    orders.send_many([order("a", 5, "LAMP"), order("b", 600, "DESK")])
    ui.lists("a", "b")
    return ui.content.messages.bar


def test_every_kind_of_field_is_completed_with_its_values(ui, bar):
    ui.press("Ctrl+F")
    ui.until(lambda: bar.text.vocabulary.offer("sk", False).choices)
    for typed, expected in (
        ("fail", ["NServiceBus.FailedQ"]),
        ("NServiceBus.FailedQ = ", ["'in'"]),
        ("[a n", ["[a name]"]),
        ("[a name] IN ('LAMP', 'd", ["'DESK'"]),
        ("$.", ["$.total", "$.lines[*].sku"]),
        ("$.lines[0].sku = 'L", ["'LAMP'"]),
        ("@label = ", ["'a'", "'b'"]),
        ("sku", ["$.lines[*].sku"]),
    ):
        bar.text.clear()
        QTest.keyClicks(bar.text, typed)
        assert offered(bar.text.offers) == expected
    key(Qt.Key.Key_Tab)
    QTest.keyClicks(bar.text, " = 'D")
    key(Qt.Key.Key_Tab)
    ui.lists("b")


def test_a_field_that_no_message_has_is_named_and_can_be_corrected(ui, bar, orders):
    ui.fill(bar.text, "total > 500")
    ui.reads(ui.list.empty, "No message has the field “total”. Did you mean “$.total”?")
    ui.push(ui.list.empty, "Use the Suggestion")
    ui.lists("b")
    assert bar.text.text() == "$.total > 500"
    orders.send_many([Message('{"total": 1}', label="c"), Message('{"total": 501}', label="d")])
    ui.lists("b", "d")
    ui.fill(bar.text, "$.total > 900")
    ui.reads(ui.list.empty, "Change or clear the filter.")


def test_a_column_is_added_by_typing_its_field(ui, bar):
    ui.menu("View", "Add Column")
    dialog = ui.dialog()
    ui.fill(dialog.field, "$.a b")
    ui.refused(dialog, "Write a path like")
    dialog.field.clear()
    dialog.field.setFocus()
    QTest.keyClicks(dialog.field, "SKU")
    ui.sees(lambda: offered(dialog.choices), ["$.lines[*].sku"])
    QTest.keyClick(dialog.field, Qt.Key.Key_Down)
    ui.submit(dialog)
    titles = [each.title for each in ui.list.rows.columns]
    ui.shows(ui.list, titles.index("$.lines[*].sku"), "LAMP", "DESK")


def test_a_search_of_the_whole_node_names_a_field_that_no_queue_has(ui, bar, node):
    node.create_queue("archive").send("no fields", properties={"year": 2020})
    ui.counts("archive", 1)
    ui.menu("Edit", "Search Whole Node")
    dialog = ui.dialog()
    ui.fill(dialog.bar.text, "year = 1 AND total > 500")
    hint = "No message matches No message has the field “total”. Did you mean “$.total”?"
    ui.sees(dialog.table.empty.text, hint)
