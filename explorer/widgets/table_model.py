"""Table models whose rows are known by key, so that a view can keep its place while they change."""

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from explorer.widgets.basics import plain_tip

T = TypeVar("T")
Keys = NDArray[np.int64]
Index = QModelIndex | QPersistentModelIndex

NO_KEYS: Keys = np.empty(0, np.int64)
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ROOT = QModelIndex()
_TEXT_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole)


class Column(NamedTuple):
    """A column's title, width and style."""

    title: str
    width: int  # in digits; 0 takes what is left
    numeric: bool = False
    muted: bool = False
    names: bool = False  # its cells are cut where they differ least, and not at their end


class KeyedModel(QAbstractTableModel):
    """A model with a key for each row. Subclasses give `cells`, and call `set_keys` to change."""

    about_to_shift = Signal()
    shifted = Signal()

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns = columns
        self.keys = NO_KEYS
        self.item_flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        self._count = 0
        self._sorter: NDArray[np.intp] | None = None

    def cells(self, row: int) -> Sequence[str] | None:
        """The texts of a row, or None while it is still being read. It never waits."""
        raise NotImplementedError

    def set_keys(self, keys: Keys, ascending: bool = True) -> None:
        """Replaces the rows with those of these keys.

        Rows come and go at the end, whatever changed; the view follows its own by their keys.
        """
        self.about_to_shift.emit()
        if len(keys) < self._count:
            self.beginRemoveRows(ROOT, len(keys), self._count - 1)
            self._count = len(keys)
            self.endRemoveRows()
        self.keys = keys
        self._sorter = None if ascending else np.argsort(keys)
        self.take_rows()
        if len(keys) > self._count:
            self.beginInsertRows(ROOT, self._count, len(keys) - 1)
            self._count = len(keys)
            self.endInsertRows()
        self.shifted.emit()
        self.repaint()

    def set_columns(self, columns: Sequence[Column]) -> None:
        """Replaces the columns. The view keeps its place."""
        self.about_to_shift.emit()
        self.beginResetModel()
        self.columns = columns
        self.endResetModel()
        self.shifted.emit()

    def take_rows(self) -> None:
        """Lets a subclass switch to its new data, just as the new keys come into force."""

    def repaint(self) -> None:
        """Tells the view that any cell may have changed."""
        if self._count:
            self.dataChanged.emit(
                self.index(0, 0), self.index(self._count - 1, len(self.columns) - 1)
            )

    def rows_of(self, keys: Keys) -> NDArray[np.intp]:
        """The rows of those of `keys` that are here."""
        if not len(self.keys):
            return np.empty(0, np.intp)
        rows = np.searchsorted(self.keys, keys, sorter=self._sorter).clip(max=len(self.keys) - 1)
        if self._sorter is not None:
            rows = self._sorter[rows]
        return np.compress(self.keys[rows] == keys, rows)

    def row_of(self, key: int) -> int | None:
        """The row of a key, or None if it has none."""
        rows = self.rows_of(np.array([key]))
        return int(rows[0]) if len(rows) else None

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return self.item_flags if index.isValid() else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (*_TEXT_ROLES, Qt.ItemDataRole.ToolTipRole) or not index.isValid():
            return None
        cells = self.cells(index.row())
        text = cells[index.column()] if cells else ""
        return text if role in _TEXT_ROLES else plain_tip(text[:1000])

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == Qt.ItemDataRole.DisplayRole:
                return self.columns[section].title
            if role == Qt.ItemDataRole.ToolTipRole:
                return plain_tip(self.columns[section].title)
            if role == Qt.ItemDataRole.TextAlignmentRole:
                return RIGHT if self.columns[section].numeric else LEFT
        return None


class ComputedModel(KeyedModel):
    """Rows whose cells follow from their keys."""

    def __init__(self, columns: Sequence[Column], cells: Callable[[int], Sequence[str]]) -> None:
        super().__init__(columns)
        self._cells = cells

    def cells(self, row: int) -> Sequence[str]:
        return self._cells(int(self.keys[row]))


class ListModel(KeyedModel, Generic[T]):
    """Rows that are all in memory. `identify` says which of two lists' items are the same."""

    def __init__(
        self,
        columns: Sequence[Column],
        cells: Callable[[T], Sequence[str]],
        identify: Callable[[T], Hashable] = id,
    ) -> None:
        super().__init__(columns)
        self.items: Sequence[T] = ()
        self._coming: Sequence[T] = ()
        self._cells = cells
        self._identify = identify
        self._known: dict[Hashable, int] = {}
        self._fresh_keys = count()

    def set_items(self, items: Sequence[T]) -> None:
        """Replaces the items. Those that stay keep their keys, and so their selection."""
        self._coming = items
        known, identities = self._known, list(map(self._identify, items))
        self._known = {each: known.get(each) or next(self._fresh_keys) + 1 for each in identities}
        self.set_keys(
            np.array([self._known[each] for each in identities], np.int64), ascending=False
        )

    def take_rows(self) -> None:
        self.items = self._coming

    def cells(self, row: int) -> Sequence[str]:
        return self._cells(self.items[row])
