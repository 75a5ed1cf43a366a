"""A table of items in memory, with one column in colour."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from explorer.widgets.table import Table
from explorer.widgets.table_model import ListModel

T = TypeVar("T")


class TintedTable(Table, Generic[T]):
    """A table of a `ListModel`, with one column in colour.

    `tint` gives the colour of an item's cell in one column: a field of the theme's, or None.
    """

    def __init__(
        self, model: ListModel[T], name: str, section: int, tint: Callable[[T], str | None]
    ) -> None:
        super().__init__(model, name)
        self.list = model
        self._section = section
        self._tint = tint

    def selected_item(self) -> T | None:
        """The selected item, if any."""
        return next((self.list.items[row] for row in self.selected_rows()), None)

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        color = self._tint(self.list.items[row]) if section == self._section else None
        self.paint_text(painter, rect, section, text, color)

    def present(self, items: Sequence[T], icon: str, title: str, hint: str) -> None:
        """Shows the items, or if there are none, an icon with a title and a hint."""
        self.list.set_items(items)
        self.horizontalHeader().setVisible(bool(items))
        if items:
            self.empty.hide()
        else:
            self.empty.say(icon, title, hint)
