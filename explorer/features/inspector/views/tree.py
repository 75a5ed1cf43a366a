"""A body's fields as a tree. Its rows are the numbers of the fields in view, in an array."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from engine.bodies.tree import TOP, Tree
from explorer.features.inspector.views.fields import FieldView, cell_text
from explorer.widgets import icons
from explorer.widgets.table_model import NO_KEYS, Column, ComputedModel, Keys
from explorer.widgets.theme import THEME

_INDENT = 14
_OPEN_AT_FIRST = 200  # rows


class TreeView(FieldView):
    """The tree view of a body, with each field's name, value and type."""

    def __init__(self) -> None:
        columns = (Column("Name", 30), Column("Value", 0), Column("Type", 16, muted=True))
        super().__init__(ComputedModel(columns, self._cells), "Fields")
        self._parents = np.empty(0, np.intc)
        self.opened.connect(self._toggle)

    def display(self, tree: Tree) -> None:
        """Shows a tree, with as many levels open as fit in a few screens."""
        self.rows.set_keys(NO_KEYS)
        self.tree, self._parents = tree, np.frombuffer(tree.parents, np.intc)
        shown = level = self._children([TOP])
        for depth in range(len(tree)):
            level = self._children(level.tolist())
            if not len(level) or (depth and len(shown) + len(level) > _OPEN_AT_FIRST):
                break
            shown = _merged(shown, level)
            if len(shown) > _OPEN_AT_FIRST:
                break
        self.rows.set_keys(shown)

    def current_field(self) -> int | None:
        row = self.currentIndex().row()
        return int(self.rows.keys[row]) if row >= 0 else None

    def fields_in_order(self) -> tuple[Sequence[int], int]:
        field = self.current_field()
        return range(len(self.tree)), -1 if field is None else field

    def select(self, position: int) -> None:
        closed = [each for each in self.tree.lineage(position)[:-1] if not self._is_open(each)]
        self.rows.set_keys(_merged(self.rows.keys, self._children(closed)))
        self.choose(self.rows.row_of(position) or 0)

    def expand(self, field: int, wholly: bool = False) -> None:
        """Opens a branch by one level, or with `wholly` all the way down."""
        below = np.arange(field + 1, self.tree.ends[field]) if wholly else self._children([field])
        self.rows.set_keys(_merged(self._without_below(field), below))

    def collapse(self, field: int) -> None:
        """Closes a branch."""
        self.rows.set_keys(self._without_below(field))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        field, key = self.current_field(), Qt.Key
        if field is None or event.key() not in (key.Key_Left, key.Key_Right, key.Key_Asterisk):
            super().keyPressEvent(event)
        elif event.key() != key.Key_Left:
            if event.key() == key.Key_Asterisk or not self._is_open(field):
                self.expand(field, wholly=event.key() == key.Key_Asterisk)
        elif self._is_open(field):
            self.collapse(field)
        elif self.tree.parents[field] != TOP:
            self.select(self.tree.parents[field])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if self._is_on_arrow(event):
            self._toggle(self.currentIndex().row())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._is_on_arrow(event):
            self.mousePressEvent(event)
        else:
            super().mouseDoubleClickEvent(event)

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        field, color = int(self.rows.keys[row]), None
        if section == 0:
            rect.setLeft(min(rect.left() + self._indent(field), rect.right() - 3 * _INDENT))
            if self.tree.ends[field] > field + 1:
                arrow = QRect(rect.left() - 2, rect.center().y() - 5, 12, 12)
                name = "down" if self._is_open(field) else "next"
                icons.draw(painter, arrow, name, THEME.colors.muted)
            rect.setLeft(rect.left() + _INDENT)
        elif section == 1:
            color = self.value_color(field)
        self.paint_text(painter, rect, section, text, color)

    def _cells(self, field: int) -> Sequence[str]:
        tree = self.tree
        name = cell_text(tree.names[field], self.revealing)
        return name, self.value_text(field), cell_text(tree.kinds[field], False)

    def _indent(self, field: int) -> int:
        return _INDENT * (len(self.tree.lineage(field)) - 1)

    def _is_on_arrow(self, event: QMouseEvent) -> bool:
        index: QModelIndex = self.indexAt(event.position().toPoint())
        if index.column() != 0 or event.button() != Qt.MouseButton.LeftButton:
            return False
        edge = self.columnViewportPosition(0) + self._indent(int(self.rows.keys[index.row()]))
        return edge <= event.position().x() <= edge + 2 * _INDENT

    def _is_open(self, field: int) -> bool:
        return self.tree.ends[field] > field + 1 and self.rows.row_of(field + 1) is not None

    def _toggle(self, row: int) -> None:
        field = int(self.rows.keys[row])
        if self._is_open(field):
            self.collapse(field)
        else:
            self.expand(field)

    def _children(self, parents: list[int]) -> Keys:
        return np.flatnonzero(np.isin(self._parents, np.array(parents, np.intc), kind="table"))

    def _without_below(self, field: int) -> Keys:
        first, end = np.searchsorted(self.rows.keys, [field + 1, self.tree.ends[field]])
        return np.delete(self.rows.keys, slice(first, end))


def _merged(keys: Keys, others: Keys) -> Keys:
    return np.insert(keys, np.searchsorted(keys, others), others)
