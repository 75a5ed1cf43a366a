"""A picture, fitted to the view, on a chequerboard that shows what is transparent."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

from explorer.widgets.theme import THEME

_MARGIN = 12
_SQUARE = 8


class ImageView(QWidget):
    """Shows a picture with a caption. It is scaled down to fit, but never up."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Image")
        self.image = QImage()
        self._caption = ""

    def display(self, image: QImage, caption: str) -> None:
        """Shows this picture and caption."""
        self.image, self._caption = image, caption
        self.setAccessibleDescription(caption)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height() + _MARGIN // 2
        room = self.rect().adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN - line)
        fitted = self.image.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
        place = QRect(room.topLeft(), fitted.boundedTo(self.image.size()))
        place.moveCenter(room.center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(place, QBrush(_chequers()))
            painter.drawImage(place, self.image)
            painter.setPen(QColor(THEME.colors.muted))
            below = QRect(0, place.bottom(), self.width(), line + _MARGIN // 2)
            painter.drawText(below, Qt.AlignmentFlag.AlignCenter, self._caption)


def _chequers() -> QPixmap:
    tile = QPixmap(QSize(2 * _SQUARE, 2 * _SQUARE))
    tile.fill(QColor(THEME.colors.surface))
    with QPainter(tile) as painter:
        for corner in (0, _SQUARE):
            painter.fillRect(corner, corner, _SQUARE, _SQUARE, QColor(THEME.colors.hover))
    return tile
