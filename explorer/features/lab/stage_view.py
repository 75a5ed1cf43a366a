"""The widget that shows the playback, and tells what the user points at."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
)
from PySide6.QtWidgets import QToolTip, QWidget

from engine.lab.scene import Figure, Role
from explorer.features.lab.captions import status
from explorer.features.lab.frame import Animation, Frame, Token
from explorer.features.lab.layout import StageLayout, box_around, plan
from explorer.features.lab.marks import Mark, marks, marks_in, name_of, piece_width
from explorer.features.lab.painting import paint_background, paint_messages
from explorer.features.lab.playback import Playback
from explorer.widgets.basics import plain_tip
from explorer.widgets.theme import THEME

_STEPS = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}
_CHOOSING = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Menu)


class StageView(QWidget):
    """Paints the playback's current frame, and signals which figure or message is chosen."""

    piece_chosen = Signal(object)
    figure_chosen = Signal(
        object, QPoint
    )  # a Figure, or None for the background; where on the screen

    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.setAccessibleName("Stage")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(320, 240)
        self.legend: set[Mark] = set()
        self._playback = playback
        self._animation = Animation(
            StageLayout(playback.before, self.size()), playback.before, playback.transition
        )
        self._background: tuple[object, QPixmap] = (None, QPixmap())
        self._current: str | None = None  # the figure that the keyboard is on
        playback.began.connect(lambda transition: self.explain(marks_in(transition)))
        playback.moved.connect(self.update)

    def clear(self) -> None:
        """Forgets the legend and the keyboard's place, for another lesson."""
        self.legend.clear()
        self._current = None

    def explain(self, marks: Iterable[Mark]) -> None:
        """Adds marks to the legend."""
        self.legend.update(marks)
        self.update()

    def frame(self) -> Frame:
        """The frame to draw now. The layout is made anew only if the size or the figures change."""
        playback, animation = self._playback, self._animation
        layout, scene = animation.layout, playback.transition.scene
        if layout.size != self.size() or animation.transition is not playback.transition:
            if (layout.size, layout.plan) != (self.size(), plan(scene)):
                layout = StageLayout(scene, self.size())
            self._animation = Animation(layout, playback.before, playback.transition)
        return self._animation.frame(playback.progress)

    def paintEvent(self, event: QPaintEvent) -> None:
        frame = self.frame()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._background_of(frame))
            paint_messages(painter, frame)
            if self.hasFocus() and (box := frame.layout.boxes.get(self._current or "")):
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.scale(frame.layout.scale, frame.layout.scale)
                painter.setPen(QPen(QColor(THEME.colors.text), 2))
                painter.drawRoundedRect(box.adjusted(-4, -4, 4, 4), 12, 12)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        found, place = self._at(event.position()), event.globalPosition().toPoint()
        if isinstance(found, Token):
            self.piece_chosen.emit(found.piece)
        elif found or event.button() == Qt.MouseButton.RightButton:
            self.figure_chosen.emit(found, place)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        shapes = Qt.CursorShape
        is_over = self._at(event.position())
        self.setCursor(shapes.PointingHandCursor if is_over else shapes.ArrowCursor)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        frame, key = self.frame(), Qt.Key(event.key())
        figures = {each.id: each for each in frame.figures}
        ids = [None, *sorted(figures, key=frame.layout.centre)]
        current = self._current if self._current in figures else None
        if key in _STEPS:
            self._current = id = ids[(ids.index(current) + _STEPS[key]) % len(ids)]
            self.setAccessibleDescription(_describe(figures[id]) if id else "")
            self.update()
        elif key in _CHOOSING:
            box = frame.layout.boxes[current] if current else frame.layout.room
            place = self.mapToGlobal((box.center() * frame.layout.scale).toPoint())
            self.figure_chosen.emit(figures.get(current or ""), place)
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            found = self._at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tip(_describe(found) if found else ""), self)
            return True
        return super().event(event)

    def _background_of(self, frame: Frame) -> QPixmap:
        """All that stands still. It is cached, since it takes longer to draw than what moves."""
        ratio = self.devicePixelRatioF()
        look = (frame.layout, frame.figures, frame.remark, {*self.legend}, THEME.colors, ratio)
        if look != self._background[0]:
            pixmap = QPixmap(self.size() * ratio)
            pixmap.setDevicePixelRatio(ratio)
            with QPainter(pixmap) as painter:
                paint_background(painter, frame, self.legend)
            self._background = look, pixmap
        return self._background[1]

    def _at(self, position: QPointF) -> Token | Figure | None:
        frame = self.frame()
        point = position * (1 / frame.layout.scale)
        for token in reversed(frame.tokens):
            if box_around(token.at, piece_width(token.piece.message) + 4, 32).contains(point):
                return token
        under = [each for each in frame.figures if frame.layout.boxes[each.id].contains(point)]
        return min(under, key=lambda figure: figure.role is Role.NODE, default=None)


def _describe(subject: Token | Figure) -> str:
    if isinstance(subject, Figure):
        return f"{subject.title}\n{status(subject)}".strip()
    words = (mark.value for mark in marks(subject.piece, subject.motion))
    return f"{name_of(subject.piece.message)}\n{', '.join(words)}"
