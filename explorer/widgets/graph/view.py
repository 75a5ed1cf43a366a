"""The widget that shows a graph."""

from collections.abc import Hashable

from PySide6.QtCore import QEvent, QMarginsF, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from explorer.widgets.basics import panel, plain_tip, row, tool_button
from explorer.widgets.graph.layout import Edge, Layout, lay_out, lay_out_downwards
from explorer.widgets.graph.model import MOST_NEIGHBOURS, Box, Fold, Graph, folded
from explorer.widgets.graph.painting import (
    box_size,
    label_size,
    paint_arrow,
    paint_box,
    paint_label,
)
from explorer.widgets.notices import EmptyState
from explorer.widgets.theme import THEME

_MARGINS = QMarginsF(16, 16, 16, 16)
_SMALLEST, _LEGIBLE, _LARGEST = 0.1, 0.6, 2.5
_GAIN_OF_TURNING = 1.1  # the least, in scale, for which a graph runs downwards
_ZOOM_STEP = 1.2
_UNFOLDED = 30  # more at a time
_ZOOMS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}
_DIRECTIONS = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}


class GraphView(QAbstractScrollArea):
    """Lays out and shows a `Graph`, which the user can zoom, drag, and walk with the arrow keys.

    A graph runs to the right, or downwards if that suits the view better when it first comes.
    Until the user zooms, the graph shrinks to fit as far as it stays legible.
    """

    chosen = Signal()  # `current` has changed
    opened = Signal(object)  # a Box, by a double click or Enter

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setMouseTracking(True)
        self.graph = self._whole = Graph()  # as it is shown, and before it was folded
        self._limits: dict[Fold, int] = {}
        self._shape: object = None  # all that the layout depends on
        self._lay_out = lay_out
        self._layout = lay_out({}, ())
        self._current: Hashable = None
        self._scale = 1.0
        self._least_scale: float | None = _LEGIBLE  # None while the user's own zoom holds
        self._dragged_from: QPoint | None = None
        self.empty = EmptyState(self.viewport())
        buttons = (
            tool_button("zoom_out", "Zoom out (−)", lambda: self._zoom(-1)),
            tool_button("zoom_in", "Zoom in (+)", lambda: self._zoom(1)),
            tool_button("fit", "Fit it all (0)", self.fit),
        )
        for each in buttons:
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # each has a key
        self._tools = panel(row(*buttons, spacing=0), "surface")
        self._tools.setParent(self)
        self._tools.adjustSize()
        for bar in (self.horizontalScrollBar(), self.verticalScrollBar()):
            bar.setSingleStep(20)

    @property
    def current(self) -> Box | None:
        """The box that was clicked, or that the keyboard is on."""
        return next((box for box in self.graph.boxes if box.id == self._current), None)

    def present(self, graph: Graph) -> None:
        """Shows a graph. With the same focus as before, the zoom and the user's place stay."""
        is_new = graph.focus != self._whole.focus
        if is_new:
            self._limits, self._current, self._least_scale = {}, None, _LEGIBLE
        self._whole, self.graph = graph, folded(graph, self._limits)
        sizes = {box.id: box_size(box, self.font()) for box in self.graph.boxes}
        edges = [Edge(a.source, a.target, label_size(a, self.font())) for a in self.graph.arrows]
        if is_new:
            across, down = (
                self._fitting(way(sizes, edges)) for way in (lay_out, lay_out_downwards)
            )
            self._lay_out = lay_out_downwards if down > across * _GAIN_OF_TURNING else lay_out
        if is_new or (sizes, edges) != self._shape:
            self._shape, self._layout = (sizes, edges), self._lay_out(sizes, edges)
            self._adjust()
        if is_new and graph.boxes:
            self._move(self._layout.boxes[graph.focus].center(), self._middle())
        self._tools.setVisible(bool(graph.boxes))
        self.viewport().update()

    def fit(self) -> None:
        """Shows all of the graph, however small that makes it."""
        self._least_scale = _SMALLEST
        self._adjust()

    def rect_of(self, id: Hashable) -> QRectF:
        """Where a box is in the viewport."""
        return self._transform().mapRect(self._layout.boxes[id])

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 110)

    def paintEvent(self, event: QPaintEvent) -> None:
        graph, layout, transform = self.graph, self._layout, self._transform()
        seen = transform.inverted()[0].mapRect(QRectF(event.rect())).marginsAdded(_MARGINS)
        arrows = zip(graph.arrows, layout.paths, layout.labels, strict=True)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(THEME.colors.surface))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(transform)
            ordered = sorted(arrows, key=lambda each: each[0].color != "faint")  # colours on top
            for arrow, path, _ in ordered:
                if seen.intersects(path.controlPointRect().marginsAdded(_MARGINS)):
                    paint_arrow(painter, arrow, path, self._current in (arrow.source, arrow.target))
            for arrow, _, rect in ordered:
                if seen.intersects(rect):
                    paint_label(painter, arrow, rect)
            for box in graph.boxes:
                if seen.intersects(rect := layout.boxes[box.id]):
                    paint_box(painter, box, rect, box.id == graph.focus, box.id == self._current)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._adjust()
        corner = self.viewport().geometry().bottomRight()
        self._tools.move(corner - self._tools.rect().bottomRight() - QPoint(4, 4))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ToolTip or not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(event.globalPos(), plain_tip(self._tip_at(event.pos())), self)
        return True

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_from = event.position().toPoint()
        if box := self._box_at(self._dragged_from):
            self._choose(box.id)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        spot = event.position().toPoint()
        if self._dragged_from is not None and event.buttons():
            self._move(self._point_at(self._dragged_from), QPointF(spot))
            self._dragged_from = spot
        elif self._box_at(spot):
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.viewport().unsetCursor()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragged_from is not None and not self._box_at(self._dragged_from):
            self._choose(None)
        self._dragged_from = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if box := self._box_at(event.position().toPoint()):
            self._open(box)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom(event.angleDelta().y() / 120, event.position())
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _DIRECTIONS and self.graph.boxes:
            self._walk(_DIRECTIONS[key])
        elif key in _ZOOMS:
            self._zoom(_ZOOMS[key])
        elif key == Qt.Key.Key_0:
            self.fit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current:
            self._open(self.current)
        else:
            super().keyPressEvent(event)

    def _choose(self, id: Hashable) -> None:
        if id != self._current:
            self._current = id
            self.viewport().update()
            self.chosen.emit()

    def _open(self, box: Box) -> None:
        if isinstance(box.id, Fold):
            self._limits[box.id] = self._limits.get(box.id, MOST_NEIGHBOURS) + _UNFOLDED
            self.present(self._whole)
        else:
            self.opened.emit(box)

    def _walk(self, direction: QPointF) -> None:
        """Goes to the nearest box that way, or at first to the focus."""
        boxes, id = self._layout.boxes, self.graph.focus
        if self._current in boxes:
            distances = {}
            for other, rect in boxes.items():
                offset = rect.center() - boxes[self._current].center()
                if (ahead := QPointF.dotProduct(offset, direction)) > 1:
                    distances[other] = ahead + 3 * (offset - direction * ahead).manhattanLength()
            id = min(distances, key=distances.__getitem__, default=self._current)
        if not QRectF(self.viewport().rect()).contains(self.rect_of(id)):
            self._move(boxes[id].center(), self._middle())
        self._choose(id)

    def _box_at(self, spot: QPoint) -> Box | None:
        point, rects = self._point_at(spot), self._layout.boxes
        return next((box for box in self.graph.boxes if rects[box.id].contains(point)), None)

    def _tip_at(self, spot: QPoint) -> str:
        if box := self._box_at(spot):
            return box.tip or f"{box.title}\n{box.detail}"
        point, labels = (
            self._point_at(spot),
            zip(self.graph.arrows, self._layout.labels, strict=True),
        )
        return next((each.tip or each.label for each, rect in labels if rect.contains(point)), "")

    def _zoom(self, steps: float, around: QPointF | None = None) -> None:
        spot = self._middle() if around is None else around
        point = self._point_at(spot.toPoint())
        self._least_scale = None
        self._scale = min(max(_SMALLEST, self._scale * _ZOOM_STEP**steps), _LARGEST)
        self._adjust()
        self._move(point, spot)

    def _adjust(self) -> None:
        """Sets the scale, unless the user has, and the ranges of the scroll bars."""
        size = self._layout.bounds.marginsAdded(_MARGINS).size()
        if self._least_scale:
            self._scale = max(self._fitting(self._layout), self._least_scale)
        view = self.viewport()
        for bar, needed, given in (
            (self.horizontalScrollBar(), size.width(), view.width()),
            (self.verticalScrollBar(), size.height(), view.height()),
        ):
            bar.setRange(0, max(0, int(needed * self._scale) - given))
            bar.setPageStep(given)
        view.update()

    def _fitting(self, layout: Layout) -> float:
        """The scale, up to 1, at which all of a layout is in view."""
        size, room = layout.bounds.marginsAdded(_MARGINS).size(), self.maximumViewportSize()
        return min(room.width() / size.width(), room.height() / size.height(), 1)

    def _move(self, point: QPointF, spot: QPointF) -> None:
        """Scrolls so that a point of the graph comes as near as it can to a spot in the view."""
        offset = (self._transform().map(point) - spot).toPoint()
        across, down = self.horizontalScrollBar(), self.verticalScrollBar()
        across.setValue(across.value() + offset.x())
        down.setValue(down.value() + offset.y())

    def _middle(self) -> QPointF:
        return QRectF(self.viewport().rect()).center()

    def _point_at(self, spot: QPoint) -> QPointF:
        return self._transform().inverted()[0].map(QPointF(spot))

    def _transform(self) -> QTransform:
        """From the graph to the view. A graph that is smaller than the view is in its middle."""
        bounds, scale = self._layout.bounds.marginsAdded(_MARGINS), self._scale
        spare = self.viewport().size().toSizeF() - bounds.size() * scale
        x = max(0, spare.width() / 2) - self.horizontalScrollBar().value() - bounds.left() * scale
        y = max(0, spare.height() / 2) - self.verticalScrollBar().value() - bounds.top() * scale
        return QTransform(scale, 0, 0, scale, round(x), round(y))
