"""Nodes, links and backlogs. Each state has a line and a word of its own, not only a colour."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from engine.service.bridges.register import Report
from engine.service.channels.survey import LinkStatus, Survey
from explorer.features.network.bridges import BridgeDiagram
from explorer.features.network.painting import box_at, color, paint_node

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
    """The map of the nodes that are linked or bridged to this one."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Map of the network")
        self._survey = Survey()
        self._columns: list[list[str]] = []
        self._bridges = BridgeDiagram()

    @property
    def is_empty(self) -> bool:
        """Whether there is no link and no bridge to draw."""
        return not (self._survey.spans or self._bridges.width)

    def present(self, survey: Survey, bridges: Sequence[Report] = ()) -> None:
        """Shows this network and these bridges."""
        self._survey, self._columns = survey, columns(survey)
        self._bridges = diagram = BridgeDiagram(bridges)
        width = (len(self._columns) - 1) * _CELL.width() + _NODE.width() + self._bow_room()
        height = max(max(map(len, self._columns)) * _CELL.height(), diagram.height + 3 * _MARGIN)
        self.setMinimumSize(diagram.width + width + 2 * _MARGIN, height)
        sentences = [*map(self._sentence, survey.spans), *diagram.sentences()]
        self.setAccessibleDescription(" ".join(sentences))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        centres = self._centres()
        curves = [self._curve(span, centres) for span in self._survey.spans]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), color("surface"))
            painter.setPen(color("muted"))
            painter.drawText(_MARGIN, self.height() - 6, _LEGEND if curves else "")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for span, curve in zip(self._survey.spans, curves, strict=True):
                look = self._look(span)
                painter.strokePath(curve, QPen(color(look.color), 2, look.line))
            if self._bridges.width:
                self._bridges.paint(painter, box_at(centres[self._survey.here], _NODE))
            for name, centre in centres.items():
                self._paint_node(painter, name, centre)
            for span, curve in zip(self._survey.spans, curves, strict=True):
                self._paint_labels(painter, span, curve)

    def _bow_room(self) -> int:
        spans, last = self._survey.spans, self._columns[-1]
        return _BOW + 20 if any(_rows_apart(span, last) > 1 for span in spans) else 0

    def _curve(self, span: LinkStatus, centres: dict[str, QPointF]) -> QPainterPath:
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
        room = self.width() - self._bridges.width - self._bow_room() if self._columns else 0
        step = min(1.5 * _CELL.width(), (room - 2 * _MARGIN - _NODE.width()) / max(1, gaps))
        left = self._bridges.width + (room - gaps * step) / 2
        return {
            name: QPointF(left + x * step, self.height() * (y + 0.5) / len(column))
            for x, column in enumerate(self._columns)
            for y, name in enumerate(column)
        }

    def _look(self, span: LinkStatus) -> _Look:
        return _PAUSED if span.paused else {True: _UP, False: _DOWN, None: _UNKNOWN}[span.up]

    def _sentence(self, span: LinkStatus) -> str:
        ends = zip(span.ends, span.backlogs, strict=True)
        waiting = "".join(f", {count:,} waiting at {end}" for end, count in ends if count)
        return f"{' to '.join(span.ends)}: {self._look(span).word}, cost {span.cost}{waiting}."

    def _paint_node(self, painter: QPainter, name: str, centre: QPointF) -> None:
        is_here = name == self._survey.here
        is_online = is_here or name in self._survey.online
        state = "this node" if is_here else "connected" if is_online else "out of reach"
        paint_node(painter, box_at(centre, _NODE), name, state, is_here, is_online)

    def _paint_labels(self, painter: QPainter, span: LinkStatus, curve: QPainterPath) -> None:
        """Paints the state and the cost on the line, and beside it each backlog with an arrow."""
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
        painter.setPen(color(edge))
        painter.setBrush(color(fill))
        painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
        painter.setPen(color("text"))
        painter.drawText(box, int(Qt.AlignmentFlag.AlignCenter), text)


def _rows_apart(span: LinkStatus, column: list[str]) -> int:
    """How many rows lie between a link's ends; 0 unless both are in that column."""
    one, other = span.ends
    return abs(column.index(one) - column.index(other)) if {one, other} <= {*column} else 0


def columns(survey: Survey) -> list[list[str]]:
    """The nodes' names in columns, by the number of links from this node.

    Nodes follow the order of those that lead to them, so that few links cross.
    """
    neighbours: dict[str, list[str]] = {}
    for one, other in (span.ends for span in survey.spans):
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    found, seen = [[survey.here]], {survey.here}
    for column in found:
        beyond = (far for near in column for far in sorted(neighbours.get(near, ())))
        if fresh := [name for name in dict.fromkeys(beyond) if name not in seen]:
            seen.update(fresh)
            found.append(fresh)
    return found
