"""Lines side by side, with what differs marked."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView

from engine.bodies.difference import Pair, common_start
from engine.bodies.text.marks import marked
from explorer.text.wording import one_line
from explorer.widgets.table import Table
from explorer.widgets.table_model import NO_KEYS, Column, ComputedModel
from explorer.widgets.theme import THEME, fixed_font

_LEAD = 10  # characters of a line's start, and ahead of a change that lies far to the right


class DifferenceView(Table):
    """A table of two columns, which shows pairs of lines and tints those that differ."""

    def __init__(self, name: str) -> None:
        super().__init__(ComputedModel((Column("", 0), Column("", 0)), self._cells), name)
        self.setFont(fixed_font())
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)
        self._pairs: Sequence[Pair] = ()
        self.changed = NO_KEYS

    def display(self, titles: tuple[str, str], pairs: Sequence[Pair]) -> None:
        """Shows these lines under two titles, scrolled to the first difference."""
        self.rows.set_keys(NO_KEYS)
        self.set_columns([Column(title, 0) for title in titles])
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._pairs = pairs
        self.changed = np.flatnonzero([left != right for left, right in pairs])
        self.rows.set_keys(np.arange(len(pairs)))
        if len(self.changed):
            self.updateGeometries()
            self.verticalScrollBar().setValue(int(self.changed[0]) - 3)

    def go_to_change(self, backwards: bool) -> None:
        """Moves to the start of the next run of changed lines, or of the one before."""
        starts = self.changed[np.diff(self.changed, prepend=-2) > 1]
        if len(starts):
            row = self.currentIndex().row()
            if backwards:
                number = np.searchsorted(starts, row) - 1
            else:
                number = np.searchsorted(starts, row + 1)
            self.choose(int(starts[number % len(starts)]))

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        pair, colors = self._pairs[row], THEME.colors
        if pair.left != pair.right:
            wash = colors.added_wash if section else colors.danger_wash
            missing = pair[section] is None
            painter.fillRect(rect.adjusted(-5, 0, 6, 0), QColor(colors.window if missing else wash))
        if pair.left is not None and pair.right is not None and pair.left != pair.right:
            before, own, after = _parts(pair.left, pair.right, section)
            advance = self.fontMetrics().horizontalAdvance
            if advance(before) > rect.width() * 2 // 3:
                before = f"{before[:_LEAD]}…{before[-_LEAD:]}"
            change = QRect(
                rect.left() + advance(before), rect.top(), advance(own) or 2, rect.height()
            )
            painter.fillRect(change & rect, QColor(colors.added if section else colors.removed))
            text = before + own + after
        self.paint_text(painter, rect, section, text)

    def _cells(self, row: int) -> Sequence[str]:
        return [_line(each or "") for each in self._pairs[row]]


def _line(text: str) -> str:
    return one_line(marked(text).rstrip("\r\n").replace("\t", "    "))


def _parts(left: str, right: str, side: int) -> tuple[str, str, str]:
    """What one side has before, within and after the change. Within it, nothing is invisible."""
    start = common_start(left, right)
    tail = common_start(left[start:][::-1], right[start:][::-1])
    line = right if side else left
    own = line[start : len(line) - tail]
    shown = (
        " ".join(marked(each, True) for each in own.split(" "))
        if own.strip()
        else marked(own, True)
    )
    return _line(line[:start]), shown.replace("\n", ""), _line(line[len(line) - tail :])
