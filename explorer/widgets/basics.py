"""Short ways to make the usual widgets. Text is always plain, never guessed to be HTML."""

import html
from collections.abc import Callable

from PySide6.QtCore import QObject, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from explorer.widgets.icons import icon

Item = QWidget | QLayout | None  # None is stretch
Margins = tuple[int, int, int, int]


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """A label of plain text. `role` picks a rule of the style sheet."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    return widget


class ElidedLabel(QLabel):
    """One line that gives way, so that long text never widens the window."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), int(self.alignment()), text)


def plain_tip(text: str) -> str:
    """Escapes text for a tooltip, which would otherwise guess at HTML."""
    return f"<qt style='white-space: pre-wrap'>{html.escape(text)}</qt>" if text else ""


def plain_title(text: str) -> str:
    """Escapes text for a window's title, where "[*]" is a placeholder."""
    return text.replace("[*]", "[*][*]")


def plain_caption(text: str) -> str:
    """Escapes text for a button or a menu, where an ampersand marks the key."""
    return text.replace("&", "&&")


def attach_menu(view: QAbstractScrollArea, fill: Callable[[QMenu], object]) -> None:
    """Gives a view a context menu that is filled anew each time."""

    def pop_up(position: QPoint) -> None:
        menu = QMenu(view)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        fill(menu)
        if menu.isEmpty():
            menu.deleteLater()
        else:
            menu.popup(view.viewport().mapToGlobal(position))

    view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    view.customContextMenuRequested.connect(pop_up)


def offer_tab(tabs: QTabWidget, page: QWidget, offered: bool) -> None:
    """Shows or hides a page's tab. If the current one is hidden, the first other is shown."""
    if not offered and tabs.currentWidget() is page:
        others = (at for at in range(tabs.count()) if at != tabs.currentIndex())
        tabs.setCurrentIndex(next(filter(tabs.isTabVisible, others), 0))  # Qt would take the next
    if tabs.isTabVisible(index := tabs.indexOf(page)) != offered:  # it repaints every page
        tabs.setTabVisible(index, offered)


def delay(parent: QObject, then: Callable[[], object], milliseconds: int = 0) -> QTimer:
    """A timer that fires once, that long after its last `start`."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(then)
    return timer


def button(text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    """A push button that Enter does not press. `role` picks a rule of the style sheet."""
    widget = QPushButton(text)
    widget.setProperty("role", role)
    widget.setAutoDefault(False)
    widget.clicked.connect(lambda: clicked())
    return widget


def tool_button(
    icon_name: str, tip: str, clicked: Callable[[], object], checked: bool | None = None
) -> QToolButton:
    """A button with only an icon. With `checked`, it is a toggle."""
    widget = QToolButton()
    widget.setCheckable(checked is not None)
    widget.setChecked(bool(checked))
    widget.setIcon(icon(icon_name))
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    widget.clicked.connect(lambda: clicked())
    return widget


def search_box(placeholder: str) -> QLineEdit:
    """A line to type in, with a search icon and a button that clears it."""
    widget = QLineEdit()
    widget.setPlaceholderText(placeholder)
    widget.setAccessibleName(placeholder)
    widget.setClearButtonEnabled(True)
    widget.addAction(icon("search", "faint"), QLineEdit.ActionPosition.LeadingPosition)
    return widget


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    """Lays out items from left to right. None is stretch."""
    return _fill(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    """Lays out items from top to bottom. None is stretch."""
    return _fill(QVBoxLayout(), items, spacing, margins)


def panel(layout: QLayout, role: str = "") -> QFrame:
    """A widget that holds a layout. `role` picks a rule of the style sheet."""
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def scrolled(content: QWidget) -> QScrollArea:
    """Puts a widget in an area that scrolls when it does not fit."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


def _fill(
    layout: QBoxLayout, items: tuple[Item, ...], spacing: int, margins: Margins
) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item, 1 if isinstance(item, ElidedLabel) and _is_row(layout) else 0)
    return layout


def _is_row(layout: QBoxLayout) -> bool:
    return layout.direction() == QBoxLayout.Direction.LeftToRight
