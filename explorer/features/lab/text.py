"""The stage's texts. One that is too long gets smaller type, and only then loses its end."""

from functools import cache, lru_cache
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from explorer.text.wording import one_line

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_SMALLEST = 10


class FittedText(NamedTuple):
    """One line of text with its box and its style."""

    words: str
    box: QRectF
    color: str
    size: int = 12
    bold: bool = False
    align: Qt.AlignmentFlag = CENTRE

    def fitted(self) -> tuple[str, QFont]:
        """The words and the font that fit into the box."""
        return _fitted(self.words, self.box.width(), self.size, self.bold)

    def paint(self, painter: QPainter) -> None:
        """Draws it in its box."""
        words, type = self.fitted()
        painter.setFont(type)
        painter.setPen(QColor(self.color))
        painter.drawText(self.box, self.align, words)


@cache
def font(size: int, bold: bool = False) -> QFont:
    """The stage's font at this size in pixels."""
    made = QFont()
    made.setPixelSize(size)
    made.setBold(bold)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so that it scales evenly
    return made


@lru_cache(maxsize=1024)
def text_width(words: str, size: int, bold: bool = False) -> float:
    """How wide the words are in the stage's font."""
    return QFontMetricsF(font(size, bold)).horizontalAdvance(words)


@lru_cache(maxsize=1024)
def _fitted(words: str, width: float, size: int, bold: bool) -> tuple[str, QFont]:
    words = one_line(words)
    for smaller in range(size, min(size, _SMALLEST) - 1, -1):
        if text_width(words, smaller, bold) <= width:
            return words, font(smaller, bold)
    type = font(min(size, _SMALLEST), bold)
    return QFontMetricsF(type).elidedText(words, Qt.TextElideMode.ElideRight, width), type
