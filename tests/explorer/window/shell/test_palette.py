from PySide6.QtTest import QTest

from engine import connect
from explorer.shell.catalog import COMMANDS
from tests.explorer.window.driver import cells, rows


def look_for(ui, text):
    ui.press("Ctrl+Shift+K")
    palette = ui.dialog()
    QTest.keyClicks(palette.search, text)
    return palette


def test_every_command_is_listed_with_its_key(ui):
    listed = rows(look_for(ui, "").table)
    assert ("Send Message", "Message", "Ctrl+M") in listed
    assert {each.key for each in COMMANDS if each.key} <= {key for _, _, key in listed}


def test_a_few_letters_run_a_command(ui):
    palette = look_for(ui, "sndmsg")
    ui.press("Return", palette.search)
    assert [each.windowTitle() for each in ui.dialogs()] == ["Send a Message on shop"]


def test_a_command_that_does_not_apply_says_so_and_does_not_run(ui):
    palette = look_for(ui, "commit")
    assert rows(palette.table)[0][:2] == ("Commit", "Transaction, unavailable")
    ui.press("Return", palette.search)
    assert ui.dialogs() == [palette]


def test_it_goes_to_a_queue_of_another_node(ui, tmp_path):
    with connect(tmp_path / "far.mq") as far:
        for name in ("<b>a&b [x] 1", "<b>a&b [x] 2"):
            far.create_queue(name)
    ui.open_node(tmp_path / "far.mq")
    ui.go("orders", "shop")
    palette = look_for(ui, "far [x]")
    assert cells(palette.table, 0) == ["<b>a&b [x] 1", "<b>a&b [x] 2"]
    ui.press("Down", palette.search)
    ui.press("Return", palette.search)
    assert (ui.workspace.open_node.name, ui.workspace.info.address) == ("far", "<b>a&b [x] 2")
