import gzip
import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine import Message
from engine.bodies import read
from explorer.features.inspector.views.tree import TreeView
from explorer.widgets.theme import THEME
from tests.engine.bodies.support import INDEX, sample
from tests.explorer.window.driver import LEFT, PLAIN, cells, pixels, rows

CONTROL = Qt.KeyboardModifier.ControlModifier


def show(ui, queue, body, **headers):
    queue.send(body, **headers)
    ui.inspect(queue.depth() - 1)
    ui.until(lambda: ui.inspector.body.stack.reading.body.sent and ui.workspace.decoding.idle)
    return ui.inspector.body


def copied(ui, text):
    ui.sees(QApplication.clipboard().text, text)


def test_each_sample_opens_in_its_view(ui, orders):
    first = {"png": "image", "csv-comma": "table", "ado-rowset": "table", "java-pojo": "tree"}
    first |= {"random-bytes": "hex", "soap": "text", "wcf-binary-xml": "text", "cbor": "tree"}
    for entry in filter(lambda entry: entry["must_show"], INDEX):
        body = show(ui, orders, sample(entry["kind"]), content_type=entry.get("content_type"))
        assert body.stack.view == first.get(entry["kind"], body.stack.view)
        assert bool(body.notes.text()) == entry["kind"].startswith("truncated")
    for row in range(orders.depth()):
        ui.inspect(row)
        ui.until(lambda: ui.workspace.decoding.idle)
        for view in body.stack.reading.views:
            assert not ui.view(view).grab().isNull()


def test_the_trail_highlighting_and_both_hex_views(ui, orders):
    body = show(ui, orders, sample("base64-gzip-json"))
    assert body.trail.text().startswith("base64 › gzip › JSON  ·  UTF-8")
    assert '\n  "statement": "ST-4057",\n' in ui.body()
    assert pixels(body.stack.text, THEME.colors.string) > 20
    ui.reads(lambda: ui.under("Body")[0], "ST-4057")
    ui.view("hex")
    assert "H4sI" in ui.body()
    ui.fill(body.part, "Unwrapped")
    assert '{"statem' in ui.body()


def test_a_selection_is_copied_exactly_whatever_stands_for_it(ui, orders):
    text = "a\u00a0b\r\n😀\u2028end"
    body = show(ui, orders, text)
    view = body.stack.text
    before = pixels(view, THEME.colors.danger)
    ui.click(body.invisible)
    assert pixels(view, THEME.colors.danger) > before
    QTest.mousePress(view.viewport(), LEFT, PLAIN, QPoint(1, 8))
    QTest.mouseMove(view.viewport(), QPoint(400, 100))
    QTest.mouseRelease(view.viewport(), LEFT, PLAIN, QPoint(400, 100))
    ui.press("Ctrl+C", view)
    copied(ui, text)


def test_the_tree_folds_finds_and_copies(ui, orders):
    body = show(ui, orders, json.dumps({"to": {"city": "Oslo"}, "n": [[k] for k in range(500)]}))
    tree = ui.view("tree")
    assert cells(tree, 0) == ["$", "to", "n"]
    ui.row(tree, 1)
    ui.press("Right", tree)
    assert rows(tree)[2] == ("city", "Oslo", "string")
    ui.press("Ctrl+F", tree)
    ui.fill(body.find_bar.words, "499")
    ui.sees(lambda: tree.currentIndex().siblingAtColumn(1).data(), "499")
    ui.context(tree, "Copy Path")
    copied(ui, "$.n[499][0]")
    ui.context(tree, "Copy Value")
    copied(ui, "499")
    ui.row(tree, 0, double=True)
    assert cells(tree, 0) == ["$"]


@pytest.mark.parametrize("count", [3, 30_000])
def test_the_table_sorts_by_a_click_on_a_heading(ui, orders, count):
    text = "sku,price\n" + "".join(f"S{n},{(n + 9) * 3}.10\n" for n in range(count))
    table = show(ui, orders, text, content_type="text/csv").stack.table
    ui.sees(table.model().rowCount, count)
    for first in ("27.10", f"{(count + 8) * 3}.10"):
        ui.heading(table, 2)
        ui.until(lambda: ui.workspace.decoding.idle)
        assert table.model().index(0, 2).data() == first


def test_an_image_is_drawn(ui, orders):
    image = show(ui, orders, sample("png")).stack.image
    ui.sees(lambda: image.image.size().toTuple(), (137, 59))
    assert image.accessibleDescription() == "PNG  137 × 59 pixels"


def test_a_huge_line_is_shown_found_in_and_left_unparsed(ui, orders):
    body = show(ui, orders, b"[" + b'{"id":1,"name":"x"},' * 500_000 + b'"END"]')
    ui.reads(ui.body, '  {\n    "id": 1,\n')
    ui.click(body.search)
    ui.fill(body.find_bar.words, "end")
    ui.reads(ui.body, '"END"\n]')
    ui.fill(body.find_bar.words, "absent")
    ui.reads(body.find_bar.outcome, "Not found")
    assert body.stack.reading.contents is None
    ui.view("hex")
    ui.fill(body.offset, "#10000002")
    ui.press("Return", body.offset)
    assert "45 4e 44" in ui.body()
    ui.press("Ctrl+C", body.stack.hex)
    copied(ui, "45")


def test_damage_is_told_and_markup_stays_text(ui, orders):
    assert "cut short" in show(ui, orders, sample("truncated-gzip")).notes.text()
    assert "EX-8826" in ui.body()
    body = show(ui, orders, "<b>bold</b>", content_type="application/json")
    assert "the body is XML" in body.notes.text()
    assert "<b>bold</b>" in ui.body()


def test_an_override_is_remembered_for_its_queue_alone(start, ui, node, orders, node_path):
    ebcdic = "[ok]".encode("cp500")
    body = show(ui, orders, ebcdic)
    ui.submenu(body.read_as, "Encoding", "EBCDIC", "CP500")
    ui.sees(ui.body, "[ok]")
    show(ui, orders, ebcdic)
    assert ui.body() != "[ok]"
    ui.submenu(body.read_as, "Encoding", "EBCDIC", "CP500")
    ui.submenu(body.read_as, "Remember for This Queue")
    ui.lists_under("Body", "[ok]", "[ok]")
    ui.window.close()
    again = start(node_path)
    again.go("orders")
    again.inspect(0)
    again.sees(again.body, "[ok]")
    other = node.create_queue("other")
    again.go("other")
    show(again, other, ebcdic)
    assert again.body() != "[ok]"


def test_two_messages_are_compared_with_their_types(ui, orders):
    orders.send('{"a":1,"b":2}', properties={"qty": 1, "same": True})
    orders.send(gzip.compress(b'{"a":1,"b":3}'), properties={"qty": "1", "same": True})
    ui.inspect(0)
    ui.row(ui.list, 1, CONTROL)
    comparison = ui.inspector.comparison
    ui.reads(comparison.verdict, "The bodies differ")
    assert [rows(comparison.body)[row] for row in comparison.body.changed] == [
        ('  "b": 2', '  "b": 3')
    ]
    assert rows(comparison.properties)[:2] == [
        ("qty: 1  (integer)", "qty: 1  (string)"),
        ("same: true  (boolean)", "same: true  (boolean)"),
    ]
    assert pixels(comparison.body, THEME.colors.added) > 20
    ui.inspect(0)
    ui.until(comparison.isHidden)


def test_a_body_field_filters_the_list_and_becomes_a_column(ui, orders):
    def order(label, city):
        text = json.dumps({"to": {"city": city}, "padding": "x" * 5000})
        return Message(gzip.compress(text.encode(), 0), label=label)

    orders.send_many([order("a", "Oslo"), order("b", "Bergen"), Message("x", label="c")])
    ui.inspect(1)
    ui.until(ui.body)
    tree = ui.view("tree")
    ui.row(tree, 2)
    ui.context(tree, "Show as a Column")
    ui.lists_under("$.to.city", "Oslo", "Bergen", "")
    assert ui.list.selected_rows() == [1]
    ui.context(tree, "Filter by This Value")
    ui.lists("b")
    orders.send_many([order("d", "Oslo"), order("e", "Bergen")])
    ui.lists("b", "e")
    ui.tool("Receive")
    ui.lists("e")
    ui.click(ui.content.messages.bar.chips[0])
    ui.lists("a", "c", "d", "e")


def test_any_property_filters_the_list_as_its_selector_does(ui, orders):
    for label, value in (("int", 1), ("text", "1"), ("float", 1.0), ("other", 2)):
        orders.send(label=label, properties={"x-it's & odd": value})
    ui.inspect(0)
    ui.row(ui.inspector.properties, 0)
    ui.context(ui.inspector.properties, "Show as a Column")
    ui.lists_under("[x-it's & odd]", "1", "1", "1.0", "2")
    ui.context(ui.inspector.properties, "Filter by This Value")
    ui.lists("int", "text", "float")  # in brackets, text compares as the number that it spells


def test_the_left_key_goes_from_a_field_to_its_open_parent(qtbot):
    qtbot.addWidget(view := TreeView())
    view.display(read(b'{"order": {"qty": 1}}').tree)
    leaf = int(view.rows.keys[-1])
    view.select(leaf)
    qtbot.keyClick(view, Qt.Key.Key_Left)
    assert view.current_field() == view.tree.parents[leaf]
