"""Nodes, links and backlogs. Each state has a line and a word of its own, not only a colour."""

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from engine.service.channels.survey import Span, Survey
from explorer.look import icons
from explorer.look.theme import THEME
from explorer.network.layout import columns
from explorer.wording import one_line

_NODE = QSize(118, 44)
_CELL = QSize(230, 108)  # the least room for a node and its links
_MARGIN = 14
_BOW = 90  # how far a link swings out to pass other nodes of its column
_LEGEND = (
    "On each link: its state, and any cost above 1. Beside it: messages that wait to go that way."
)


class _Look(NamedTuple):
    word: str
    color: str
    line: Qt.PenStyle


_UP = _Look("up", "accent", Qt.PenStyle.SolidLine)
_DOWN = _Look("down", "second_series", Qt.PenStyle.DashLine)
_PAUSED = _Look("paused", "muted", Qt.PenStyle.DashDotLine)
_UNKNOWN = _Look("unknown", "muted", Qt.PenStyle.DotLine)


class NetworkMap(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Map of the network")
        self._survey = Survey()
        self._columns: list[list[str]] = []

    def present(self, survey: Survey) -> None:
        self._survey, self._columns = survey, columns(survey)
        width = (len(self._columns) - 1) * _CELL.width() + _NODE.width() + self._bow_room()
        self.setMinimumSize(width + 2 * _MARGIN, max(map(len, self._columns)) * _CELL.height())
        self.setAccessibleDescription(" ".join(map(self._sentence, survey.spans)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        centres = self._centres()
        curves = [self._curve(span, centres) for span in self._survey.spans]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), _color("surface"))
            painter.setPen(_color("muted"))
            painter.drawText(_MARGIN, self.height() - 6, _LEGEND)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for span, curve in zip(self._survey.spans, curves, strict=True):
                look = self._look(span)
                painter.strokePath(curve, QPen(_color(look.color), 2, look.line))
            for name, centre in centres.items():
                self._paint_node(painter, name, centre)
            for span, curve in zip(self._survey.spans, curves, strict=True):
                self._paint_facts(painter, span, curve)

    def _bow_room(self) -> int:
        spans, last = self._survey.spans, self._columns[-1]
        return _BOW + 20 if any(_rows_apart(span, last) > 1 for span in spans) else 0

    def _curve(self, span: Span, centres: dict[str, QPointF]) -> QPainterPath:
        one, other = (centres[end] for end in span.ends)
        side = QPointF(_NODE.width() / 2 * (1 if other.x() >= one.x() else -1), 0)
        rows = max(_rows_apart(span, column) for column in self._columns)
        curve = QPainterPath(one if rows == 1 else one + side)
        if rows > 1:
            bow = side + QPointF(_BOW, 0)
            curve.cubicTo(one + bow, other + bow, other + side)
        else:
            curve.lineTo(other if rows else other - side)
        return curve

    def _centres(self) -> dict[str, QPointF]:
        gaps = len(self._columns) - 1
        room = self.width() - self._bow_room() if self._columns else 0
        step = min(1.5 * _CELL.width(), (room - 2 * _MARGIN - _NODE.width()) / max(1, gaps))
        left = (room - gaps * step) / 2
        return {
            name: QPointF(left + x * step, self.height() * (y + 0.5) / len(column))
            for x, column in enumerate(self._columns)
            for y, name in enumerate(column)
        }

    def _look(self, span: Span) -> _Look:
        return _PAUSED if span.paused else {True: _UP, False: _DOWN, None: _UNKNOWN}[span.up]

    def _sentence(self, span: Span) -> str:
        ends = zip(span.ends, span.backlogs, strict=True)
        waiting = "".join(f", {count:,} waiting at {end}" for end, count in ends if count)
        return f"{' to '.join(span.ends)}: {self._look(span).word}, cost {span.cost}{waiting}."

    def _paint_node(self, painter: QPainter, name: str, centre: QPointF) -> None:
        is_here, is_online = name == self._survey.here, name in self._survey.online
        box = QRect(centre.toPoint(), _NODE).translated(-_NODE.width() // 2, -_NODE.height() // 2)
        line = Qt.PenStyle.SolidLine if is_online else Qt.PenStyle.DashLine
        painter.setPen(QPen(_color("accent" if is_here else "faint"), 1.5, line))
        painter.setBrush(_color("selection" if is_here else "window"))
        painter.drawRoundedRect(box, 7, 7)
        icon = QRect(box.left() + 8, box.center().y() - 7, 16, 16)
        icons.draw(painter, icon, "node", THEME.colors.muted)
        room = box.adjusted(30, 4, -4, -4)
        state = "this node" if is_here else "connected" if is_online else "out of reach"
        for text, color, side in (
            (one_line(name), "text", Qt.AlignmentFlag.AlignTop),
            (state, "muted", Qt.AlignmentFlag.AlignBottom),
        ):
            painter.setPen(_color(color))
            short = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room.width())
            painter.drawText(room, int(Qt.AlignmentFlag.AlignLeft | side), short)

    def _paint_facts(self, painter: QPainter, span: Span, curve: QPainterPath) -> None:
        """The state and the cost on the line, and beside it each backlog, pointing its way."""
        look, middle = self._look(span), curve.pointAtPercent(0.5)
        cost = f", cost {span.cost:,}" if span.cost > 1 else ""
        self._paint_tag(painter, middle, look.word + cost, "surface", look.color)
        along = curve.pointAtPercent(1) - curve.pointAtPercent(0)
        arrows = "→←" if along.x() > 0 else "←→" if along.x() else "↓↑" if along.y() > 0 else "↑↓"
        lift = self.fontMetrics().height() + 6
        for count, arrow, side in zip(span.backlogs, arrows, (-1, 1), strict=True):
            if count:
                place = middle + (QPointF(0, lift) if along.x() else QPointF(3.5 * lift, 0)) * side
                self._paint_tag(painter, place, f"{count:,} {arrow}", "note_wash", "outline")

    def _paint_tag(self, painter: QPainter, at: QPointF, text: str, fill: str, edge: str) -> None:
        metrics = self.fontMetrics()
        box = QRectF(0, 0, metrics.horizontalAdvance(text) + 14, metrics.height() + 3)
        box.moveCenter(at)
        painter.setPen(_color(edge))
        painter.setBrush(_color(fill))
        painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
        painter.setPen(_color("text"))
        painter.drawText(box, int(Qt.AlignmentFlag.AlignCenter), text)


def _rows_apart(span: Span, column: list[str]) -> int:
    """0 unless both ends are in that column."""
    one, other = span.ends
    return abs(column.index(one) - column.index(other)) if {one, other} <= {*column} else 0


def _color(name: str) -> QColor:
    return QColor(getattr(THEME.colors, name))
