"""The table of groups, in which those of the second level lie indented under the first."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent

from engine.operations.grouping.fields import FAILURE
from engine.operations.grouping.groups import Group
from engine.operations.ranks import rank
from explorer.features.messages.groups.summary import Entry, Summary
from explorer.shared.cells import column_of
from explorer.text.groups import group_text, share_text, time_titles
from explorer.text.times import ZONE
from explorer.text.wording import clock_text, one_line, time_text
from explorer.widgets import icons
from explorer.widgets.histogram import paint_bars
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.theme import THEME

_VALUE, _SIZE, _SHARE, _FIRST, _LAST, _BARS = range(6)
_ORDERS: dict[int, Callable[[Group], Any]] = {
    _VALUE: lambda group: rank(group.values[-1]) or b"\xff",
    _SIZE: lambda group: group.size,
    _SHARE: lambda group: group.size,
    _FIRST: lambda group: group.first or 0,
    _LAST: lambda group: group.last or 0,
}
_INDENT = 18
_LONGEST_VALUE = 1000
_LEAST_VALUE_PIXELS = 220


def _columns(value: str, first: str, last: str) -> tuple[Column, ...]:
    return (
        Column(value, 0),
        Column("Messages", 9, numeric=True),
        Column("Share", 5, numeric=True, muted=True),
        Column(first, 8, muted=True),
        Column(last, 8, muted=True),
        Column("Over Time", 9),
    )


class Line(NamedTuple):
    """A row of the table. Only one of the first level has an entry."""

    group: Group
    entry: Entry | None = None

    @property
    def can_open(self) -> bool:
        """Whether there are several groups inside it."""
        return bool(self.entry and self.entry.inner_count > 1)


class GroupTable(Table):
    """Shows a `Summary`'s groups, and tells when the user chooses or opens some."""

    groups_chosen = Signal(object)  # their codes
    toggled = Signal(object)  # the code of a group that is to be opened or closed
    copy_asked = Signal()

    def __init__(self) -> None:
        self.lines = ListModel[Line](
            _columns("", "First", "Last"), self._cells, lambda line: line.group.code
        )
        self._summary = Summary()
        self._order = (_SIZE, True)
        self._chosen: frozenset[int] = frozenset()
        self._is_presenting = False
        super().__init__(self.lines, "Groups", many=True)
        self.picked.connect(self._tell_chosen)
        self.opened.connect(self._toggle)
        self.sort_asked.connect(self._sort)
        self.show_order(*self._order)

    def present(self, summary: Summary, chosen: frozenset[int]) -> None:
        """Shows the summary's groups, with the chosen ones selected."""
        self._is_presenting = True
        if summary is not self._summary:
            self._summary = summary
            self._fill()
        self._chosen = chosen
        if self._selected_codes() != chosen:
            self._select(chosen)
        self._is_presenting = False

    def codes(self) -> frozenset[int]:
        """The codes of the groups that have a row."""
        return frozenset(line.group.code for line in self.lines.items)

    def all_groups(self) -> list[Group]:
        """The groups that have a row, in their order."""
        return list(map(_fullest, self.lines.items))

    def selected_groups(self) -> list[Group]:
        """The groups whose rows are selected."""
        return [_fullest(self.lines.items[row]) for row in self.selected_rows()]

    def needed_height(self, most_rows: int) -> int:
        """The pixels that its heading and its rows take, if no more than so many are in view."""
        rows = max(1, min(self.lines.rowCount(), most_rows))
        heading = self.horizontalHeader().sizeHint().height()
        return heading + rows * self.verticalHeader().defaultSectionSize() + 2

    def copy_current(self) -> None:
        self.copy_asked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row, key = self.currentIndex().row(), event.key()
        if key == Qt.Key.Key_Escape:
            self.clearSelection()
        elif key not in (Qt.Key.Key_Left, Qt.Key.Key_Right) or row < 0:
            super().keyPressEvent(event)
        elif self.lines.items[row].entry:
            if self._is_open(self.lines.items[row]) == (key == Qt.Key.Key_Left):
                self._toggle(row)
        elif key == Qt.Key.Key_Left:
            self.choose(next(each for each in range(row, -1, -1) if self.lines.items[each].entry))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and self._is_on_arrow(event):
            self._toggle(self.rowAt(round(event.position().y())))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._is_on_arrow(event):
            self.mousePressEvent(event)
        else:
            super().mouseDoubleClickEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        line = self.lines.items[row]
        if section == _VALUE:
            self._paint_value(painter, rect, line)
        elif section == _BARS:
            plot, bars = QRectF(rect.adjusted(0, 5, 0, -5)), line.group.bars
            painter.fillRect(QRectF(plot.x(), plot.bottom(), plot.width(), 1), THEME.colors.outline)
            paint_bars(painter, plot, bars, max(bars, default=0), THEME.colors.accent)
        else:
            self.paint_text(painter, rect, section, text)

    def _paint_value(self, painter: QPainter, rect: QRect, line: Line) -> None:
        if line.can_open:
            arrow = QRect(rect.left(), rect.center().y() - 5, 12, 12)
            icons.draw(
                painter, arrow, "down" if self._is_open(line) else "next", THEME.colors.muted
            )
        if len(self._summary.grouping.fields) > 1:
            rect = rect.adjusted(_INDENT if line.entry else 2 * _INDENT, 0, 0, 0)
        value, detail = self._value(line.group), self._detail(line)
        if line.entry and self._summary.grouping.fields[0] == FAILURE:
            value = _short_type(value)
        is_missing = line.group.values[-1] is None
        self.paint_text(painter, rect, _VALUE, value, "muted" if is_missing else None)
        rest = rect.adjusted(painter.fontMetrics().horizontalAdvance(value) + 12, 0, 0, 0)
        if rest.width() > 2 * _INDENT:
            self.paint_text(painter, rest, _VALUE, detail, "muted")

    def _cells(self, line: Line) -> tuple[str, ...]:
        group = line.group
        return (
            "\n".join(filter(None, (self._value(group), self._detail(line)))),
            f"{group.size:,}",
            share_text(group.size, max(group.size, self._summary.total)),
            _time_text(group.first),
            _time_text(group.last),
            "",
        )

    def _value(self, group: Group) -> str:
        field = self._summary.grouping.fields[len(group.values) - 1]
        return one_line(group_text(field, group.values[-1])[:_LONGEST_VALUE])

    def _detail(self, line: Line) -> str:
        """What a closed group holds: the largest group inside it, and how many there are."""
        if not (line.entry and line.entry.inner):
            return ""
        count, largest = line.entry.inner_count, line.entry.inner[0]
        if self._is_open(line):
            listed = len(line.entry.inner)
            return f"the {listed:,} largest of {count:,} groups" if listed < count else ""
        if count == 1:
            return "" if largest.values[-1] is None else self._value(largest)
        return f"({count:,})  {self._value(largest)}, …"

    def _fill(self) -> None:
        self.lines.set_items(list(self._arranged()))
        fields = self._summary.grouping.fields
        title = " › ".join(column_of(field).title for field in fields)
        first, last = time_titles(self._summary.grouping, self._summary.is_on_broker)
        if (columns := _columns(title, first, last)) != tuple(self.lines.columns):
            self.set_columns(columns)
        self._fit_columns()

    def _arranged(self) -> Iterator[Line]:
        order, descends = _ORDERS[self._order[0]], self._order[1]
        entries = self._summary.entries
        for entry in sorted(entries, key=lambda each: order(each.group), reverse=descends):
            yield (line := Line(entry.group, entry))
            if self._is_open(line):
                yield from map(Line, sorted(entry.inner, key=order, reverse=descends))

    def _fit_columns(self) -> None:
        """Sizes the times by their texts, and drops the least telling columns if room is short."""
        timeline = self._summary.timeline
        ends = [timeline.edge(0), timeline.edge(timeline.bars)] if timeline else []
        widths = [self.width_of(each) for each in self.lines.columns]
        needed = max((len(_time_text(each)) for each in ends), default=0)
        needed = max(needed, len(self.lines.columns[_FIRST].title))
        widths[_FIRST] = widths[_LAST] = self.width_of(Column("", needed))
        room = self.viewport().width() - _LEAST_VALUE_PIXELS - widths[_SIZE]
        for section in (_FIRST, _LAST, _BARS, _SHARE):
            is_shown = widths[section] <= room and bool(timeline or section == _SHARE)
            self.setColumnHidden(section, not is_shown)
            if is_shown:
                self.setColumnWidth(section, widths[section])
                room -= widths[section]

    def _sort(self, section: int, descending: bool) -> None:
        if section in _ORDERS:
            self._order = (section, descending)
            self.show_order(*self._order)
            self._fill()

    def _is_open(self, line: Line) -> bool:
        return line.can_open and line.group.code in self._summary.wishes.opened

    def _is_on_arrow(self, event: QMouseEvent) -> bool:
        return event.position().x() < self.columnViewportPosition(_VALUE) + _INDENT + 8

    def _toggle(self, row: int) -> None:
        if row >= 0 and self.lines.items[row].can_open:
            self.toggled.emit(self.lines.items[row].group.code)

    def _selected_codes(self) -> frozenset[int]:
        return frozenset(self.lines.items[row].group.code for row in self.selected_rows())

    def _select(self, codes: frozenset[int]) -> None:
        selection = QItemSelection()
        for row, line in enumerate(self.lines.items):
            if line.group.code in codes:
                selection.select(self.lines.index(row, _VALUE), self.lines.index(row, _BARS))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def _tell_chosen(self) -> None:
        if not self._is_presenting and (codes := self._selected_codes()) != self._chosen:
            self._chosen = codes
            self.groups_chosen.emit(codes)


def _fullest(line: Line) -> Group:
    """A row's group, or the only one inside it, which has the same messages and one more value."""
    return line.entry.inner[0] if line.entry and line.entry.inner_count == 1 else line.group


def _short_type(name: str) -> str:
    """An exception's type without its namespace, which would fill the row."""
    last = name.rpartition(".")[2]
    return last if last[:1].isupper() and " " not in name else name


def _time_text(timestamp: float | None) -> str:
    """Today's time to the second, and any other with its date to the minute."""
    if timestamp is None:
        return "unknown"
    if ZONE.moment(timestamp).date() == ZONE.today():
        return clock_text(timestamp)
    return time_text(timestamp)[:16] + ZONE.mark
