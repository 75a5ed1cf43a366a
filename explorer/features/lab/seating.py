"""Where a figure's messages lie in its tray."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from PySide6.QtCore import QRectF

from engine.lab.scene import Figure, Role
from explorer.features.lab.marks import piece_width
from explorer.features.lab.routes import Point

REST_WIDTH = 32  # of the "+N"
_SPACING, _HEAD_ROOM, _MOST_SEATS = 3, 10, 12


class Seating(NamedTuple):
    """Where a figure's messages are drawn, and how many do not fit."""

    seats: list[Point]  # of its first pieces, from the head back
    rest: int  # how many have none
    rest_at: Point


def seating(figure: Figure, tray: QRectF, heading: int) -> Seating:
    """Places a figure's messages: a queue's against its head, and a client's in the centre."""
    is_queue = figure.role is Role.QUEUE
    held, room = len(figure.pieces), tray.width()
    if is_queue:
        held = max(held, figure.count)
        room -= _HEAD_ROOM
    widths = (piece_width(each.message) + _SPACING for each in figure.pieces[:_MOST_SEATS])
    edges = [edge for edge in accumulate(widths, initial=0) if edge <= room]
    if len(edges) <= held:
        edges = [edge for edge in edges if edge <= room - REST_WIDTH]
    rest = held - (len(edges) - 1)
    edges.append(edges[-1] + REST_WIDTH if rest else edges[-1])
    head = tray.width() / 2 - _HEAD_ROOM if is_queue else edges[-1] / 2
    middle = tray.center()
    *seats, last = (
        (middle.x() + heading * (head - (a + b) / 2), middle.y()) for a, b in pairwise(edges)
    )
    return Seating(seats, rest, last if rest else (middle.x(), middle.y()))
