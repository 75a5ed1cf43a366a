"""A part of the window that is imported and built when first shown, so that the start is quick."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pkgutil import resolve_name

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from explorer.widgets.basics import column

_DIRECT = Qt.FindChildOption.FindDirectChildrenOnly


class LazyPage(QWidget):
    """`kind` is "module:Class". That class has missed all signals so far, and must catch up."""

    def __init__(self, kind: str, *arguments: object) -> None:
        super().__init__()
        self._kind = kind
        self._arguments = arguments
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # it keeps the page's place for the Tab key

    @cached_property
    def page(self) -> QWidget:
        page: QWidget = resolve_name(self._kind)(*self._arguments)
        self.setLayout(layout := column(page))
        for first, second in pairwise((self, *_tab_stops(page))):
            self.setTabOrder(first, second)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusProxy(page)
        page.show()
        layout.activate()
        return page

    def showEvent(self, event: QShowEvent) -> None:
        self.page.show()


def _tab_stops(widget: QWidget) -> Iterator[QWidget]:
    """Not by `nextInFocusChain`, with which PySide makes each widget the owner of the next."""
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    children: list[QWidget] = list(widget.findChildren(QWidget, options=_DIRECT))
    if isinstance(widget, QTabWidget):
        children.sort(key=lambda child: child is not widget.tabBar())
    for child in children:
        if not child.isWindow():
            yield from _tab_stops(child)
