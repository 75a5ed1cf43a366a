"""A low bar chart, in which a range of bars can be chosen by dragging or with the keys."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from explorer.widgets.theme import THEME

_MARGIN = 14
_BAR_HEIGHT = 28
_LEAST_HEIGHT = 2  # so that one among thousands is still seen
_STEPS = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}


def paint_bars(
    painter: QPainter, rect: QRectF, counts: Sequence[int], most: int, color: str
) -> None:
    """Paints bars side by side, so that a count of `most` fills the height."""
    width, ink = rect.width() / max(1, len(counts)), QColor(color)
    for bar, count in enumerate(counts):
        if count:
            left, right = (round(rect.left() + each * width) for each in (bar, bar + 1))
            height = max(_LEAST_HEIGHT, round(rect.height() * count / most))
            top = round(rect.bottom()) - height
            painter.fillRect(left, top, max(1, right - left - 1), height, ink)


class Histogram(QWidget):
    """Bars above a line of captions. `describe` words a range of bars, while it is pointed at."""

    chosen = Signal(int, int)  # the first bar, and the one behind the last
    dismissed = Signal()  # by a right click or Escape

    def __init__(self, name: str, describe: Callable[[int, int], str]) -> None:
        super().__init__()
        self.counts: Sequence[int] = ()
        self.marked: Sequence[int] | None = None
        self.captions = ("", "", "")
        self._describe = describe
        self._anchor: int | None = None  # where a range began
        self._pointed: int | None = None
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedHeight(_BAR_HEIGHT + self.fontMetrics().height() + 6)

    @property
    def is_choosing(self) -> bool:
        """Whether a range is being chosen, so that the bars should stay as they are."""
        return self._anchor is not None

    def present(
        self, counts: Sequence[int], marked: Sequence[int] | None, captions: tuple[str, str, str]
    ) -> None:
        """Shows the counts, a part of each that stands out, and captions from left to right."""
        if len(counts) != len(self.counts):
            self._point_at(None)
        self.counts, self.marked, self.captions = counts, marked, captions
        self.setAccessibleDescription(" ".join(captions))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.counts:
            return
        colors, most, plot = THEME.colors, max(self.counts), self._plot()
        left, middle, right = self.captions
        with QPainter(self) as painter:
            if span := self._span():
                width = plot.width() / len(self.counts)
                band = QRectF(plot.left() + span[0] * width, 0, (span[1] - span[0]) * width, 0)
                band.setBottom(plot.bottom())
                painter.fillRect(band, QColor(colors.selection))
                middle = self._describe(*span)
            painter.fillRect(QRectF(_MARGIN, plot.bottom(), plot.width(), 1), QColor(colors.border))
            paint_bars(painter, plot, self.counts, most, colors.outline)
            marked = self.counts if self.marked is None else self.marked
            paint_bars(painter, plot, marked, most, colors.accent)
            line = QRectF(_MARGIN, plot.bottom() + 2, plot.width(), self.fontMetrics().height())
            painter.setPen(colors.muted)
            widths = list(map(self.fontMetrics().horizontalAdvance, (left, middle, right)))
            if widths[1] + 2 * max(widths[0], widths[2]) + 2 * _MARGIN < line.width():
                painter.drawText(line, Qt.AlignmentFlag.AlignLeft, left)
                painter.drawText(line, Qt.AlignmentFlag.AlignRight, right)
            painter.setPen(colors.text if span else colors.muted)
            painter.drawText(line, Qt.AlignmentFlag.AlignHCenter, middle)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.counts:
            bar = self._bar_at(event)
            self._point_at(bar, anchor=bar)
        elif event.button() == Qt.MouseButton.RightButton:
            self._dismiss()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.counts:
            self._point_at(self._bar_at(event), self._anchor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.is_choosing:
            self._point_at(self._bar_at(event), self._anchor)
            self._choose()

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._point_at(0 if self.counts else None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, pointed = event.key(), self._pointed or 0
        if key in _STEPS and self.counts:
            extends = Qt.KeyboardModifier.ShiftModifier in event.modifiers()
            anchor = pointed if self._anchor is None else self._anchor
            self._point_at(self._within(pointed + _STEPS[key]), anchor if extends else None)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose()
        elif key == Qt.Key.Key_Escape:
            self._dismiss()
        else:
            super().keyPressEvent(event)

    def _plot(self) -> QRectF:
        return QRectF(_MARGIN, 2, self.width() - 2 * _MARGIN, _BAR_HEIGHT)

    def _within(self, bar: int) -> int:
        return max(0, min(bar, len(self.counts) - 1))

    def _bar_at(self, event: QMouseEvent) -> int:
        share = (event.position().x() - _MARGIN) / self._plot().width()
        return self._within(int(share * len(self.counts)))

    def _point_at(self, bar: int | None, anchor: int | None = None) -> None:
        self._pointed, self._anchor = bar, anchor
        self.update()

    def _span(self) -> tuple[int, int] | None:
        ends = [each for each in (self._pointed, self._anchor) if each is not None]
        return (min(ends), max(ends) + 1) if ends else None

    def _choose(self) -> None:
        span = self._span()
        self._point_at(None)
        if span and any(self.counts[slice(*span)]):
            self.chosen.emit(*span)

    def _dismiss(self) -> None:
        if self.is_choosing:
            self._point_at(None)
        else:
            self.dismissed.emit()
