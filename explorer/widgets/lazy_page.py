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
        _order_for_the_tab_key([self, *_family(page)])
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusProxy(page)
        page.show()
        layout.activate()
        return page

    def showEvent(self, event: QShowEvent) -> None:
        self.page.show()


def _order_for_the_tab_key(widgets: list[QWidget]) -> None:
    """Qt orders only plain stops, and one with a proxy that stayed behind would lead back here."""
    habits = [(each, each.focusPolicy(), each.focusProxy()) for each in widgets]
    for each in widgets:
        each.setFocusProxy(None)  # type: ignore[arg-type]
        each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    for first, second in pairwise(widgets):
        QWidget.setTabOrder(first, second)
    for each, policy, _ in habits:  # before the proxies, which would be given it too
        each.setFocusPolicy(policy)
    for each, _, proxy in habits:
        each.setFocusProxy(proxy)


def _family(widget: QWidget) -> Iterator[QWidget]:
    """Not by `nextInFocusChain`, with which PySide makes each widget the owner of the next."""
    yield widget
    children: list[QWidget] = list(widget.findChildren(QWidget, options=_DIRECT))
    if isinstance(widget, QTabWidget):
        children.sort(key=lambda child: child is not widget.tabBar())
    for child in children:
        if not child.isWindow():
            yield from _family(child)
