"""How large boxes and labels are, and how they and the arrows look."""

from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen

from explorer.text.wording import one_line
from explorer.widgets import icons
from explorer.widgets.graph.model import Arrow, Box
from explorer.widgets.theme import THEME

_BOX_LETTERS = (16, 28)  # the least and the most room for a title
_LABEL_LETTERS = 24
_NOTE_LETTERS = 16
_TEXT_MARGINS = QMarginsF(30, 5, 8, 5)  # in a box
_LABEL_MARGINS = QMarginsF(7, 1, 7, 1)
_ICON = 16
_HEAD = 8
_FADED = 0.45
_WASHES = {"accent": "selection", "danger": "danger_wash", "second_series": "note_wash"}


def box_size(box: Box, font: QFont) -> QSizeF:
    """The room that a box needs."""
    metrics = QFontMetricsF(_strong(font))
    least, most = (letters * metrics.horizontalAdvance("x") for letters in _BOX_LETTERS)
    width = min(max(least, metrics.horizontalAdvance(one_line(box.title)) + 2), most)
    return QSizeF(round(width), round(2 * metrics.height())).grownBy(_TEXT_MARGINS)


def label_size(arrow: Arrow, font: QFont) -> QSizeF:
    """The room that an arrow's label and note need."""
    metrics, lines = QFontMetricsF(font), arrow.label.splitlines()
    if not lines and arrow.note is None:
        return QSizeF(0, 0)
    width, height = _label_width(lines, metrics), len(lines) * metrics.height()
    if arrow.note is not None:
        width = max(width, _NOTE_LETTERS * metrics.horizontalAdvance("x"))
        height += 2 * (
            2 * metrics.height() + 4
        )  # above as well, so that the label stays on its line
    return QSizeF(width, height).grownBy(_LABEL_MARGINS)


def paint_box(painter: QPainter, box: Box, rect: QRectF, is_focus: bool, is_current: bool) -> None:
    """Paints a box. The current one, which the keyboard is on, has a ring."""
    painter.save()
    if is_current:
        painter.setPen(QPen(_color("accent"), 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(rect.adjusted(-3.5, -3.5, 3.5, 3.5), 10, 10)
    painter.setOpacity(_FADED if box.is_faded else 1)
    line = Qt.PenStyle.DashLine if box.is_dashed else Qt.PenStyle.SolidLine
    edge = "text" if is_focus and box.color == "faint" else box.color
    painter.setPen(QPen(_color(edge), 2 if is_focus or box.color != "faint" else 1.2, line))
    painter.setBrush(_color(_WASHES.get(box.color, "window")))
    painter.drawRoundedRect(rect, 7, 7)
    ink = "muted" if box.color == "faint" else box.color
    _paint_icon(painter, QPointF(rect.left() + _ICON, rect.center().y()), box.icon, ink)
    room = rect.marginsRemoved(_TEXT_MARGINS)
    room.setHeight(room.height() / 2)
    _paint_line(painter, room.translated(0, room.height()), box.detail, "muted")
    if is_focus:
        painter.setFont(_strong(painter.font()))
    _paint_line(painter, room, box.title, "text")
    if box.has_warning:
        corner = rect.topRight() + QPointF(-4, 4)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_color("danger"))
        painter.drawEllipse(corner, 9, 9)
        painter.setFont(_strong(painter.font()))
        mark = QRectF(corner - QPointF(9, 9), QSizeF(18, 18))
        _paint_line(painter, mark, "!", "surface", Qt.AlignmentFlag.AlignHCenter)
    painter.restore()


def paint_arrow(painter: QPainter, arrow: Arrow, path: QPainterPath, is_current: bool) -> None:
    """Paints an arrow's line and head. Those of the current box are stronger."""
    is_plain = arrow.color == "faint"
    ink = _color("text" if is_current and is_plain else arrow.color)
    painter.setOpacity(_FADED if arrow.is_faded else 1)
    painter.strokePath(path, QPen(ink, 1.3 if is_plain else 2, arrow.line))
    if arrow.has_head:
        tip = path.currentPosition()
        shaft = QLineF(tip, path.pointAtPercent(path.percentAtLength(path.length() - _HEAD)))
        head = QPainterPath(tip)
        for turn in (-24, 24):
            head.lineTo(tip + QLineF.fromPolar(_HEAD + 1, shaft.angle() + turn).p2())
        painter.fillPath(head, ink)
    painter.setOpacity(1)


def paint_label(painter: QPainter, arrow: Arrow, rect: QRectF) -> None:
    """Paints an arrow's label in the middle of its room, and the note below it."""
    metrics, middle = QFontMetricsF(painter.font()), rect.center()
    lines = arrow.label.splitlines()
    if lines:
        edge = "outline" if arrow.color == "faint" else arrow.color
        if arrow.is_faded:
            _paint_tag(painter, middle, lines, "surface", "border", "faint")
        else:
            _paint_tag(painter, middle, lines, "surface", edge, "text")
    if arrow.note:
        notes = arrow.note.splitlines()
        below = QPointF(0, (len(lines) + len(notes)) * metrics.height() / 2 + 5)
        _paint_tag(painter, middle + below, notes, "note_wash", "outline", "text")


def _paint_tag(
    painter: QPainter, middle: QPointF, lines: list[str], fill: str, edge: str, ink: str
) -> None:
    metrics = QFontMetricsF(painter.font())
    room = QRectF(0, 0, _label_width(lines, metrics), len(lines) * metrics.height())
    room.moveCenter(middle)
    painter.setPen(QPen(_color(edge), 1))
    painter.setBrush(_color(fill))
    painter.drawRoundedRect(room.marginsAdded(_LABEL_MARGINS), 8, 8)
    room.setHeight(metrics.height())
    for line in lines:
        _paint_line(painter, room, line, ink, Qt.AlignmentFlag.AlignHCenter)
        room.translate(0, metrics.height())


def _paint_line(
    painter: QPainter,
    room: QRectF,
    text: str,
    ink: str,
    side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> None:
    metrics = QFontMetricsF(painter.font())
    short = metrics.elidedText(one_line(text), Qt.TextElideMode.ElideMiddle, room.width())
    painter.setPen(_color(ink))
    painter.drawText(room, int(side | Qt.AlignmentFlag.AlignVCenter), short)


def _paint_icon(painter: QPainter, middle: QPointF, name: str, ink: str) -> None:
    rect = QRectF(0, 0, _ICON, _ICON)
    rect.moveCenter(middle)
    icons.trace(painter, rect, name, _color(ink).name())


def _label_width(lines: list[str], metrics: QFontMetricsF) -> float:
    widest = max((metrics.horizontalAdvance(one_line(line)) for line in lines), default=0)
    return round(min(widest + 2, _LABEL_LETTERS * metrics.horizontalAdvance("x")))


def _strong(font: QFont) -> QFont:
    strong = QFont(font)
    strong.setWeight(QFont.Weight.DemiBold)
    return strong


def _color(name: str) -> QColor:
    return QColor(getattr(THEME.colors, name))
