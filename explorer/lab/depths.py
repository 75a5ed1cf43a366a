"""Each queue's depth over the lesson's clock, a row for each, so that no colour need name it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from engine.lab.scene import Role, Scene
from explorer.lab.lettering import LEFT, RIGHT, Text
from explorer.look.theme import THEME

_AXIS, _NUMBER = 18, 30
_LEAST_ROW, _MOST_ROW = 19, 64
_LEAST_TOP = 3


def clock_text(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


class Depths(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Depths")
        self.titles: dict[str, str] = {}
        self.series: dict[str, list[tuple[float, int]]] = {}

    def chart(self, scenes: Sequence[Scene]) -> None:
        self.titles = _titles(scenes[-1])
        self.series = {id: [] for id in self.titles}
        for moment, scene in _moments(scenes):
            for figure in scene.figures:
                if figure.id in self.series:
                    self.series[figure.id].append((moment, figure.count))
        self.setMinimumHeight(_AXIS + _LEAST_ROW * len(self.series))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.series:
            return
        colors, points = THEME.colors, [each for line in self.series.values() for each in line]
        now, top = max(at for at, _ in points), max(_LEAST_TOP, *(depth for _, depth in points))
        height = min(_MOST_ROW, (self.height() - _AXIS) / len(self.series))
        names = self.width() * 0.38
        plot = QRectF(names + 6, 3, self.width() - names - 6 - _NUMBER, height - 6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for id, line in self.series.items():
                name = QRectF(0, plot.top(), names, plot.height())
                number = QRectF(plot.right(), plot.top(), _NUMBER, plot.height())
                Text(self.titles[id], name, colors.muted, align=LEFT).paint(painter)
                Text(f"{line[-1][1]:,}", number, colors.text, 12, True, RIGHT).paint(painter)
                _staircase(
                    painter, plot, [(at / (int(now) + 1), depth / top) for at, depth in line]
                )
                plot.translate(0, height)
            axis = QRectF(plot.left(), plot.top() - 2, plot.width(), _AXIS - 2)
            if now >= 1:
                Text(clock_text(0), axis, colors.muted, 10, align=LEFT).paint(painter)
            Text(clock_text(now), axis, colors.muted, 10, align=RIGHT).paint(painter)


def _titles(scene: Scene) -> dict[str, str]:
    """Queues of the same title are told apart by their nodes."""
    titles = {each.id: each.title for each in scene.figures}
    queues = [each for each in scene.figures if each.role is Role.QUEUE]
    uses = Counter(each.title for each in queues)
    return {
        each.id: f"{titles[each.node]}: " * (uses[each.title] > 1) + each.title for each in queues
    }


def _moments(scenes: Sequence[Scene]) -> Iterator[tuple[float, Scene]]:
    """The clock stands still between waits, so the scenes of one second are spread over it."""
    for second, group in groupby(scenes, lambda scene: scene.seconds):
        together = list(group)
        yield from ((second + n / len(together), scene) for n, scene in enumerate(together))


def _staircase(painter: QPainter, plot: QRectF, shares: Sequence[tuple[float, float]]) -> None:
    """The last depth runs on a little, so that it can be seen."""
    corners = [plot.bottomLeft()]
    for across, up in shares:
        x = plot.left() + across * (plot.width() - 6)
        corners += QPointF(x, corners[-1].y()), QPointF(x, plot.bottom() - up * plot.height())
    corners.append(QPointF(plot.right(), corners[-1].y()))
    color = QColor(THEME.colors.accent)
    painter.fillRect(plot, QColor(THEME.colors.window))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(THEME.colors.selection))
    painter.drawPolygon(QPolygonF([*corners, plot.bottomRight()]))
    painter.setPen(QPen(color, 1.5))
    painter.drawPolyline(QPolygonF(corners))
