"""The manual, as Help shows it."""

import re

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from explorer.features.help.manual import Manual
from explorer.features.help.window import HelpWindow
from explorer.features.lab.window import LabWindow
from explorer.shell import catalog


def press_help(ui, widget=None):
    ui.press("Shift+F1", widget)
    return ui.until(lambda: ui.window.findChild(HelpWindow))


def title_of(name):
    manual = Manual()
    return f"{manual.title(manual.path(name))} – QueueScope Manual"


def test_it_opens_at_the_page_of_the_current_pane(ui, orders):
    orders.send("x")
    help = press_help(ui, ui.list)
    ui.sees(help.windowTitle, title_of("finding"))
    ui.focus(ui.tree)
    ui.menu("Queue", "Bridges")
    assert press_help(ui) is help
    ui.sees(help.windowTitle, title_of("bridges"))
    ui.click(help.back)
    ui.sees(help.windowTitle, title_of("finding"))


def test_the_lab_opens_its_own_page(ui):
    ui.press("F1")
    lab = ui.until(lambda: ui.window.findChild(LabWindow))
    ui.sees(press_help(ui, lab).windowTitle, title_of("lab"))


def test_each_tab_has_a_page():
    manual = Manual()
    for tab in (tab for tabs in catalog.TABS.values() for tab in tabs):
        assert manual.path(tab.manual) in manual.pages


def test_a_search_leads_to_the_section(ui):
    help = press_help(ui)
    QTest.keyClicks(help.search, "without-log FILE")
    (first, *_) = Manual().search("without-log file")
    QTest.keyClick(help.search, Qt.Key.Key_Return)
    assert help.view.textCursor().block().text() == first.heading
    assert {"without-log", "file"} <= {
        each.cursor.selectedText().lower() for each in help.view.extraSelections()
    }
    QTest.keyClicks(help.search, " <b>no such words")
    assert (help.found.text(), help.entries.topLevelItemCount()) == ("Nothing found", 0)


def test_a_click_follows_a_link(ui):
    help = press_help(ui)
    help.open_page("index")
    link = help.view.document().find("Concepts")
    link.setPosition(link.selectionStart() + 2)
    spot = help.view.cursorRect(link).center() + QPoint(1, 0)
    QTest.mouseClick(help.view.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    ui.sees(help.windowTitle, title_of("concepts"))


@pytest.mark.parametrize("width", [800, 1100])
def test_pictures_fit_the_page(ui, width):
    help = press_help(ui)
    help.open_page("tutorial")
    help.resize(width, 600)

    def room_beside_the_widest():
        widths = re.findall(r'<img [^>]*width="([\d.]+)"', help.view.toHtml())
        return help.view.viewport().width() - max(map(float, widths))

    ui.until(lambda: help.width() == width)
    ui.sees(room_beside_the_widest, 48)
