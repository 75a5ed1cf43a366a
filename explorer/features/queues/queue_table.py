"""The rows of the overview: what each queue holds, how fast it moves, and how that is painted."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent

from engine import Capability, QueueInfo, QueueKind
from engine.model.activity import Vitals
from engine.model.wording import counted
from explorer.state.rates import Pace
from explorer.state.workspace import Workspace
from explorer.text.wording import duration_text, one_line, rate_text, size_text, stored_size
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.theme import THEME

_ROOMY_DIGITS = 135  # a table this wide has room for all of the columns


class QueueRow(NamedTuple):
    """All that one row of the overview is made from."""

    info: QueueInfo
    holder: QueueInfo  # an alias's target, or else the same
    vitals: Vitals
    pace: Pace
    dead: int

    @property
    def stores(self) -> bool:
        """Whether it keeps messages, which a topic does not."""
        return self.holder.kind is not QueueKind.TOPIC


class Measure(NamedTuple):
    """A column of the overview, with how to word its cells and how to sort by it."""

    column: Column
    text: Callable[[QueueRow], str]
    order: Callable[[QueueRow], Any] | None  # None is by name


def traits(info: QueueInfo) -> list[str]:
    """A queue's notable settings, each in a few words."""
    settings = info.settings
    marks = {
        "temporary": info.temporary,
        f"alias of {settings.target}": settings.target,
        f"selector {one_line(settings.selector or '')}": settings.selector,
        "transactional": settings.transactional,
        "journaled": settings.journal,
        "traced": settings.trace,
        f"at most {settings.max_messages or 0:,} messages": settings.max_messages,
        f"at most {size_text(settings.max_bytes or 0)}": settings.max_bytes,
        "sending paused": settings.send_paused,
        "receiving paused": settings.receive_paused,
    }
    return [mark for mark, applies in marks.items() if applies]


def use_of(info: QueueInfo) -> list[str]:
    """A broker's queue's consumers, and messages in flight or scheduled, as far as it told them."""
    words = [] if "consumers" in info.unknown else [counted(info.consumers, "consumer")]
    held = {"in flight": info.locked, "scheduled": info.delayed}
    return [*words, *(f"{count:,} {state}" for state, count in held.items() if count)]


def pace_text(rate: float) -> str:
    """Messages a second, or a question mark if that is unknown."""
    return "?" if np.isnan(rate) else rate_text(rate)


def _number(
    title: str,
    width: int,
    value: Callable[[QueueRow], float],
    show: Callable[[Any], str],
    needs: str = "",
) -> Measure:
    """A column of numbers. `needs` names the count that it rests on, which may be unknown."""

    def text(row: QueueRow) -> str:
        if needs in row.holder.unknown:
            return "?"
        return show(value(row)) if row.stores or value(row) else ""

    return Measure(Column(title, width, numeric=True), text, value)


def _consumers(row: QueueRow) -> int:
    return row.info.consumers if row.info.is_on_broker else row.vitals.receivers


def _age_text(row: QueueRow) -> str:
    oldest = row.vitals.oldest_at
    if oldest is None or not row.holder.depth:
        return ""
    return duration_text(max(0, int(time.time() - oldest)))


def _growth_text(row: QueueRow) -> str:
    if not row.stores:
        return ""
    return "?" if np.isnan(row.pace.growth) else f"{row.pace.growth:+,}"


def _size_text(row: QueueRow) -> str:
    return stored_size(row.holder) if row.stores else ""


def _notes(row: QueueRow) -> str:
    return "  ·  ".join(filter(None, (one_line(row.info.label), ", ".join(traits(row.info)))))


_count_text = "{:,}".format
NAME = Measure(Column("Queue", 0), lambda row: row.info.address, None)
_TREND = Measure(
    Column("Last minute", 11),
    _growth_text,
    lambda row: row.pace.growth,
)
_FLOW = (
    _number("Messages", 10, lambda row: row.holder.depth, _count_text, "depth"),
    _TREND,
    _number("In/s", 6, lambda row: row.pace.arriving, pace_text, "arrived"),
    _number("Out/s", 6, lambda row: row.pace.leaving, pace_text, "departed"),
)
_AGE = Measure(Column("Oldest", 8, True), _age_text, lambda row: -(row.vitals.oldest_at or np.inf))
_CONSUMERS = _number("Consumers", 11, _consumers, _count_text, "consumers")
_DEAD = _number("Dead", 6, lambda row: row.dead, _count_text)
_UNACKNOWLEDGED = _number("In flight", 9, lambda row: row.holder.locked, _count_text, "locked")
_EXTRAS = (
    Measure(Column("Size", 9, True), _size_text, lambda row: row.holder.size),
    Measure(Column("Notes", 30, muted=True), _notes, lambda row: _notes(row).casefold()),
)


class QueueTable(Table):
    """The overview's table. Its items are addresses, which `row_of` turns into rows."""

    def __init__(self, workspace: Workspace, row_of: Callable[[str], QueueRow | None]) -> None:
        model = ListModel[str]([NAME.column], self._cells, str)
        self.measures = [NAME]
        super().__init__(model, "Queues")
        self.list = model
        self.order = (NAME, False)  # and whether it descends
        self._row_of = row_of
        self._workspace = workspace
        self.choose_columns()

    def choose_columns(self) -> None:
        """Shows the columns that suit the selected node and fit the width."""
        open_node = self._workspace.open_node
        is_traced = open_node is None or open_node.can(Capability.TRACING)
        held = (_AGE, _CONSUMERS, _DEAD) if is_traced else (_CONSUMERS, _UNACKNOWLEDGED)
        roomy = self.width() >= _ROOMY_DIGITS * self.fontMetrics().horizontalAdvance("0")
        measures = [NAME, *_FLOW, *held]
        if roomy:
            measures += _EXTRAS
        if measures != self.measures:
            self.measures = measures
            self.set_columns([each.column for each in measures])
        self.sort_by(*self.order)

    def sort_by(self, measure: Measure, descending: bool) -> None:
        """Notes the order and marks its heading. The overview does the sorting."""
        self.order = (measure, descending) if measure in self.measures else (NAME, False)
        self.show_order(self.measures.index(self.order[0]), self.order[1])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.choose_columns()

    def paint_cell(self, painter: QPainter, rect: QRect, row: int, section: int, text: str) -> None:
        measure = self.measures[section]
        if measure is not _TREND:
            is_nothing = section > 0 and text in ("0", "?")
            color = "faint" if is_nothing else "danger" if measure is _DEAD else None
            self.paint_text(painter, rect, section, text, color)
        elif (
            text
            and (item := self._row_of(self.list.items[row]))
            and (open_node := self._workspace.open_node)
        ):
            depths = open_node.rates.series(item.holder.address, time.monotonic()).depth
            _paint_sparkline(painter, rect.adjusted(0, 6, 0, -6), depths)

    def _cells(self, address: str) -> list[str]:
        row, open_node = self._row_of(address), self._workspace.open_node
        if row and open_node and open_node.trouble:
            return [
                "?" if each.column.numeric or each is _TREND else each.text(row)
                for each in self.measures
            ]
        return [each.text(row) if row else "" for each in self.measures]


def _paint_sparkline(painter: QPainter, rect: QRect, depths: Any) -> None:
    """Paints the depths from least to greatest, so that a change shows in a deep queue too."""
    known = np.flatnonzero(~np.isnan(depths))
    painter.fillRect(rect.x(), rect.bottom(), rect.width(), 1, QColor(THEME.colors.border))
    if not len(known) or not (span := np.ptp(depths[known])):
        return
    xs = rect.left() + np.arange(len(depths)) * rect.width() / (len(depths) - 1)
    ys = rect.bottom() + 0.5 - (depths - depths[known].min()) * rect.height() / span
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(THEME.colors.accent), 1))
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):  # between the gaps
        painter.drawPolyline(list(map(QPointF, xs[run].tolist(), ys[run].tolist())))
    painter.restore()
