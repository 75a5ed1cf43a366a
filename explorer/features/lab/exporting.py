"""The stage as a picture for slides."""

from collections.abc import Collection

from PySide6.QtCore import QBuffer, QIODevice, QPoint, QRect
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator

from explorer.features.lab.frame import Frame
from explorer.features.lab.marks import Mark
from explorer.features.lab.painting import paint

_SHARPNESS = 2  # a PNG's pixels for each of the stage's


def png(frame: Frame, legend: Collection[Mark]) -> bytes:
    """A frame as a PNG file, at twice its size on the screen."""
    image = QImage(frame.layout.size * _SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_SHARPNESS)
    with QPainter(image) as painter:
        paint(painter, frame, legend)
    file = QBuffer()
    QImageWriter(file, b"png").write(image)
    return bytes(file.data().data())


def svg(frame: Frame, legend: Collection[Mark]) -> bytes:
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
