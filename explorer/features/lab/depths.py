"""Each queue's depth over the lesson's clock, a row for each, so that no colour need name it."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from engine.lab.scene import Role, Scene
from explorer.features.lab.text import LEFT, RIGHT, FittedText, text_width
from explorer.widgets.theme import THEME

TYPE_SIZE = 12
_MOST_ROW, _LEAST_TOP = 64, 3
_LONGEST_IDLE, _SCENES_IN_A_SECOND = 2, 3


def clock_text(seconds: float) -> str:
    """A time on the lesson's clock, such as 0:01:30."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


class DepthChart(QWidget):
    """A small step chart of each queue's depth."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Depths")
        self.titles: dict[str, str] = {}
        self.series: dict[str, list[tuple[float, int]]] = {}  # places, from 0 to 1, and depths
        self.jumps: list[float] = []  # the places where the clock's axis is cut short
        self._seconds, self._size = 0.0, TYPE_SIZE

    def set_type_size(self, pixels: int) -> None:
        """Sets the size of its text, and with it the least height of its rows."""
        self._size = pixels
        self.setMinimumHeight((pixels + 7) * (len(self.series) + 1))
        self.update()

    def chart(self, scenes: Sequence[Scene]) -> None:
        """Plots these scenes, which are all that the lesson has shown so far."""
        self.titles, self._seconds = _titles(scenes[-1]), scenes[-1].seconds
        self.series = {id: [] for id in self.titles}
        places, self.jumps = _axis(scenes)
        for place, scene in zip(places, scenes, strict=True):
            for figure in scene.figures:
                if figure.id in self.series:
                    self.series[figure.id].append((place, figure.count))
        self.set_type_size(self._size)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.series:
            return
        colors, size = THEME.colors, self._size
        top = max(_LEAST_TOP, *(depth for line in self.series.values() for _, depth in line))
        height = min(_MOST_ROW, (self.height() - size - 6) / len(self.series))
        widest = max(text_width(title, size) for title in self.titles.values())
        names, numbers = min(self.width() * 0.42, widest + 2), 2.5 * size
        plot = QRectF(names + 8, 3, self.width() - names - 8 - numbers, height - 6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for id, line in self.series.items():
                name = QRectF(0, plot.top() - 3, names, height)
                number = QRectF(plot.right(), name.top(), numbers, height)
                FittedText(self.titles[id], name, colors.muted, size, align=LEFT).paint(painter)
                FittedText(f"{line[-1][1]:,}", number, colors.text, size, True, RIGHT).paint(
                    painter
                )
                _staircase(painter, plot, [(at, depth / top) for at, depth in line])
                for jump in self.jumps:
                    gap = QRectF(_across(plot, jump) - 2, name.top(), 4, height)
                    painter.fillRect(gap, QColor(colors.surface))
                plot.translate(0, height)
            axis = QRectF(plot.left(), plot.top() - 2, plot.width(), size + 4)
            for seconds, side in {0: LEFT, self._seconds: RIGHT}.items():
                FittedText(clock_text(seconds), axis, colors.muted, size - 2, align=side).paint(
                    painter
                )


def _titles(scene: Scene) -> dict[str, str]:
    """The title of each queue, by its id. Equal ones are told apart by their nodes."""
    titles = {each.id: each.title for each in scene.figures}
    queues = [each for each in scene.figures if each.role is Role.QUEUE]
    uses = Counter(each.title for each in queues)
    return {
        each.id: f"{titles[each.node]}: {each.title}" if uses[each.title] > 1 else each.title
        for each in queues
    }


def _axis(scenes: Sequence[Scene]) -> tuple[list[float], list[float]]:
    """The places of the scenes and of the jumps.

    The clock stands still between waits, so a second with many scenes is stretched. A long wait
    is cut short, or it would squeeze all else.
    """
    places, jumps, end, last = list[float](), [], 0.0, scenes[0].seconds
    for second, group in groupby(scenes, lambda scene: scene.seconds):
        idle, count, last = max(0, second - last - 1), len(list(group)), second
        if idle > _LONGEST_IDLE:
            jumps.append(end + _LONGEST_IDLE / 2)
        start, width = end + min(idle, _LONGEST_IDLE), max(1, count / _SCENES_IN_A_SECOND)
        places += (start + width * n / count for n in range(count))
        end = start + width
    return [each / end for each in places], [each / end for each in jumps]


def _across(plot: QRectF, share: float) -> float:
    """The x of a place on the time axis. The last depth runs on a little, to be seen."""
    return plot.left() + share * (plot.width() - 6)


def _staircase(painter: QPainter, plot: QRectF, shares: Sequence[tuple[float, float]]) -> None:
    corners = [plot.bottomLeft()]
    for across, up in shares:
        x = _across(plot, across)
        corners += QPointF(x, corners[-1].y()), QPointF(x, plot.bottom() - up * plot.height())
    corners.append(QPointF(plot.right(), corners[-1].y()))
    color = QColor(THEME.colors.accent)
    painter.fillRect(plot, QColor(THEME.colors.window))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(THEME.colors.selection))
    painter.drawPolygon(QPolygonF([*corners, plot.bottomRight()]))
    painter.setPen(QPen(color, 1.5))
    painter.drawPolyline(QPolygonF(corners))
