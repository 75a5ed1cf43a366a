"""A part of the window that is imported and built when first shown, so that the start is quick."""

from functools import cached_property
from pkgutil import resolve_name

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.widgets.basics import column
from explorer.widgets.page import Page


class LazyPage(Page):
    """`kind` is "module:Class". That class has missed all signals so far, and must catch up."""

    def __init__(self, kind: str, *arguments: object) -> None:
        super().__init__()
        self._kind = kind
        self._arguments = arguments

    @cached_property
    def page(self) -> QWidget:
        page: QWidget = resolve_name(self._kind)(*self._arguments)
        self.setLayout(layout := column(page))
        self.first_stop = page
        page.show()
        layout.activate()
        return page

    def showEvent(self, event: QShowEvent) -> None:
        self.page.show()
