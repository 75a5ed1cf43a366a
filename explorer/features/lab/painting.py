"""Draws a frame. The screen, a PNG and an SVG all get this same drawing."""

from collections.abc import Collection
from math import dist

from PySide6.QtCore import QBuffer, QIODevice, QLineF, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QImageWriter, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtSvg import QSvgGenerator

from engine.lab.scene import Figure, Role
from explorer.features.lab.captions import captions
from explorer.features.lab.frame import Frame, Token
from explorer.features.lab.layout import StageLayout, box_around
from explorer.features.lab.marks import Mark, monogram, name_of
from explorer.features.lab.pieces import REACH, paint_legend, paint_tokens
from explorer.features.lab.routes import Point, Way, between
from explorer.features.lab.text import FittedText, text_width
from explorer.widgets import icons
from explorer.widgets.theme import THEME

_ICONS = {Role.PRODUCER: "send", Role.CONSUMER: "client", Role.TOPIC: "topic", Role.QUEUE: "queue"}
_MOST_TAGS = 4  # with more in flight, their labels would hide each other
_CORNER = 12
_SHARPNESS = 2  # a PNG's pixels for each of the stage's


def paint(painter: QPainter, frame: Frame, legend: Collection[Mark]) -> None:
    """Draws a whole frame, with a legend of these marks."""
    paint_background(painter, frame, legend)
    paint_messages(painter, frame)


def paint_background(painter: QPainter, frame: Frame, legend: Collection[Mark]) -> None:
    """Draws all that stands still during a transition: figures, wires, remark and legend."""
    layout, colors = frame.layout, THEME.colors
    _begin(painter, layout)
    painter.fillRect(layout.room, QColor(colors.surface))
    for figure in frame.figures:
        if figure.role is Role.LINK:
            _cable(painter, layout, figure)
    for figure in frame.figures:
        if figure.role is Role.NODE:
            _node(painter, layout, figure)
    for way in layout.wires.values():
        _wire(painter, way)
    for figure in frame.figures:
        if figure.role is Role.LINK:
            _plug(painter, layout.boxes[figure.id], figure)
        elif figure.role is not Role.NODE:
            _card(painter, layout, figure)
        for text in captions(layout, figure):
            if text.box.bottom() > layout.boxes[figure.id].bottom():  # it may lie over a line
                _box(painter, text.box.adjusted(-6, 0, 6, 0), 8, colors.surface, colors.outline)
            text.paint(painter)
    if frame.remark:
        _pill(painter, remark(layout, frame.remark), colors.note_wash)
    paint_legend(painter, layout.footer, legend)
    painter.restore()


def paint_messages(painter: QPainter, frame: Frame) -> None:
    """Draws the messages, and the labels of those in flight if they are few."""
    _begin(painter, frame.layout)
    paint_tokens(painter, frame.tokens)
    flying = [token for token in frame.tokens if token.motion]
    if len(flying) <= _MOST_TAGS:
        _tags(painter, frame.layout, flying)
    painter.restore()


def remark(layout: StageLayout, words: str) -> FittedText:
    """A transition's remark, centred at the top of the stage."""
    strip = layout.header.adjusted(10, 3, -10, -3)
    spare = max(0, strip.width() - text_width(words, 13) - 2) / 2
    return FittedText(words, strip.adjusted(spare, 0, -spare, 0), THEME.colors.text, 13)


def _begin(painter: QPainter, layout: StageLayout) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.scale(layout.scale, layout.scale)


def _box(
    painter: QPainter, box: QRectF, radius: float, fill: str, edge: str, is_down: bool = False
) -> None:
    colors = THEME.colors
    broken = QPen(QColor(colors.danger), 1.6, Qt.PenStyle.DashLine)
    painter.setPen(broken if is_down else QPen(QColor(edge), 1.3))
    painter.setBrush(QColor(colors.danger_wash if is_down else fill))
    painter.drawRoundedRect(box, radius, radius)


def _pill(painter: QPainter, text: FittedText, fill: str) -> None:
    _box(painter, text.box.adjusted(-8, 0, 8, 0), text.box.height() / 2, fill, THEME.colors.outline)
    text.paint(painter)


def _node(painter: QPainter, layout: StageLayout, node: Figure) -> None:
    colors, plate = THEME.colors, layout.nameplates[node.id]
    _box(painter, layout.boxes[node.id], 12, colors.window, colors.outline, node.is_down)
    sign, tone = ("power", colors.danger) if node.is_down else ("node", colors.muted)
    icons.trace(painter, QRectF(plate.left(), plate.top() + 2, 14, 14), sign, tone)


def _card(painter: QPainter, layout: StageLayout, figure: Figure) -> None:
    colors, box, tray = THEME.colors, layout.boxes[figure.id], layout.tray(figure.id)
    sign = figure.icon or _ICONS[figure.role]
    if figure.role is Role.QUEUE:
        _box(painter, box, 7, colors.surface, colors.faint, figure.is_down)
        _box(painter, tray, 5, colors.hover, colors.hover)
        icons.trace(painter, QRectF(box.left() + 7, box.top() + 7, 15, 15), sign, colors.muted)
        heading, middle = layout.heading(figure.id), tray.center()
        head = box_around((middle.x() + heading * (tray.width() / 2 - 5), middle.y()), 12)
        icons.trace(painter, head, "next" if heading > 0 else "previous", colors.muted, 2)
        return
    fill = colors.surface if figure.role is Role.TOPIC else colors.selection
    _box(painter, box, 16, fill, colors.accent, figure.is_down)
    if not figure.pieces:
        sign, tone = ("power", colors.danger) if figure.is_down else (sign, colors.accent)
        icons.trace(painter, box_around(layout.centre(figure.id), 30), sign, tone, 1.1)


def _cable(painter: QPainter, layout: StageLayout, link: Figure) -> None:
    colors = THEME.colors
    if link.is_down:
        pen = QPen(QColor(colors.danger), 6, Qt.PenStyle.DotLine)
    else:
        pen = QPen(QColor(colors.text_selection), 10)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    for way in layout.cables(link):
        painter.strokePath(_rounded(way), pen)


def _plug(painter: QPainter, box: QRectF, link: Figure) -> None:
    colors = THEME.colors
    _box(painter, box, box.height() / 2, colors.surface, colors.accent, link.is_down)
    sign, tone = ("cut", colors.danger) if link.is_down else ("link", colors.accent)
    icons.trace(painter, box.adjusted(6, 6, -6, -6), sign, tone, 1.5)


def _wire(painter: QPainter, way: Way) -> None:
    color = QColor(THEME.colors.faint)
    painter.strokePath(_rounded([*way[:-1], _towards(way[-1], way[-2], 5)]), QPen(color, 1.6))
    tip, back = QPointF(*way[-1]), QLineF(*way[-1], *way[-2]).angle()
    barbs = [tip + QLineF.fromPolar(10, back + turn).p2() for turn in (-26, 26)]
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawPolygon(QPolygonF([tip, *barbs]))


def _rounded(way: Way) -> QPainterPath:
    path = QPainterPath(QPointF(*way[0]))
    for before, corner, after in zip(way, way[1:], way[2:], strict=False):
        path.lineTo(*_towards(corner, before, _CORNER))
        path.quadTo(*corner, *_towards(corner, after, _CORNER))
    path.lineTo(*way[-1])
    return path


def _towards(start: Point, end: Point, length: float) -> Point:
    return between(start, end, min(0.5, length / max(dist(start, end), 0.01)))


def _tags(painter: QPainter, layout: StageLayout, flying: list[Token]) -> None:
    """Draws the labels of what is in flight, wherever they hide no words."""
    taken = [layout.header, *layout.nameplates.values()]
    taken += [box for id, box in layout.boxes.items() if id not in layout.nameplates]
    for token in flying:
        words, (x, y) = name_of(token.piece.message), token.at
        width = min(160, text_width(words, 11) + 2)
        box = QRectF(x - width / 2, y - REACH - 19, width, 18)
        if words != monogram(token.piece.message) and not any(
            map(box.adjusted(-8, 0, 8, 0).intersects, taken)
        ):
            taken.append(box)
            painter.setOpacity(token.opacity)
            _pill(painter, FittedText(words, box, THEME.colors.text, 11), THEME.colors.surface)


def as_png(frame: Frame, legend: Collection[Mark]) -> bytes:
    """A frame as a PNG file, at twice its size on the screen."""
    image = QImage(frame.layout.size * _SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_SHARPNESS)
    with QPainter(image) as painter:
        paint(painter, frame, legend)
    file = QBuffer()
    QImageWriter(file, b"png").write(image)
    return bytes(file.data().data())


def as_svg(frame: Frame, legend: Collection[Mark]) -> bytes:
    """A frame as an SVG file."""
    file, drawing = QBuffer(), QSvgGenerator()
    file.open(QIODevice.OpenModeFlag.WriteOnly)
    drawing.setOutputDevice(file)
    drawing.setSize(frame.layout.size)
    drawing.setViewBox(QRect(QPoint(), frame.layout.size))
    drawing.setTitle("QueueScope Lab")
    drawing.setDescription("")
    with QPainter(drawing) as painter:
        paint(painter, frame, legend)
    return bytes(file.data().data())
