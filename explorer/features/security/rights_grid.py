"""Rows of check boxes, one for each of the four rights."""

from collections.abc import Collection

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from engine.model.rights import Right
from explorer.widgets.basics import column, label, panel
from explorer.widgets.fields import Switch

_MEANINGS = {
    Right.SEND: "Send messages",
    Right.PEEK: "Read, search and watch messages",
    Right.RECEIVE: "Peek, and take, move, delete or purge messages",
    Right.MANAGE: "Create, configure and delete the queue",
}


class RightsRow:
    """A check box for each right.

    `given` are the rights that it has anyway, which cannot be taken away here.
    """

    def __init__(self, granted: Collection[Right], given: Collection[Right] = ()) -> None:
        self._granted = granted
        self._given = given
        self.boxes = {right: Switch("", right in granted or right in given) for right in Right}
        for right, box in self.boxes.items():
            box.setAccessibleName(right.capitalize())
            box.setEnabled(right not in given)
            box.setToolTip("Given by a wider right" if right in given else _MEANINGS[right])
        self.boxes[Right.RECEIVE].toggled.connect(self._include_peek)
        self._include_peek(self.boxes[Right.RECEIVE].value())

    def value(self) -> set[Right]:
        """The rights that are granted. A box that cannot be changed keeps what it had before."""
        return {
            right
            for right, box in self.boxes.items()
            if (box.value() if self._is_free(right) else right in self._granted)
        }

    def _is_free(self, right: Right) -> bool:
        is_included = right is Right.PEEK and self.boxes[Right.RECEIVE].value()
        return right not in self._given and not is_included

    def _include_peek(self, receives: bool) -> None:
        peek = self.boxes[Right.PEEK]
        peek.setEnabled(self._is_free(Right.PEEK))
        peek.setChecked(receives or Right.PEEK in (*self._granted, *self._given))


class RightsGrid(QScrollArea):
    """A scrolling grid with a column for each right."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(14)
        self._grid.setVerticalSpacing(6)
        self._grid.setColumnStretch(0, 1)
        self._grid.addWidget(label(heading, "muted"), 0, 0)
        for section, right in enumerate(Right, 1):
            self._grid.addWidget(label(right.capitalize(), "muted"), 0, section)
        self.setWidget(panel(column(self._grid, None, margins=(0, 0, 8, 0))))
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(120)

    def add(self, first: QWidget, rights: RightsRow) -> None:
        """Adds a row of boxes, after a widget that says whose they are."""
        line = self._grid.rowCount()
        self._grid.addWidget(first, line, 0)
        for section, box in enumerate(rights.boxes.values(), 1):
            self._grid.addWidget(box, line, section, Qt.AlignmentFlag.AlignHCenter)
