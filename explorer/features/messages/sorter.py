"""Sorts the message list from its headings, or from a menu."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from explorer.features.messages.model import MessageModel
from explorer.shared.cells import column_of, sort_by
from explorer.widgets.basics import plain_caption
from explorer.widgets.menus import add_choice
from explorer.widgets.table import Table


class Sorter(QObject):
    """Sorts the list by a column when its heading is clicked, or from a menu."""

    def __init__(self, table: Table, model: MessageModel) -> None:
        super().__init__(table)
        self._table = table
        self._model = model
        self._row_order = model.row_order
        table.sort_asked.connect(self._take_click)
        self._row_order.progressed.connect(self._mark_heading)

    def fill_menu(self, menu: QMenu) -> None:
        """Fills the Sort By menu."""
        sort = self._row_order.sort
        descending = bool(sort and sort.descending)
        add_choice(menu, "&Queue Order", sort is None, partial(self._row_order.sort_by, None))
        menu.addSeparator()
        for field in self._model.fields:
            by_field = partial(self._row_order.sort_by, sort_by(field, descending))
            is_chosen = bool(sort and sort.field == field)
            add_choice(menu, plain_caption(column_of(field).title), is_chosen, by_field)
        menu.addSeparator()
        opposite = sort._replace(descending=not descending) if sort else None
        reverse = partial(self._row_order.sort_by, opposite)
        add_choice(menu, "&Descending", descending, reverse).setEnabled(bool(sort))

    def follow_columns(self) -> None:
        """Returns to queue order if the sorted column has been removed."""
        if self._row_order.sort and self._row_order.sort.field not in self._model.fields:
            self._row_order.sort_by(None)
        self._mark_heading()

    def _take_click(self, section: int, descending: bool) -> None:
        field = self._model.fields[section]
        is_third = self._row_order.sort == sort_by(field, descending=True)
        self._row_order.sort_by(None if is_third else sort_by(field, descending))
        self._mark_heading()

    def _mark_heading(self) -> None:
        sort = self._row_order.sort
        if sort and sort.field in self._model.fields:
            self._table.show_order(self._model.fields.index(sort.field), sort.descending)
        else:
            self._table.show_order(None)
