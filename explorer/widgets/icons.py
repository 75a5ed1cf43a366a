"""Icons are drawn from outlines when needed, so they suit any scale and either theme."""

import tomllib
from functools import cache, lru_cache

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

import resources
from engine import QueueInfo, QueueKind
from explorer.widgets.theme import THEME

_OUTLINES: dict[str, str] = tomllib.loads(resources.text("icons.toml"))


@lru_cache(maxsize=128)
def _drawing(name: str, color: str, weight: float) -> QSvgRenderer:
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
        f'<path d="{_OUTLINES[name]}" fill="none" stroke="{color}" stroke-width="{weight}" '
        'stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    return QSvgRenderer(drawing.encode())


@lru_cache(maxsize=512)
def _render(name: str, color: str, pixels: int) -> QPixmap:
    pixmap = QPixmap(pixels, pixels)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        _drawing(name, color, 1.25 if pixels < 64 else 0.8).render(painter)
    return pixmap


def trace(painter: QPainter, rect: QRectF, name: str, color: str, weight: float = 1.25) -> None:
    """Draws an icon as lines rather than pixels, for a painter that scales."""
    _drawing(name, color, weight).render(painter, rect)


def draw(painter: QPainter, rect: QRect, name: str, color: str) -> None:
    """Draws an icon from cached pixels. `color` is a colour, such as "#2563eb"."""
    pixels = round(rect.height() * painter.device().devicePixelRatioF())
    painter.drawPixmap(rect, _render(name, color, pixels))


class _Engine(QIconEngine):
    def __init__(self, name: str, color: str) -> None:
        super().__init__()
        self._name = name
        self._color = color

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        draw(painter, rect, self._name, self._color_for(mode))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        return _render(self._name, self._color_for(mode), max(1, min(size.width(), size.height())))

    def _color_for(self, mode: QIcon.Mode) -> str:
        return str(getattr(THEME.colors, "faint" if mode == QIcon.Mode.Disabled else self._color))


@cache
def icon(name: str, color: str = "muted") -> QIcon:
    """The icon of this name in icons.toml. `color` is a field of the theme's colours."""
    return QIcon(_Engine(name, color))


def logo() -> QIcon:
    """The application's icon."""
    return QIcon(resources.path("images/logo.svg"))


def icon_name(info: QueueInfo) -> str:
    """The name of the icon for a queue of this kind."""
    if info.settings.target:
        return "alias"
    if info.kind in (QueueKind.PUBLIC, QueueKind.PRIVATE, QueueKind.BROKER):
        return "temporary" if info.temporary else "queue"
    return "send" if info.kind is QueueKind.OUTGOING else info.kind.value
