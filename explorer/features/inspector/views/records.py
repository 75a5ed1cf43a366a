"""A body's records as a table that sorts by any column."""

from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from engine.bodies.tables import sorted_rows
from engine.bodies.tree import TOP, FieldTable, Shape, Tree
from explorer.features.inspector.views.fields import FieldView, cell_text
from explorer.state.tasks import Latest, Tasks
from explorer.widgets.table_model import NO_KEYS, Column, ComputedModel, Keys
from explorer.widgets.theme import THEME

_MEASURED_ROWS = 30
_WIDEST = 40


class RecordView(FieldView):
    """The table view of a body."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__(ComputedModel([Column("", 0)], self._cells), "Records")
        self._table: FieldTable | None = None
        self._sorting = Latest(tasks, self)
        self.sort_asked.connect(self._sort)

    def display(self, tree: Tree, table: FieldTable | None) -> None:
        """Shows one of a tree's tables, or nothing for None."""
        self._sorting.cancel()
        self.rows.set_keys(NO_KEYS)
        self.tree, self._table = tree, table
        self.show_order(None)
        if table:
            rows = [table.row(row) for row in range(min(table.row_count, _MEASURED_ROWS))]
            columns = [
                self._column(title, [row[section] for row in rows if row[section] != TOP])
                for section, title in enumerate(table.columns)
            ]
            number = Column("#", len(f"{table.row_count:,}") + 1, numeric=True, muted=True)
            self.set_columns([number, *columns, Column("", 0)])
            self.rows.set_keys(np.arange(table.row_count))

    def current_field(self) -> int | None:
        fields, position = self._fields(), self._position()
        if position < 0:
            return None
        row, section = divmod(position, fields.shape[1])
        field = int(fields[self.rows.keys[row], section])
        return None if field == TOP else field

    def fields_in_order(self) -> tuple[Sequence[int], int]:
        return self._fields()[self.rows.keys].ravel().data, self._position()

    def select(self, position: int) -> None:
        row, section = divmod(position, self._fields().shape[1])
        self.choose(row, section + 1)

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        if (row, section) == (self.currentIndex().row(), self.currentIndex().column()):
            painter.setPen(QColor(THEME.colors.accent))
            painter.drawRect(rect.adjusted(-5, 1, 4, -2))
        self.paint_text(painter, rect, section, text)

    def _fields(self) -> "np.ndarray[tuple[int, ...], np.dtype[np.intc]]":
        table = self._table
        cells = np.frombuffer(table.cells if table else b"", np.intc)
        return cells.reshape(-1, len(table.columns) if table else 1)

    def _position(self) -> int:
        index, width = self.currentIndex(), self._fields().shape[1]
        if index.row() < 0:
            return -1
        return index.row() * width + min(max(index.column(), 1), width) - 1

    def _column(self, title: str, fields: list[int]) -> Column:
        texts = [cell_text(title, False), *map(self.value_text, fields)]
        numeric = bool(fields) and all(self.tree.shapes[each] == Shape.NUMBER for each in fields)
        return Column(texts[0], min(_WIDEST, max(len(title) + 2, *map(len, texts)) + 1), numeric)

    def _cells(self, row: int) -> Sequence[str]:
        fields = self._table.row(row) if self._table else ()
        return [f"{row + 1:,}", *map(self.value_text, fields), ""]

    def _sort(self, section: int, descending: bool) -> None:
        tree, table = self.tree, self._table
        if table is None or section > len(table.columns):
            return

        def work() -> Iterator[Keys | None]:
            if section:
                yield np.array((yield from sorted_rows(tree, table, section - 1, descending)))
            else:
                yield np.arange(table.row_count)[:: -1 if descending else 1]

        def show(rows: Keys) -> None:
            self.show_order(section, descending)
            self.rows.set_keys(rows, ascending=False)
            self.scrollToTop()

        self._sorting.run(work, show)
