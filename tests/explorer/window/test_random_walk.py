import random

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton, QTabBar

from explorer.actions.catalog import COMMANDS
from explorer.widgets.table import Table
from tests.explorer.window.driver import LEFT, PLAIN

# These leave the window, ask for a file, or restyle everything.
SKIPPED = ("node.read_only", "quit", "node.new", "node.open", "message.save", "look.dark")
SKIPPED += ("lab.lessons", "lab.file")


@pytest.mark.parametrize("seed", [1, 2])
def test_random_commands_and_clicks_under_live_traffic_break_nothing(start, qtbot, seed):
    ui, dice = start(), random.Random(seed)
    actions = [ui.window.commands[each.id] for each in COMMANDS if each.id not in SKIPPED]

    def usable(widgets):
        return [each for each in widgets if each.isVisible() and each.isEnabled()]

    def click_somewhere(widgets):
        if widgets := usable(widgets):
            spot = (widget := dice.choice(widgets)).rect().topLeft()
            spot.setX(dice.randrange(1, max(2, widget.width())))
            spot.setY(dice.randrange(1, max(2, min(300, widget.height()))))
            QTest.mouseClick(widget, LEFT, PLAIN, spot)

    for _ in range(200):
        modal, roll = QApplication.activeModalWidget(), dice.random()
        if modal or (ui.dialogs() and roll < 0.3):
            buttons = usable((modal or dice.choice(ui.dialogs())).findChildren(QPushButton))
            click_somewhere([each for each in buttons if not each.menu()])
        elif not any(link.scratch for link in ui.workspace.links):
            ui.menu("File", "Try Sample Queues")
            ui.settle()
        elif roll < 0.6:
            dice.choice(usable(actions)).trigger()
        elif roll < 0.7:
            click_somewhere([ui.tree.viewport()])
        else:
            tables = [each.viewport() for each in ui.window.findChildren(Table)]
            click_somewhere([*tables, *ui.window.findChildren(QTabBar)])
        qtbot.wait(1)

    while dialogs := ui.dialogs():
        ui.click(dialogs[-1].cancel)
        qtbot.wait(1)
    ui.menu("File", "Open My Node")
    ui.settle()
    ui.create("still working")
    assert ui.tree.currentItem().text(0) == "still working"
