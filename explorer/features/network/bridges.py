"""The map's left part: the nodes that bridges reach, and each bridge as an arrow in a lane."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen

from engine.backends import is_broker, is_remote
from engine.service.bridges.model import BridgeState, End
from engine.service.bridges.register import Report
from explorer.features.network.painting import box_at, color, paint_lines, paint_node
from explorer.text.bridges import TINTS, backlog_text, end_text
from explorer.widgets import icons

_FAR = QSize(150, 44)
_TAG = QSize(160, 38)
_GAP = 46  # on either side of the tags
_ROW = 54  # the least room for a node or a tag
_HEAD = 8
_LINES = {BridgeState.RUNNING: Qt.PenStyle.SolidLine, BridgeState.WAITING: Qt.PenStyle.DashLine}


class BridgeDiagram:
    """Lays out and paints a node's bridges, and the nodes that they reach."""

    def __init__(self, reports: Sequence[Report] = ()) -> None:
        lanes = [(each, (one.source, one.target)) for each in reports if (one := each.value)]
        self._far = dict(sorted({e.node: e for _, ends in lanes for e in ends if e.node}.items()))
        rows = {location: row for row, location in enumerate(self._far)}

        def height(ends: tuple[End, End]) -> float:
            found = [rows[end.node] for end in ends if end.node] or [len(rows)]
            return sum(found) / len(found)

        self._lanes = sorted(lanes, key=lambda lane: height(lane[1]))  # so that few cross
        self.width = _FAR.width() + _TAG.width() + 2 * _GAP if lanes else 0
        self.height = _ROW * max(len(lanes), len(rows))

    def sentences(self) -> list[str]:
        """Each bridge in words, for screen readers."""
        return [
            f"Bridge {each.name}, {' to '.join(map(end_text, ends))}: {each.status.state}."
            for each, ends in self._lanes
        ]

    def paint(self, painter: QPainter, here: QRect) -> None:
        """Paints the bridges to the left of `here`, which is this node's box."""
        left, middle = here.left() - self.width, here.center().y()

        def stacked(x: int, size: QSize, count: int) -> list[QRect]:
            step = max(self.height, 2 * middle - _ROW) / max(1, count)
            ys = (middle + min(step, 1.6 * _ROW) * (n - (count - 1) / 2) for n in range(count))
            return [box_at(QPointF(x + size.width() / 2, y), size) for y in ys]

        boxes = dict(zip(self._far, stacked(left, _FAR, len(self._far)), strict=True)) | {"": here}
        tags = stacked(left + _FAR.width() + _GAP, _TAG, len(self._lanes))
        landings = [end.node for _, ends in self._lanes for end in ends]
        for lane, ((report, ends), tag) in enumerate(zip(self._lanes, tags, strict=True)):
            turns = bool(ends[0].node) == bool(ends[1].node)  # both legs leave the same side
            for leg, end in enumerate(ends):
                box, earlier = boxes[end.node], landings[: 2 * lane + leg].count(end.node)
                y = box.top() + box.height() * (earlier + 0.5) / landings.count(end.node)
                is_lower = (boxes[ends[1 - leg].node].top(), 0) < (box.top(), leg)
                lift = 0
                if turns:
                    lift = 8 if is_lower else -8
                at_node = QPointF(box.right() + 1 if end.node else box.left(), y)
                at_tag = QPointF(tag.left() if end.node else tag.right(), tag.center().y() + lift)
                way = (at_tag, at_node) if leg else (at_node, at_tag)
                _paint_arrow(painter, *way, report.status.state)
            _paint_tag(painter, tag, report)
        for location, end in self._far.items():
            paint_node(painter, boxes[location], *_caption(end), is_here=False, is_online=True)


def _caption(end: End) -> tuple[str, str]:
    if is_broker(end.node):
        product, _, place = end.node_name.partition(" ")
        return product, place
    return ("Served node", end.node_name) if is_remote(end.node) else (end.node_name, "file")


def _paint_arrow(painter: QPainter, start: QPointF, tip: QPointF, state: BridgeState) -> None:
    ink, back = color(TINTS[state]), QPointF(-_HEAD if tip.x() > start.x() else _HEAD, 0)
    neck, bend = tip + back, QPointF((tip.x() - start.x()) / 2.5, 0)
    shaft = QPainterPath(start)
    shaft.cubicTo(start + bend, neck - bend, neck)
    painter.strokePath(shaft, QPen(ink, 1.5, _LINES.get(state, Qt.PenStyle.DotLine)))
    head = QPainterPath(tip)
    for side in (-1, 1):
        head.lineTo(neck + QPointF(0, side * _HEAD / 2))
    painter.fillPath(head, ink)


def _paint_tag(painter: QPainter, box: QRect, report: Report) -> None:
    status, ink = report.status, color(TINTS[report.status.state])
    painter.setPen(ink)
    painter.setBrush(color("surface"))
    painter.drawRect(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5))
    icons.draw(painter, QRect(box.left() + 7, box.center().y() - 7, 16, 16), "bridge", ink.name())
    state = f"{status.state}, {backlog_text(report)} to go" if status.backlog else status.state
    paint_lines(painter, box.adjusted(30, 2, -4, -2), report.name, state)
