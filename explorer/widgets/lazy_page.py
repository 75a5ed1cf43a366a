"""A part of the window that is imported and built when first shown, so that the start is quick."""

from collections.abc import Callable
from functools import cached_property

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.widgets.basics import column
from explorer.widgets.page import Page


class LazyPage(Page):
    """Stands in for a page until it is needed.

    `load` imports and builds the page, which has missed all signals so far and must catch up.
    `manual` names the page of the manual that describes it, such as "bridges".
    """

    def __init__(self, load: Callable[[], QWidget], manual: str) -> None:
        super().__init__()
        self._load = load
        self.manual = manual

    @cached_property
    def page(self) -> QWidget:
        """The real page, which is built on first use."""
        page = self._load()
        self.setLayout(layout := column(page))
        self.first_stop = page
        page.show()
        layout.activate()
        return page

    @property
    def is_built(self) -> bool:
        """Whether the real page exists."""
        return self.first_stop is not None

    def build(self) -> None:
        """Builds the real page now, unless it exists."""
        self.page.show()

    def showEvent(self, event: QShowEvent) -> None:
        self.build()
