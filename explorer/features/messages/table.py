"""The message list's table. Its selection may be scattered over a million rows.

Sorting, and arrivals into a sorted list, break a selection into more ranges than Qt can work with.
Qt is then told only of those in view.
"""

from typing import Any

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Signal

from explorer.features.messages.model import MessageModel
from explorer.features.messages.shifts import Marks
from explorer.widgets.table import Table
from explorer.widgets.table_model import NO_KEYS, Keys

_SELECT = QItemSelectionModel.SelectionFlag
_MOST_RANGES = 50
_MOST_ROWS_IN_VIEW = 150


class _Selection(QItemSelectionModel):
    untold: Marks | None = None  # the selected rows that are in none of its ranges
    forgot = Signal()

    def select(self, what: Any, command: _SELECT) -> None:
        replaces = _SELECT.Clear in command or _SELECT.SelectCurrent in command
        forgets = replaces and self.untold is not None
        if forgets:
            self.untold = None
        super().select(what, command)
        if forgets:
            self.forgot.emit()


class MessageTable(Table):
    """The table of messages, whose selection follows them through sorts and arrivals."""

    def __init__(self, model: MessageModel) -> None:
        super().__init__(model, "Messages", many=True)
        self._model = model
        self._marks: Marks | None = None  # while the rows shift
        self._selection = _Selection(model, self)
        self.setSelectionModel(self._selection)
        self._selection.forgot.connect(self._report)
        self.verticalScrollBar().valueChanged.connect(self._follow_view)
        model.row_order.rearranged.connect(self._show_start)

    def selected_count(self) -> int:
        """How many rows are selected, in view or not."""
        untold = self._selection.untold
        told = sum(map(len, self.selected_ranges()))
        return told if untold is None else int(np.count_nonzero(self._selected_marks()))

    def selected_keys(self) -> Keys:
        if self._selection.untold is None:
            return super().selected_keys()
        return self.rows.keys[self._selected_marks()]

    def is_selected(self, row: int) -> bool:
        """Whether a row is selected, in view or not."""
        return bool(self._selected_marks()[row])

    def clearSelection(self) -> None:
        self._selection.select(QItemSelection(), _SELECT.Clear)

    def _selected_marks(self) -> Marks:
        untold = self._selection.untold
        marks = np.zeros(len(self.rows.keys), np.bool_) if untold is None else untold.copy()
        for rows in self.selected_ranges():
            marks[rows.start : rows.stop] = True
        return marks

    def _select_marks(self, marks: Marks) -> None:
        told, untold = marks, None
        if np.count_nonzero(marks[1:] != marks[:-1]) > 2 * _MOST_RANGES:
            top, current = self.verticalScrollBar().value(), max(0, self.currentIndex().row())
            untold = marks.copy()
            untold[top : top + _MOST_ROWS_IN_VIEW] = untold[current] = False
            told = marks ^ untold
        edges = np.flatnonzero(np.diff(told, prepend=False, append=False)).tolist()
        selection, last_column = QItemSelection(), len(self.rows.columns) - 1
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            selection.select(self.rows.index(start, 0), self.rows.index(stop - 1, last_column))
        if selection != self._selection.selection():
            self._selection.select(selection, _SELECT.ClearAndSelect)
        self._selection.untold = untold

    def _follow_view(self) -> None:
        if self._selection.untold is not None and not self._shifting:
            self._shifting = True
            self._select_marks(self._selected_marks())
            self._shifting = False

    def _show_start(self) -> None:
        current = self.currentIndex()
        if current.isValid() and self.is_selected(current.row()):
            self.scrollTo(current, self.ScrollHint.EnsureVisible)
        else:
            self.scrollToTop()

    def _remember_place(self) -> None:
        self._marks = self._selected_marks()
        self._selection.untold = None
        super()._remember_place()
        self._selected = NO_KEYS

    def _restore_place(self) -> None:
        assert self._marks is not None
        marks, self._marks = self._model.carry(self._marks), None
        current = self.rows.rows_of(self._current)
        if len(current) and current[0] != self.currentIndex().row():
            column = max(self.currentIndex().column(), 0)  # new columns leave no current cell
            index = self.rows.index(current[0], column)
            self._selection.setCurrentIndex(index, _SELECT.NoUpdate)
        # At the very top with nothing selected, the view follows the head instead of a row.
        if self._top or (len(self._current_in_view()) and marks.any()):
            self._keep_visible_rows()
        self._select_marks(marks)
        self._current = self._visible = NO_KEYS
        self.setAutoScroll(True)
        self._shifting = False
        self.picked.emit()

    def _keep_visible_rows(self) -> None:
        """Keeps the view's place, unless the list is sorted and all rows in view have gone."""
        stays = (self.rows.row_of(key) is not None for key in self._visible)
        if not self._model.row_order.is_sorted or any(stays):
            super()._keep_visible_rows()
