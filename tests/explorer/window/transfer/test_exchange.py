import json
from decimal import Decimal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QComboBox

from engine import connect
from engine.query.fields import parse_fields
from tests.explorer.window.driver import cells, rows


def import_file(ui, path):
    ui.press("Ctrl+Shift+I")
    ui.choose_file(path)
    return ui.dialog()


def test_a_queue_is_exported_and_imported_into_another(ui, node, orders, tmp_path):
    ids = [orders.send(label, label=label) for label in ("a", "<b>b</b>")]
    archive = node.create_queue("archive")
    ui.menu("File", "Export Messages")
    ui.choose_file(tmp_path / "out")
    ui.says("Exported 2 messages to out.jsonl.")
    ui.go("archive")
    dialog = import_file(ui, tmp_path / "out.jsonl")
    ui.shows(dialog.table, 0, "a", "<b>b</b>")
    assert not dialog.columns.isVisible()
    ui.submit(dialog)
    ui.says("Imported 2 messages to “archive”.")
    assert [message.id for message in archive.browse()] == ids


def test_the_selection_is_saved_as_a_folder_which_can_be_imported(ui, orders, tmp_path):
    for label in "abc":
        orders.send(label.upper(), label=label)
    ui.lists("a", "b", "c")
    ui.row(ui.list, 0)
    ui.row(ui.list, 2, Qt.KeyboardModifier.ControlModifier)
    ui.context(ui.list, "Save Selected")
    ui.fill(ui.dialog().findChild(QComboBox, "fileTypeCombo"), "A folder")
    ui.choose_file(tmp_path / "out")
    ui.says("Exported 2 messages to out.")
    assert {each.name: each.read_text() for each in tmp_path.glob("out/*.txt")} == {
        "1-a.txt": "A",
        "2-c.txt": "C",
    }
    ui.menu("File", "Import Folder")
    ui.choose_file(tmp_path / "out")
    ui.submit(ui.dialog())
    ui.lists("a", "b", "c", "a", "c")


def test_a_file_is_replaced_only_when_that_is_confirmed(ui, tmp_path):
    (path := tmp_path / "out.csv").write_text("mine")
    ui.menu("File", "Export Messages")
    ui.choose_file(path)
    ui.press("Return", ui.dialog().focusWidget())
    ui.until(lambda: not ui.dialogs())
    assert path.read_text() == "mine"
    ui.menu("File", "Export Messages")
    ui.choose_file(path)
    ui.confirm("Replace out.csv?")
    ui.says("of 0 messages")
    assert "body" in path.read_text("utf-8")


def test_a_table_has_the_visible_columns_and_whole_messages_are_a_choice(ui, orders, tmp_path):
    orders.send({"total": 2.5}, label="=1+1\tx", properties={"hidden": 1})
    columns = tuple(parse_fields("@label, $.total"))
    ui.workspace.preferences.change(ui.workspace.info, columns=columns)
    ui.inspect(0)
    ui.press("Ctrl+Shift+C")
    ui.says("Copied 1 message as a table")
    assert QApplication.clipboard().text().splitlines()[1:] == ['"\'=1+1\tx"\t2.5']
    ui.menu("File", "Save Selected")
    ui.choose_file(tmp_path / "table.csv")
    ui.says("Exported the visible columns of 1 message")
    assert (tmp_path / "table.csv").read_text("utf-8").splitlines()[1:] == ['"\'=1+1\tx","2.5"']
    ui.menu("File", "Export Messages")
    ui.fill(ui.dialog().findChild(QComboBox, "fileTypeCombo"), "CSV of whole")
    ui.choose_file(tmp_path / "whole.csv")
    ui.says("Exported 1 message")
    assert "hidden" in (tmp_path / "whole.csv").read_text("utf-8")


def test_columns_are_mapped_with_a_preview(ui, orders, tmp_path):
    (path := tmp_path / "in.csv").write_bytes("Title;Note;Price\nfirst;é;1.10\n".encode("cp850"))
    dialog = import_file(ui, path)
    columns = dialog.columns
    ui.reads(dialog.problem, "in.csv, line")
    assert not dialog.ok.isEnabled()
    ui.fill(dialog.encoding, "CP850")
    ui.shows(columns.table, 1, "first", "é", "1.10")
    ui.row(columns.table, 1)
    ui.fill(columns.role, "Body")
    ui.row(columns.table, 2)
    ui.fill(columns.kind, "integer")
    ui.reads(dialog.problem, "line 2: “1.10” in the column “Price” is not a valid integer")
    ui.fill(columns.kind, "decimal")
    ui.fill(columns.name, "cost")
    ui.sees(lambda: rows(dialog.table), [("first", "4", "é", "2 B", 'cost = {"decimal":"1.10"}')])
    assert cells(columns.table, 2) == ["Label", "Body", "Property cost (decimal)"]
    ui.submit(dialog)
    ui.lists("first")
    assert (orders.peek().text, orders.peek().properties) == ("é", {"cost": Decimal("1.10")})


def test_an_encoding_is_asked_for_with_the_line_that_needs_it(ui, orders, tmp_path):
    text = "Towns\nlabel,body\n" + "a,plain\n" * 9000 + "z,Łódź\n"
    (path := tmp_path / "in.csv").write_bytes(text.encode("cp1250"))
    dialog = import_file(ui, path)
    ui.reads(dialog.problem, r"line 9,003: “z,\xa3\xf3d\x9f” is not UTF-8 text. Choose")
    assert not dialog.ok.isEnabled()
    ui.fill(dialog.encoding, "Windows-1250")
    ui.reads(dialog.notes, "Line 9,003 reads “z,Łódź”.\nLeft out line 1 (above the headings).")
    ui.submit(dialog)
    ui.reads(
        ui.window.jobs.shortfall,
        "Imported 9,001 messages to “orders”. Left out line 1 (above the headings).",
    )
    assert [*orders.browse()][-1].text == "Łódź"


def test_the_encoding_of_definitions_is_asked_for(ui, tmp_path):
    (tmp_path / "d.json").write_bytes('{"queues": {"Łódź": {}}}'.encode("cp1250"))
    ui.menu("File", "Import Definitions")
    ui.choose_file(tmp_path / "d.json")
    dialog = ui.dialog()
    ui.reads(dialog.problem, "is not UTF-8 text. Choose")
    ui.fill(dialog.encoding, "Windows-1250")
    ui.shows(dialog.table, 1, "Łódź")
    ui.submit(dialog)
    ui.until(lambda: ui.item("Łódź"))


def test_definitions_are_exported_and_imported_with_a_preview(ui, orders, tmp_path):
    ui.menu("File", "Export Definitions")
    ui.choose_file(tmp_path / "d")
    ui.says("Exported 1 definition to d.json.")
    definitions = json.loads((tmp_path / "d.json").read_text())
    definitions["queues"] = {"orders": {"max_messages": 5}, "<b>new</b>": {}}
    (tmp_path / "d.json").write_text(json.dumps(definitions))
    ui.menu("File", "Import Definitions")
    ui.choose_file(tmp_path / "d.json")
    dialog = ui.dialog()
    ui.sees(
        lambda: rows(dialog.table),
        [("Create queue", "<b>new</b>", ""), ("Change queue", "orders", "max_messages: null → 5")],
    )
    ui.submit(dialog)
    ui.until(lambda: ui.item("<b>new</b>"))
    assert orders.info().settings.max_messages == 5


def test_a_node_is_backed_up_and_restored_beside_itself(ui, orders, node_path, tmp_path):
    orders.send("x", label="kept")
    ui.menu("File", "Back Up Node")
    ui.choose_file(tmp_path / "b")
    ui.says("Backed up 1 message to b.mqbackup.")
    orders.purge()
    ui.menu("File", "Restore Backup")
    ui.choose_file(tmp_path / "b.mqbackup")
    dialog = ui.dialog()
    proposed = dialog.target.text()
    ui.fill(dialog.target, node_path)
    ui.fill(dialog.replace, True)
    ui.refused(dialog, "is in use")
    ui.fill(dialog.target, proposed)
    ui.submit(dialog)
    ui.sees(lambda: ui.workspace.open_node.node.location, str(tmp_path / "b-restored.mq"))
    ui.go("orders")
    ui.lists("kept")
    with connect(node_path) as original:
        assert original.open("orders").depth() == 0


def test_a_read_only_node_can_be_exported_but_takes_no_import(ui):
    ui.menu("File", "Read-Only")
    commands = ui.window.commands
    for id in ("messages.import", "messages.import_folder", "definitions.import"):
        assert not commands[id].isEnabled()
    for id in ("messages.export", "definitions.export", "node.back_up"):
        assert commands[id].isEnabled()
