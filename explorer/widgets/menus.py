"""Menus that are filled anew each time they open."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from explorer.widgets.basics import tool_button

Fill = Callable[[QMenu], object]


def drop_menu(under: QWidget, fill: Fill) -> None:
    """Opens a menu under a widget."""
    menu = QMenu(under)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    fill(menu)
    menu.popup(under.mapToGlobal(under.rect().bottomLeft()))


def menu_button(icon_name: str, tip: str, fill: Fill) -> QToolButton:
    """A button with an icon, which opens a menu."""
    button: QToolButton = tool_button(icon_name, tip, lambda: drop_menu(button, fill))
    return button


def add_choice(menu: QMenu, text: str, chosen: bool, choose: Callable[[], object]) -> QAction:
    """Adds an entry to a menu, with a check mark if it is `chosen`."""
    action = menu.addAction(text)
    action.setCheckable(True)
    action.setChecked(chosen)
    action.triggered.connect(lambda: choose())
    return action
