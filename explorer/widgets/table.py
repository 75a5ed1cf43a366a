"""A table that stays fluid at a million rows, and keeps its place while they change.

It is an ordinary item view for the keyboard and for screen readers, but paints itself: asking the
model for each cell and role costs several times as much.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from explorer.text.cutting import Names
from explorer.widgets import icons
from explorer.widgets.notices import EmptyState
from explorer.widgets.table_model import LEFT, NO_KEYS, RIGHT, Column, Index, KeyedModel, Keys
from explorer.widgets.theme import THEME

_PADDING = 8
_LONGEST_CELL = 400
_NEAR_COLUMNS = 12  # on each side, from whose titles a cut title must differ
_MOST_NAMES = 1000  # of a column, that are kept to cut the others by
_SELECT = QItemSelectionModel.SelectionFlag
_ELIDE = Qt.TextElideMode.ElideRight
_TO_LEFT, _TO_RIGHT = (int(side) | Qt.TextFlag.TextSingleLine.value for side in (LEFT, RIGHT))


class _Header(QHeaderView):
    order: tuple[int | None, bool] = (None, False)  # the sorted column, and whether it descends

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        # The stock one walks every selected row to see whether the whole column is selected.
        model = self.model()
        assert isinstance(model, KeyedModel)
        painter.fillRect(rect, QColor(THEME.colors.surface))
        painter.fillRect(rect.adjusted(0, rect.height() - 1, 0, 0), QColor(THEME.colors.border))
        if section < self.count() - 1:
            painter.fillRect(rect.adjusted(rect.width() - 1, 7, 0, -7), QColor(THEME.colors.border))
        painter.setPen(QColor(THEME.colors.muted))
        column = model.columns[section]
        alignment = RIGHT if column.numeric else LEFT
        room = rect.adjusted(_PADDING, 0, -_PADDING, 0)
        if section == self.order[0]:
            arrow = QRect(room.right() - 7, room.center().y() - 5, 12, 12)
            icons.draw(painter, arrow, "down" if self.order[1] else "up", THEME.colors.accent)
            room.setRight(arrow.left() - 2)
        near = model.columns[max(0, section - _NEAR_COLUMNS) : section + _NEAR_COLUMNS]
        titles = Names(each.title for each in near)
        title = titles.cut(column.title, room.width(), self.fontMetrics().horizontalAdvance)
        painter.drawText(room, int(alignment), title)


class Table(QTableView):
    """The view of a `KeyedModel`. With `many`, several rows can be selected."""

    chosen = Signal(int)  # the user made this row the current one
    picked = Signal()  # the selection may have changed, also to nothing
    opened = Signal(int)  # by Enter or a double click
    drag_asked = Signal()
    sort_asked = Signal(int, bool)  # a column, and whether it is to descend

    def __init__(
        self, model: KeyedModel, name: str, many: bool = False, framed: bool = False
    ) -> None:
        super().__init__()
        self.rows = model
        self._shifting = False
        self._selected = self._current = self._visible = NO_KEYS
        self._top = 0
        self._names = defaultdict[int, Names](Names)  # those that each column has shown
        model.setParent(self)
        self.setAccessibleName(name)
        self.setProperty("framed", framed)
        self._header = _Header(Qt.Orientation.Horizontal, self)
        self.setHorizontalHeader(self._header)
        self.setModel(model)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self._size_columns()
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        modes = self.SelectionMode
        self.setSelectionMode(modes.ExtendedSelection if many else modes.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerItem)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.empty = EmptyState(self.viewport())
        model.about_to_shift.connect(self._remember_place)
        model.shifted.connect(self._restore_place)
        self.doubleClicked.connect(self._open)
        # A row can be chosen again, since something else may have been shown in between.
        self.pressed.connect(self._announce)
        self._header.setSectionsClickable(True)
        self._header.sectionPressed.disconnect()  # which would select the whole column
        self._header.sectionEntered.disconnect()
        self._header.sectionClicked.connect(self._ask_to_sort)

    def set_columns(self, columns: Sequence[Column]) -> None:
        """Changes the model's columns, and sizes them."""
        self._names.clear()
        self.rows.set_columns(columns)
        self._size_columns()

    def width_of(self, column: Column) -> int:
        """The pixels that a column starts with."""
        return (column.width or 6) * self.fontMetrics().horizontalAdvance("0") + 2 * _PADDING

    def width_for(self, text: str) -> int:
        """The pixels that a column needs to show a text whole."""
        return self.fontMetrics().horizontalAdvance(text[:_LONGEST_CELL]) + 2 * _PADDING + 2

    def allow_drags(self) -> None:
        """Lets the user start a drag, which emits `drag_asked`."""
        self.rows.item_flags |= Qt.ItemFlag.ItemIsDragEnabled
        self.setDragEnabled(True)

    def selectedIndexes(self) -> list[QModelIndex]:
        """Gives only the current cell. Qt asks before a drag, and a million would take seconds."""
        current = self.currentIndex()
        return [current] if self.selectionModel().isSelected(current) else []

    def startDrag(self, actions: Qt.DropAction) -> None:
        self.drag_asked.emit()

    def show_order(self, section: int | None, descending: bool = False) -> None:
        """Marks the heading of the sorted column, or none."""
        self._header.order = (section, descending)
        self._header.viewport().update()

    def selected_ranges(self) -> list[range]:
        """The selected rows as ranges. Qt's `selectedRows` takes many seconds for a million."""
        selection = self.selectionModel().selection()
        blocks = map(selection.at, range(selection.count()))
        return [range(block.top(), block.bottom() + 1) for block in blocks]

    def selected_rows(self) -> list[int]:
        """The selected rows, in order."""
        return sorted({row for rows in self.selected_ranges() for row in rows})

    def selected_keys(self) -> Keys:
        """The keys of the selected rows."""
        parts = [self.rows.keys[rows.start : rows.stop] for rows in self.selected_ranges()]
        return np.concatenate([NO_KEYS, *parts])

    def choose(self, row: int, section: int = 0) -> None:
        """Selects only this row, and scrolls to it."""
        index = self.rows.index(row, section)
        self.selectionModel().setCurrentIndex(index, _SELECT.ClearAndSelect | _SELECT.Rows)
        self.scrollTo(index)

    def keyboardSearch(self, search: str) -> None:
        """Does nothing, since the stock search would read every row."""

    def sizeHintForColumn(self, column: int) -> int:
        first = max(0, self.rowAt(0))
        rows = map(self.rows.cells, range(first, min(first + 50, self.rows.rowCount())))
        return max(map(self.width_for, ["", *(cells[column] for cells in rows if cells)]))

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        self.viewport().update()
        self._announce()
        self._report()

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        ends = {Qt.Key.Key_Home.value: 0, Qt.Key.Key_End.value: self.rows.rowCount() - 1}
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_current()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.selected_ranges():
            self._open(self.currentIndex())
        elif event.key() in ends and not event.modifiers() and self.rows.rowCount():
            self.choose(ends[event.key()])
        else:
            super().keyPressEvent(event)

    def copy_current(self) -> None:
        """Copies the current cell's text to the clipboard."""
        QGuiApplication.clipboard().setText(self.currentIndex().data() or "")

    def paintEvent(self, event: QPaintEvent) -> None:
        first = self.rowAt(0)
        if first < 0:
            return
        colors = THEME.colors
        height, width = self.rowHeight(first), self.viewport().width()
        top = self.rowViewportPosition(first)
        last = min(self.rows.rowCount(), first + self.viewport().height() // height + 2)
        selected = self.selected_ranges()
        current = self.currentIndex().row() if self.hasFocus() else -1
        shown = [(top + (row - first) * height, self.rows.cells(row)) for row in range(first, last)]
        with QPainter(self.viewport()) as painter:
            for row, (y, cells) in enumerate(shown, first):
                if any(row in rows for rows in selected):
                    painter.fillRect(0, y, width, height, QColor(colors.selection))
                elif row % 2:
                    painter.fillRect(0, y, width, height, QColor(colors.stripe))
                if row == current:
                    painter.fillRect(0, y, 2, height, QColor(colors.accent))
                if cells is None:
                    painter.fillRect(_PADDING, y + height // 2 - 3, 120, 6, QColor(colors.border))
            for section in range(len(self.rows.columns)):
                x = self.columnViewportPosition(section) + _PADDING
                room = self.columnWidth(section) - 2 * _PADDING
                if self.rows.columns[section].names:
                    self._learn_names(section, [cells[section] for _, cells in shown if cells])
                for row, (y, cells) in enumerate(shown if -room < x < width else (), first):
                    if cells and room > 0:
                        rect = QRect(x, y, room, height)
                        self.paint_cell(painter, rect, row, section, cells[section])

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        """Paints one cell. Subclasses override it to colour or draw cells."""
        self.paint_text(painter, rect, section, text)

    def paint_text(
        self, painter: QPainter, rect: QRect, section: int, text: str, color: str | None = None
    ) -> None:
        """Paints a cell's text, cut to fit. `color` is a field of the theme's colours."""
        if text:
            column = self.rows.columns[section]
            painter.setPen(getattr(THEME.colors, color or ("muted" if column.muted else "text")))
            metrics = painter.fontMetrics()
            if column.names:
                text = self._names[section].cut(text, rect.width(), metrics.horizontalAdvance)
            else:
                text = metrics.elidedText(text[:_LONGEST_CELL], _ELIDE, rect.width())
            painter.drawText(rect, _TO_RIGHT if column.numeric else _TO_LEFT, text)

    def _learn_names(self, section: int, names: list[str]) -> None:
        """Notes the names in view. Earlier ones count too, so scrolling seldom changes a cut."""
        if len(self._names[section]) > _MOST_NAMES:
            del self._names[section]
        self._names[section].add(names)

    def _size_columns(self) -> None:
        header, columns = self._header, self.rows.columns
        stretching = next((n for n, column in enumerate(columns) if not column.width), None)
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        for section, column in enumerate(columns):
            header.resizeSection(section, self.width_of(column))
        if stretching is None or stretching == len(columns) - 1:
            header.setStretchLastSection(True)
        else:
            header.setSectionResizeMode(stretching, QHeaderView.ResizeMode.Stretch)

    def _ask_to_sort(self, section: int) -> None:
        self.sort_asked.emit(section, self._header.order == (section, False))

    def _announce(self) -> None:
        current = self.currentIndex().row()
        if not self._shifting and any(current in rows for rows in self.selected_ranges()):
            self.chosen.emit(current)

    def _report(self) -> None:
        if not self._shifting:
            self.picked.emit()

    def _open(self, index: QModelIndex) -> None:
        self.opened.emit(index.row())

    def _remember_place(self) -> None:
        self._shifting = True
        self.setAutoScroll(False)
        keys, current = self.rows.keys, self.currentIndex().row()
        self._selected = self.selected_keys()
        self._current = keys[current : current + 1] if current >= 0 else NO_KEYS
        self._top = self.verticalScrollBar().value()
        self._visible = keys[self._top : self._top + self.verticalScrollBar().pageStep() + 1]

    def _restore_place(self) -> None:
        rows = np.sort(self.rows.rows_of(self._selected), kind="stable")
        selection, last_column = QItemSelection(), len(self.rows.columns) - 1
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
            selection.select(self.rows.index(run[0], 0), self.rows.index(run[-1], last_column))
        if selection != self.selectionModel().selection():
            self.selectionModel().select(selection, _SELECT.ClearAndSelect)
        current = self.rows.rows_of(self._current)
        if len(current) and current[0] != self.currentIndex().row():
            column = max(self.currentIndex().column(), 0)  # new columns leave no current cell
            index = self.rows.index(current[0], column)
            self.selectionModel().setCurrentIndex(index, _SELECT.NoUpdate)
        # At the very top with nothing selected, the view follows the head instead of a row.
        if self._top or (len(rows) and len(self._current_in_view())):
            self._keep_visible_rows()
        self._selected = self._current = self._visible = NO_KEYS
        self.setAutoScroll(True)
        self._shifting = False

    def _current_in_view(self) -> Keys:
        return self._visible[self._visible == self._current] if len(self._current) else NO_KEYS

    def _keep_visible_rows(self) -> None:
        # The current row keeps its place if it is in view; or else the first one that stays.
        for key in (*self._current_in_view(), *self._visible):
            if (row := self.rows.row_of(key)) is not None:
                self.updateGeometries()
                self.verticalScrollBar().setValue(row - int(np.argmax(self._visible == key)))
                return
        if len(self._visible) and self.rows.rowCount():
            self.updateGeometries()
            self.verticalScrollBar().setValue(int(np.sum(self.rows.keys < self._visible[0])))
