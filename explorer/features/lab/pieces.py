"""Draws a message with its marks, and the legend of those marks."""

from collections.abc import Collection
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintEngine, QPainter, QPainterPath, QPen, QPolygonF

from explorer.features.lab.frame import Token
from explorer.features.lab.layout import box_around
from explorer.features.lab.marks import PIECE_WIDTH, SIGNS, Mark, marks, monogram, piece_width
from explorer.features.lab.text import LEFT, FittedText, text_width
from explorer.widgets import icons
from explorer.widgets.theme import THEME, Colors

REACH = 20  # from a piece's centre to the top of its badges

# From Okabe and Ito's palette, which suits every kind of colour vision.
_BLUE, _GREEN, _PURPLE, _VERMILION = "#0072b2", "#008a65", "#b8608f", "#d55e00"
_YELLOW, _ORANGE, _GREY, _INK = "#f0e442", "#e69f00", "#666b75", "#1b2029"

_COLORS = {
    Mark.MESSAGE: _BLUE,
    Mark.REPLY: _GREEN,
    Mark.ACKNOWLEDGEMENT: _PURPLE,
    Mark.REPORT: _PURPLE,
    Mark.NEGATIVE: _VERMILION,
    Mark.DEAD: _GREY,
}
_BADGES = {
    Mark.EXPRESS: ("trigger", _YELLOW, _INK),
    Mark.LOCKED: ("private", _INK, "white"),
    Mark.DELAYED: ("temporary", "white", _INK),
    Mark.LOOKED_AT: ("peek", "white", _INK),
    Mark.RETURNS: ("rollback", _ORANGE, _INK),
    Mark.DIES: ("deadletter", _VERMILION, "white"),
    Mark.FAILS: ("close", _VERMILION, "white"),
}
_HOLLOW = {Mark.STAGED, Mark.LOOKED_AT}  # not really there


class _Look(NamedTuple):
    marks: tuple[Mark, ...]
    monogram: str
    width: int
    priority: int
    deliveries: int
    colors: Colors


def paint_tokens(painter: QPainter, tokens: Collection[Token]) -> None:
    """Draws messages. Where the result is pixels anyway, each look is drawn once and copied."""
    is_raster = painter.paintEngine().type() == QPaintEngine.Type.Raster
    zoom = painter.deviceTransform().m11()
    painter.save()
    if is_raster:  # so that a stamp is copied pixel for pixel
        painter.scale(1 / zoom, 1 / zoom)
    for piece, (x, y), opacity, motion in tokens:
        message = piece.message
        look = _Look(
            marks(piece, motion),
            monogram(message),
            piece_width(message),
            message.priority,
            message.delivery_count,
            THEME.colors,
        )
        painter.setOpacity(opacity)
        if is_raster:
            stamp = _stamp(look, zoom)
            left, top = round(x * zoom) - stamp.width() // 2, round(y * zoom) - stamp.height() // 2
            painter.drawImage(left, top, stamp)
        else:
            painter.translate(x, y)
            _paint_blank(painter, look)
            _paint_monogram(painter, look)
            painter.translate(-x, -y)
    painter.restore()


def paint_legend(painter: QPainter, strip: QRectF, used: Collection[Mark]) -> None:
    """Draws a sample and the name of each mark that is used, shrunk to fit the strip."""
    entries = [(mark, 44 + text_width(mark.value, 12)) for mark in Mark if mark in used]
    width = sum(width for _, width in entries)
    shrink = min(1, strip.width() / max(1, width))
    painter.save()
    painter.translate(strip.center())
    painter.scale(shrink, shrink)
    painter.translate(20 - width / 2, 0)
    for mark, width in entries:
        sample = (mark,) if mark in _COLORS else (Mark.MESSAGE, mark)
        painter.scale(0.8, 0.8)
        _paint_blank(painter, _Look(sample, "", PIECE_WIDTH, 7, 2, THEME.colors))
        painter.scale(1.25, 1.25)
        FittedText(mark.value, QRectF(17, -10, width, 20), THEME.colors.muted, align=LEFT).paint(
            painter
        )
        painter.translate(width, 0)
    painter.restore()


@lru_cache(maxsize=1024)
def _stamp(look: _Look, zoom: float) -> QImage:
    """The image of one look. Those that differ only in their monograms start from one blank."""
    across, up = ceil((look.width / 2 + 4) * zoom), ceil(REACH * zoom)
    if look.monogram:
        image, paint = _stamp(look._replace(monogram=""), zoom).copy(), _paint_monogram
    else:
        image = QImage(2 * across, 2 * up, QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        paint = _paint_blank
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(across, up)
        painter.scale(zoom, zoom)
        paint(painter, look)
    return image


def _paint_monogram(painter: QPainter, look: _Look) -> None:
    if look.marks[0] not in SIGNS:
        box = box_around((0, 0.5), look.width - 3, 20)
        FittedText(look.monogram, box, _ink(look), 12, bold=True).paint(painter)


def _ink(look: _Look) -> str:
    return look.colors.text if _HOLLOW.intersection(look.marks) else "white"


def _paint_blank(painter: QPainter, look: _Look) -> None:
    """Draws a message's shape and badges around the origin, without its monogram."""
    kind, colors = look.marks[0], look.colors
    color, half = _COLORS[kind], look.width / 2
    if _HOLLOW.intersection(look.marks):
        style = Qt.PenStyle.DotLine if Mark.STAGED in look.marks else Qt.PenStyle.SolidLine
        painter.setPen(QPen(QColor(color), 1.8, style))
        painter.setBrush(QColor(colors.surface))
    else:
        painter.setPen(QPen(QColor(colors.surface), 1))
        painter.setBrush(QColor(color))
    painter.drawPath(_shape(kind, half))
    if kind in SIGNS:
        icons.trace(painter, box_around((0, 0), 15), SIGNS[kind], _ink(look), 2.2)
    for mark in look.marks[1:]:
        if mark is Mark.PRIORITY:
            badge = _badge(painter, (6 - half, -12), _ORANGE, colors)
            FittedText(str(look.priority), badge, _INK, 10, bold=True).paint(painter)
        elif mark is Mark.REDELIVERED:
            badge = _badge(painter, (6 - half, 12), "white", colors)
            FittedText(str(min(99, look.deliveries)), badge, _INK, 9, bold=True).paint(painter)
        elif mark in _BADGES:
            sign, fill, ink = _BADGES[mark]
            badge = _badge(painter, (half - 6, 12 if mark is Mark.EXPRESS else -12), fill, colors)
            icons.trace(painter, badge.adjusted(2, 2, -2, -2), sign, ink, 1.9)


def _shape(kind: Mark, half: float) -> QPainterPath:
    path = QPainterPath()
    corners = {
        Mark.REPLY: ((-half - 3, 0), (4 - half, -11), (half, -11), (half, 11), (4 - half, 11)),
        Mark.NEGATIVE: ((-14, 0), (0, -14), (14, 0), (0, 14)),
        Mark.DEAD: (
            (-half, 11),
            (-half, -4),
            (7 - half, -12),
            (half - 7, -12),
            (half, -4),
            (half, 11),
        ),
    }
    if kind in corners:
        path.addPolygon(QPolygonF([QPointF(*each) for each in corners[kind]]))
        path.closeSubpath()
    elif kind in SIGNS:
        path.addEllipse(box_around((0, 0), 24))
    else:
        path.addRoundedRect(box_around((0, 0), 2 * half, 22), 4, 4)
    return path


def _badge(painter: QPainter, centre: tuple[float, float], fill: str, colors: Colors) -> QRectF:
    badge = box_around(centre, 14)
    painter.setPen(QPen(QColor(colors.muted), 0.7))
    painter.setBrush(QColor(fill))
    painter.drawEllipse(badge)
    return badge
