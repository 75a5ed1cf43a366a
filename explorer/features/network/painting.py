"""What links and bridges share on the map."""

from PySide6.QtCore import QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from explorer.text.wording import one_line
from explorer.widgets import icons
from explorer.widgets.theme import THEME


def color(name: str) -> QColor:
    """The theme's colour of this name."""
    return QColor(getattr(THEME.colors, name))


def box_at(centre: QPointF, size: QSize) -> QRect:
    """A rectangle of this size around a point."""
    return QRect(centre.toPoint(), size).translated(-size.width() // 2, -size.height() // 2)


def paint_node(
    painter: QPainter, box: QRect, name: str, remark: str, is_here: bool, is_online: bool
) -> None:
    """Paints a node's box, with a dashed edge if it is out of reach."""
    line = Qt.PenStyle.SolidLine if is_online else Qt.PenStyle.DashLine
    painter.setPen(QPen(color("accent" if is_here else "faint"), 1.5, line))
    painter.setBrush(color("selection" if is_here else "window"))
    painter.drawRoundedRect(box, 7, 7)
    icon = QRect(box.left() + 8, box.center().y() - 7, 16, 16)
    icons.draw(painter, icon, "node", THEME.colors.muted)
    paint_lines(painter, box.adjusted(30, 4, -4, -4), name, remark)


def paint_lines(painter: QPainter, room: QRect, name: str, remark: str) -> None:
    """Paints a name above a muted remark, each cut to fit."""
    metrics = painter.fontMetrics()
    for text, ink, side in (
        (name, "text", Qt.AlignmentFlag.AlignTop),
        (remark, "muted", Qt.AlignmentFlag.AlignBottom),
    ):
        painter.setPen(color(ink))
        short = metrics.elidedText(one_line(text), Qt.TextElideMode.ElideRight, room.width())
        painter.drawText(room, int(Qt.AlignmentFlag.AlignLeft | side), short)
