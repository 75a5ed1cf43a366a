"""Works the window as a person does, by clicks and keys, and reads what it shows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QStackedWidget,
    QTabWidget,
)

from engine.bodies import View
from explorer.features.inspector.views.text import TextView
from explorer.shell.window import MainWindow
from explorer.state.workspace import Folder, Place
from explorer.widgets.fields import Amount
from explorer.widgets.table import Table

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN = Qt.KeyboardModifier.NoModifier
PATIENCE_MILLISECONDS = 20_000


def elsewhere(code, *args):
    """Runs Python in a second process, and returns what it printed."""
    command = [sys.executable, "-c", code, *map(str, args)]
    root = Path(__file__).parents[3]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def pixels(widget, color):
    """How many of a widget's rendered pixels are close to that colour."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    values = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4).astype(int)
    return int((np.abs(values - QColor(color).getRgb()).max(axis=1) < 24).sum())


def cells(table, column):
    model = table.model()
    return [model.index(row, column).data() for row in range(model.rowCount())]


def rows(table):
    return list(
        zip(*(cells(table, each) for each in range(table.model().columnCount())), strict=True)
    )


def caption(of):
    return of.text().replace("&", "").rstrip("…")


class Driver:
    def __init__(self, qtbot, location):
        self.qtbot = qtbot
        self.window = window = MainWindow(location and str(location))
        self.workspace, self.tree = window.workspace, window.queues.tree
        self.content, self.feed = window.content, window.feed
        self.list = window.content.messages.table
        window.resize(1400, 900)
        window.show()
        self.focus(self.tree)
        self.settle()

    @property
    def inspector(self):
        return self.window.inspector.lazy.page

    def page(self, title):
        """What is on that tab of a node or a queue."""
        return self.content.pages[title].page

    def dispose(self):
        self.window.close_anyway()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MILLISECONDS)
        return condition()

    def sees(self, read, expected):
        def check():
            assert read() == expected, f"{read()!r} is not {expected!r}"

        self.qtbot.waitUntil(check, timeout=PATIENCE_MILLISECONDS)

    def reads(self, source, words):
        """Waits for the words in a widget's text, or in what a function gives."""
        read = source if callable(source) else source.text

        def check():
            assert words in read(), f"{words!r} is not in {read()!r}"

        self.qtbot.waitUntil(check, timeout=PATIENCE_MILLISECONDS)

    def settle(self):
        workspace = self.workspace
        self.until(
            lambda: not workspace.opening and all(each.loaded for each in workspace.open_nodes)
        )

    # Hands

    def focus(self, widget):
        window = widget.window()
        QApplication.processEvents()  # an activation that is under way would undo this one
        window.activateWindow()
        widget.setFocus()
        self.until(window.isActiveWindow)

    def press(self, keys, widget=None):
        """Without a widget, wherever the focus is in the main window."""
        self.focus(widget or self.window.focusWidget() or self.tree)
        QTest.keySequence(QApplication.focusWidget(), QKeySequence(keys))

    def click(self, widget):
        self.turn_to(widget)
        self.until(lambda: widget.isVisible() and widget.isEnabled())
        spot = QPoint(8, widget.height() // 2) if isinstance(widget, QCheckBox) else QPoint()
        QTest.mouseClick(widget, LEFT, PLAIN, spot)

    def push(self, within, text):
        def found():
            buttons = within.findChildren(QAbstractButton)
            return [each for each in buttons if caption(each) == text and each.isVisible()]

        self.click((found() or self.until(found))[0])  # Qt shows a new one a moment later

    def turn_to(self, widget):
        """Clicks the tab that a widget is on."""
        while not (widget.isVisible() or widget.isWindow()):
            stack = widget.parentWidget()
            if isinstance(stack, QStackedWidget) and isinstance(tabs := stack.parent(), QTabWidget):
                bar = tabs.tabBar()
                QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(tabs.indexOf(widget)).center())
            widget = stack
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def fill(self, field, value):
        field = field.number if isinstance(field, Amount) else field
        self.turn_to(field)
        assert field.isVisible()
        assert field.isEnabled()
        if isinstance(field, QCheckBox):
            if field.isChecked() != value:
                self.click(field)
        elif isinstance(field, QComboBox):
            QTest.keyClick(field, Qt.Key.Key_Home)
            for _ in range(field.findText(value, Qt.MatchFlag.MatchStartsWith)):
                QTest.keyClick(field, Qt.Key.Key_Down)
            assert field.currentText().startswith(value)
        else:
            QTest.keySequence(field, QKeySequence("Ctrl+A"))
            QTest.keyClick(field, Qt.Key.Key_Backspace)
            if (text := str(value)).isascii() and text.isprintable() and len(text) < 40:
                QTest.keyClicks(field, text)
            else:
                QApplication.clipboard().setText(text)
                QTest.keySequence(field, QKeySequence("Ctrl+V"))
            if suggestions := QApplication.activePopupWidget():
                suggestions.hide()

    def fill_in(self, fields, **values):
        for name, value in values.items():
            self.fill(fields[name], value)

    def add_value(self, table, name, kind, value):
        self.click(table.add)
        for field, text in zip(table.rows[-1], (name, kind, value), strict=True):
            if text is not None:
                self.fill(field, text)

    def pick(self, menu, text):
        action = next(each for each in menu.actions() if caption(each) == text)
        self.until(action.isEnabled)
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())

    def menu(self, title, text):
        bar = self.window.menuBar()
        heading = next(each for each in bar.actions() if caption(each) == title)
        QTest.mouseClick(bar, LEFT, PLAIN, bar.actionGeometry(heading).center())
        self.pick(self.until(QApplication.activePopupWidget), text)

    def submenu(self, button, *texts):
        """From a button's menu, and down through the menus within it."""
        button.menu().popup(button.mapToGlobal(QPoint()))  # a click would wait for the choice
        for text in texts:
            menu = self.until(QApplication.activePopupWidget)
            self.pick(menu, text)
            self.until(lambda menu=menu: QApplication.activePopupWidget() is not menu)

    def heading(self, table, section):
        header = table.horizontalHeader()
        spot = QPoint(header.sectionViewportPosition(section) + 12, header.height() // 2)
        QTest.mouseClick(header.viewport(), LEFT, PLAIN, spot)

    def tool(self, text):
        self.push(self.window.toolbar, text)

    def context(self, view, text):
        """From the context menu of the view's current row."""
        viewport, spot = view.viewport(), view.visualRect(view.currentIndex()).center()
        QTest.mouseClick(viewport, RIGHT, PLAIN, spot)
        reason = QContextMenuEvent.Reason.Mouse
        QApplication.sendEvent(
            viewport, QContextMenuEvent(reason, spot, viewport.mapToGlobal(spot))
        )
        self.pick(self.until(QApplication.activePopupWidget), text)

    def row(self, table, row, modifier=PLAIN, double=False):
        self.turn_to(table)
        self.until(lambda: table.model().rowCount() > row)
        index = table.model().index(row, 0)
        table.scrollTo(index)
        self.focus(table)
        spot = table.visualRect(index).center()
        QTest.mouseClick(table.viewport(), LEFT, modifier, spot)
        if double:
            QTest.mouseDClick(table.viewport(), LEFT, modifier, spot)

    # The tree

    def item(self, where, node=None):
        """An address, a folder or None for the node itself; on the selected node unless named."""
        open_nodes = self.workspace.open_nodes
        open_node = (
            next(each for each in open_nodes if each.name == node)
            if node
            else self.workspace.open_node
        )
        place = (
            Place(open_node, where)
            if isinstance(where, Folder)
            else Place(open_node, address=where)
        )
        return self.tree.item_at(place)

    def go(self, where, node=None):
        item = self.until(lambda: self.item(where, node))
        self.tree.scrollToItem(item)
        self.focus(self.tree)
        QTest.mouseClick(self.tree.viewport(), LEFT, PLAIN, self.tree.visualItemRect(item).center())
        assert self.workspace.place == item.place
        self.until(lambda: not self.list.model().loading)

    def badges(self, address):
        item = self.item(address)
        return item and [text for text, _ in self.tree.itemDelegate()._badges(item, item.info)]

    def counts(self, address, depth):
        self.sees(lambda: (self.badges(address) or [None])[0], f"{depth:,}")

    # Dialogs

    def dialogs(self, kind=QDialog):
        return [each for each in self.window.findChildren(kind) if each.isVisible()]

    def dialog(self):
        dialog = self.until(self.dialogs)[-1]
        self.focus(dialog.focusWidget() or dialog)
        return dialog

    def submit(self, dialog):
        self.click(dialog.ok)
        self.until(lambda: dialog not in self.dialogs() or dialog.problem.text())
        assert dialog not in self.dialogs(), dialog.problem.text()

    def refused(self, dialog, words):
        self.click(dialog.ok)
        self.reads(dialog.problem, words)
        assert dialog.isVisible()
        assert dialog.ok.isEnabled()

    def confirm(self, *words):
        prompt = self.dialog()
        for each in words:
            self.reads(prompt.question, each)
        self.submit(prompt)

    def choose_file(self, path):
        name = self.dialog().findChild(QLineEdit, "fileNameEdit")
        self.focus(name)
        self.fill(name, path)
        QTest.keyClick(name, Qt.Key.Key_Return)
        self.until(lambda: not self.dialogs(QFileDialog))

    # Whole errands

    def open_node(self, path):
        self.press("Ctrl+O")
        self.choose_file(path)
        self.settle()

    def create(self, name, kind="Public", **settings):
        self.tool("New Queue")
        dialog = self.dialog()
        self.fill(dialog.kind, kind)
        if name:
            self.fill(dialog.name, name)
        self.fill_in(dialog.form.fields, **settings)
        self.submit_and_follow(dialog)

    def submit_and_follow(self, dialog):
        before = self.workspace.place
        self.submit(dialog)
        self.until(lambda: self.workspace.place != before)

    def configure(self, **settings):
        self.tool("Properties")
        dialog = self.dialog()
        self.fill_in(dialog.form.fields, **settings)
        self.submit(dialog)

    def compose(self, body="", **headers):
        self.tool("Send")
        dialog = self.dialog()
        self.fill(dialog.body.text, body)
        self.fill_in(dialog.headers.fields, **headers)
        return dialog

    def send(self, body="", **headers):
        self.submit(self.compose(body, **headers))

    def inspect(self, row):
        self.row(self.list, row)
        key = self.list.model().keys[row]
        self.sees(lambda: self.workspace.shown and self.workspace.shown.message.key, key)

    # Eyes

    def lists(self, *labels):
        self.lists_under("Label", *labels)

    def titles(self):
        return [each.title for each in self.list.model().columns]

    def section(self, title):
        """Where the list has this column, once it has it."""
        self.until(lambda: title in self.titles())
        return self.titles().index(title)

    def under(self, title):
        """The list's cells in a column. One that is left out counts as empty."""
        if title not in self.titles():
            return [""] * self.list.model().rowCount()
        return cells(self.list, self.titles().index(title))

    def lists_under(self, title, *texts):
        self.turn_to(self.list)
        self.sees(lambda: self.under(title), list(texts))

    def shows(self, table, column, *texts):
        self.turn_to(table)
        self.sees(lambda: cells(table, column), list(texts))

    def says(self, words):
        self.reads(self.window.statusBar().currentMessage, words)

    def body(self):
        view = self.inspector.body.stack.currentWidget()
        if isinstance(view, TextView):
            return view.text()
        return "\n".join(" | ".join(row) for row in rows(view)) if isinstance(view, Table) else ""

    def view(self, name):
        """Goes to that view of the body."""
        self.click(self.inspector.body.modes[View(name)])
        return self.inspector.body.stack.currentWidget()

    def properties(self):
        table = self.inspector.properties
        self.turn_to(table)
        kinds_and_values = zip(cells(table, 1), cells(table, 2), strict=True)
        return dict(zip(cells(table, 0), kinds_and_values, strict=True))
