"""Random clicks and keys, in whichever of the application's windows can take them."""

from collections import Counter

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QApplication,
    QFileDialog,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QWidget,
)
from shiboken6 import isValid

from explorer.shell.catalog import COMMANDS
from tests.explorer.window.driver import LEFT, PLAIN, RIGHT
from tests.faults.bounds import is_out_of_bounds

KEYS = """Up Down Down Left Right Home End PgUp PgDown Shift+Down Shift+End Tab Tab Shift+Tab Space
    Return Esc Del Backspace Ctrl+A Ctrl+C Ctrl+X Ctrl+V Ctrl+Z Ctrl+F Ctrl+E F2 F3""".split()  # noqa: SIM905
TEXTS = (
    *("orders", "archive", "prices", "new", "orders;journal", "private$\\mine", "far\\orders"),
    *("0", "1", "7", "250", "-1", "0.5", "nan", " ", "qty > 2", "qty >", "'", "%", "*", "(["),
    *('{"qty": 3}', "<b>bold</b> &amp;", "{{n}}", "naïve 注文 🙂", "two\nlines", "long " * 90),
)
FILES = ("a.jsonl", "b.csv", "c.json", "other.mq", "shop.mq", "folder", "missing/d.jsonl")
_MODIFIERS = (*[PLAIN] * 6, Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier)
_MOST_WINDOWS = 4


class Hands:
    def __init__(self, window, folder, chance):
        self._window, self._folder, self._chance = window, folder, chance
        self.done = Counter()
        self.seen = set()  # the commands that were run, and the kinds of window that were worked

    def step(self):
        chance, top = self._chance, self._choose_window()
        self.seen.add(type(top).__name__)
        if isinstance(top, QFileDialog):
            move = self._answer
        elif is_out_of_bounds(top):
            move = self._close
        elif top.windowType() == Qt.WindowType.Popup:
            move = chance.choices((self._pick, self._press, self._close), (6, 2, 1))[0]
        else:
            moves = {self._click: 40, self._press: 20, self._type: 8, self._drag: 2}
            if top is self._window:
                moves |= {self._command: 14, self._go: 8, self._ask_for_menu: 3, self._resize: 0.3}
            else:
                moves |= {self._push: 10, self._type: 15, self._close: 2}
            move = chance.choices(list(moves), list(moves.values()))[0]
        self.done[move.__name__.strip("_")] += 1
        move(top)

    def _choose_window(self):
        if top := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            return top
        others = [each for each in _shown_in(self._window) if _is_window(each)]
        if len(others) > _MOST_WINDOWS:
            others.pop(0).close()
        top = self._chance.choice(others) if others and self._chance.random() < 0.6 else None
        top = top or self._window
        top.activateWindow()
        return top

    def _choose(self, top, kind=QWidget):
        usable = [
            each
            for each in _shown_in(top)
            if isinstance(each, kind) and each.isEnabled() and each.window() is top
        ]
        return self._chance.choice(usable or [top])

    def _spot(self, top, widget):
        """Lists are mostly hit near their top, where the rows are."""
        chance = self._chance
        height = min(widget.height(), chance.choice((120, 300, 2000)))
        inside = QPoint(chance.randint(0, widget.width()), chance.randint(0, height))
        return _within(top, widget.mapTo(top, inside))

    def _click(self, top, widget=None):
        chance = self._chance
        widget = widget or self._choose(top, chance.choice((QWidget, QAbstractScrollArea)))
        spot = self._spot(top, widget)
        if not is_out_of_bounds(top.childAt(spot)):
            click = QTest.mouseDClick if chance.random() < 0.1 else QTest.mouseClick
            button = RIGHT if chance.random() < 0.05 else LEFT
            click(top.windowHandle(), button, chance.choice(_MODIFIERS), spot)

    def _push(self, top):
        is_main = hasattr(top, "ok") and self._chance.random() < 0.6
        self._click(top, top.ok if is_main else self._choose(top, QAbstractButton))

    def _go(self, top):
        self._click(top, top.queues.tree.viewport())

    def _drag(self, top):
        widget = self._choose(top)
        start, end = self._spot(top, widget), self._spot(top, widget)
        if not is_out_of_bounds(top.childAt(start)):
            press, release = (QTest.mousePress, LEFT, PLAIN, start), (QTest.mouseRelease, LEFT)
            _in_turn(top, press, (QTest.mouseMove, end), (*release, PLAIN, end))

    def _ask_for_menu(self, top):
        view = self._choose(top, QAbstractItemView)
        target = view if view is top else view.viewport()
        spot = self._spot(target, target)
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, spot, target.mapToGlobal(spot))
        QApplication.sendEvent(target, event)

    def _pick(self, top):
        spot = self._spot(top, top)
        if isinstance(top, QMenu) and top.actions():
            spot = _within(top, top.actionGeometry(self._chance.choice(top.actions())).center())
        _in_turn(top, (QTest.mouseMove, spot), (QTest.mouseClick, LEFT, PLAIN, spot))

    def _press(self, top, keys=None):
        if not is_out_of_bounds(target := top.focusWidget() or top):
            QTest.keySequence(target, QKeySequence(keys or self._chance.choice(KEYS)))

    def _type(self, top):
        """By pasting, since not every character has a key."""
        field = self._choose(top, self._chance.choice((QLineEdit, QLineEdit, QPlainTextEdit)))
        if field is not top and not is_out_of_bounds(field):
            field.setFocus()
            QApplication.clipboard().setText(self._chance.choice(TEXTS))
            for keys in ("Ctrl+A", "Ctrl+V", self._chance.choice(("End", "A", "1", "Backspace"))):
                self._press(top, keys)

    def _command(self, top):
        command = self._chance.choice([c for c in COMMANDS if top.commands[c.id].isEnabled()])
        self.seen.add(command.id)
        top.commands[command.id].trigger()

    def _resize(self, top):
        top.resize(self._chance.randint(700, 1440), self._chance.randint(500, 900))

    def _answer(self, dialog):
        if self._chance.random() < 0.3:
            dialog.reject()
        else:
            path = self._folder / self._chance.choice(FILES)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

    def _close(self, top):
        top.close()


def _shown_in(widget):
    """Level by level: PySide keeps all that a search finds for as long as its start lives."""
    for child in widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if child.isVisible():
            yield child
            yield from _shown_in(child)


def _within(top, spot):
    """On the full screen, a widget's window may be smaller than the widget."""
    size = top.size().boundedTo((top.windowHandle() or top).size())
    return QPoint(max(1, min(spot.x(), size.width() - 1)), max(1, min(spot.y(), size.height() - 1)))


def _in_turn(top, *calls):
    """Each lets the application go on, which may be the end of the window."""
    for call, *arguments in calls:
        if isValid(top) and top.isVisible():
            call(top.windowHandle(), *arguments)


def _is_window(widget):
    kinds = (Qt.WindowType.Window, Qt.WindowType.Dialog)
    return widget.isWindow() and widget.isVisible() and widget.windowType() in kinds
