import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

from explorer.shell.catalog import COMMANDS, CONTEXT_MENUS, MENUS
from explorer.widgets.table import Table
from explorer.widgets.theme import DARK, LIGHT
from tests.explorer.window.driver import pixels
from tests.support import ROOT


def repeated(values):
    return {value for value in values if values.count(value) > 1}


def test_no_ids_keys_or_mnemonics_clash(ui):
    bar, commands = ui.window.menuBar(), ui.window.commands
    for view in (ui.tree, ui.list):  # some keys work only in one of them
        elsewhere = {*ui.tree.actions(), *ui.list.actions()} - {*view.actions()}
        actions = {*ui.window.findChildren(QAction)} - elsewhere
        assert not repeated(list(filter(None, (each.shortcut().toString() for each in actions))))
    assert not repeated([command.id for command in COMMANDS])
    menus = [bar.actions(), *(heading.menu().actions() for heading in bar.actions())]
    menus += [[commands[id] for id in ids if id != "-"] for ids in CONTEXT_MENUS.values()]
    for actions in menus:
        assert not repeated(re.findall("&(.)", " ".join(each.text() for each in actions).lower()))


def test_every_command_is_in_a_menu():
    assert {id for ids in MENUS.values() for id in ids} - {"-"} == {each.id for each in COMMANDS}


def test_every_page_names_a_page_of_the_manual(ui):
    window = ui.window
    for page in (*window.content.pages.values(), window.inspector.lazy, window.transaction):
        assert (ROOT / "docs" / f"{page.manual}.md").is_file()


def test_the_look_follows_the_system_until_the_user_chooses(ui, start):
    def is_mostly(ui, colors):
        return pixels(ui.window, colors.surface) > ui.window.width() * ui.window.height() * 0.7

    ui.until(lambda: ui.window.charts.plots)
    assert is_mostly(ui, LIGHT)
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert is_mostly(ui, DARK)
    ui.menu("View", "Light")
    assert is_mostly(ui, LIGHT)
    ui.menu("View", "Dark")
    ui.press("Ctrl+Q")
    assert is_mostly(start(), DARK)


@pytest.mark.parametrize("command", ["About QueueScope", "Open as a Client"])
def test_a_closed_dialog_leaves_no_widget_behind(ui, command):
    ui.until(lambda: ui.window.charts.plots)  # which bring widgets of their own
    before = set(QApplication.topLevelWidgets())
    ui.menu("Help" if "About" in command else "Queue", command)
    ui.click(ui.dialog().cancel)
    ui.sees(lambda: set(QApplication.topLevelWidgets()) - before, set())


def test_the_models_keep_qts_rules_while_rows_come_and_go(ui, orders, qtmodeltester):
    orders.send_many(["x"] * 3)
    orders.send(trace=True, priority=9)
    orders.send(delay=600)
    ui.counts("orders", 4)
    ui.inspect(0)
    for table in ui.window.findChildren(Table):
        ui.turn_to(table)
        qtmodeltester.check(table.model())
        orders.send(priority=5)
        ui.counts("orders", 5)
        orders.receive(selector="JMSPriority = 5")
        ui.counts("orders", 4)
