"""Where everything stands. Lengths are in the stage's own units, which `scale` makes pixels."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, product
from math import dist
from statistics import median_low
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize

from engine.lab.scene import Figure, Role, Scene
from explorer.features.lab.marks import piece_width
from explorer.features.lab.routes import Gutters, Point, Way, between, nearest, route

_CARD_HEIGHT = 92
_WIDTHS = {Role.QUEUE: (146, 500), Role.TOPIC: (112, 140)}  # the least and the most
_CLIENT_WIDTH = (118, 140)
_GAP_X, _GAP_Y, _LINK_GAP = (42, 110), (48, 84), (96, 170)
_MARGIN, _HEADER, _FOOTER = 22, 38, 34
_FRAME_PADDING, _FRAME_TITLE = 10, 24
_LINK_SIZE = 30
_SMALLEST_ROOM = (820, 420)  # so that a small lesson is not blown up to fill the stage
Span = tuple[float, float]  # the least that it needs, and the most that it can use
OVERFLOW_WIDTH = 32  # of the "+N"
_SPACING, _HEAD_ROOM, _MOST_SLOTS = 3, 10, 12


class Slots(NamedTuple):
    """Where a figure's messages are drawn, and how many do not fit."""

    points: list[Point]  # of its first pieces, from the head back
    overflow: int  # how many have none
    overflow_at: Point


class StageLayout:
    """The boxes of a scene's figures, and the wires between them, for a stage of one size.

    It serves every scene with the same `plan`.
    """

    def __init__(self, scene: Scene, size: QSize) -> None:
        self.plan, self.size = plan(scene), size
        self.boxes: dict[str, QRectF] = {}
        self.nameplates: dict[str, QRectF] = {}  # of the nodes
        self._figures = {each.id: each for each in scene.figures}
        self._place_cards(_cells(scene))
        for node in (each for each in scene.figures if each.role is Role.NODE):
            self._place_node(node)
        for link in (each for each in scene.figures if each.role is Role.LINK):
            self._place_link(link, scene.wires)
        self.wires: dict[tuple[str, str], Way] = {}
        self._unwired: dict[tuple[str, str], Way] = {}
        for wire in sorted(scene.wires, key=lambda ends: dist(*map(self.centre, ends))):
            self.wires[wire] = self.way(*wire)
        self._heads_left = {id for id in self._figures if self._is_read_from_left(id)}

    def centre(self, id: str) -> Point:
        """The centre of a figure's box."""
        centre = self.boxes[id].center()
        return centre.x(), centre.y()

    def tray(self, id: str) -> QRectF:
        """The part of a card in which pieces lie."""
        box = self.boxes[id]
        return QRectF(box.left() + 6, box.top() + 27, box.width() - 12, 38)

    def heading(self, id: str) -> int:
        """1 if a queue's head is on its right, or else -1."""
        return -1 if id in self._heads_left else 1

    def slots(self, figure: Figure) -> Slots:
        """Where a figure's messages lie in its tray."""
        return _slots(figure, self.tray(figure.id), self.heading(figure.id))

    def way(self, source: str, target: str) -> Way:
        """The way that a message takes between two figures: along their wire, if they have one."""
        if way := self.wires.get((source, target)) or self.wires.get((target, source), [])[::-1]:
            return way
        if (source, target) not in self._unwired:
            stops = (source, *self._links_between(source, target), target)
            legs = (self._route(a, b, (source, target)) for a, b in pairwise(stops))
            self._unwired[source, target] = [point for leg in legs for point in leg]
        return self._unwired[source, target]

    def cables(self, link: Figure) -> list[Way]:
        """The wires that use a link; without any, ways from it to the frames of its nodes."""
        if used := [
            way for wire, way in self.wires.items() if link.id in self._links_between(*wire)
        ]:
            return used
        plug = self.boxes[link.id]
        facing = (nearest(self.boxes[end], self.centre(link.id)) for end in link.ends or ())
        cards = [box for id, box in self.boxes.items() if self._figures[id].at]
        return [route(plug, box_around(point, 0.5), self._gutters, cards, ()) for point in facing]

    def _place_cards(self, cells: dict[str, tuple[int, int]]) -> None:
        columns, rows = (sorted({at[axis] for at in cells.values()}) for axis in (0, 1))
        in_column, in_row = (
            [[self._figures[id] for id, at in cells.items() if at[axis] == line] for line in lines]
            for axis, lines in enumerate((columns, rows))
        )
        across = _spans([max(map(_width, each)) for each in in_column], in_column, _GAP_X)
        down = _spans([(_CARD_HEIGHT, _CARD_HEIGHT)] * len(rows), in_row, _GAP_Y)
        top, bottom = _HEADER + _FRAME_TITLE + 4, _FOOTER + _MARGIN
        needs = (_least_length(across) + 2 * _MARGIN, _least_length(down) + top + bottom)
        needs = (max(needs[0], _SMALLEST_ROOM[0]), max(needs[1], _SMALLEST_ROOM[1]))
        self.scale = max(0.01, min(self.size.width() / needs[0], self.size.height() / needs[1]))
        width, height = self.size.width() / self.scale, self.size.height() / self.scale
        self.room = QRectF(0, 0, width, height)
        self.header = QRectF(_MARGIN, 4, width - 2 * _MARGIN, _HEADER - 6)
        self.footer = QRectF(_MARGIN, height - _FOOTER, width - 2 * _MARGIN, _FOOTER - 4)
        xs, ys = _edges(across, _MARGIN, width - _MARGIN), _edges(down, top, height - bottom)
        self._gutters = Gutters(_gutters(xs, 16, 16), _gutters(ys, 30, 28))
        for id, (column, row) in cells.items():
            left, right = xs[2 * columns.index(column) :][:2]
            card = min(right - left, _width(self._figures[id])[1])
            y = ys[2 * rows.index(row)]
            self.boxes[id] = QRectF((left + right - card) / 2, y, card, _CARD_HEIGHT)

    def _place_node(self, node: Figure) -> None:
        inside = self.boxes.get(node.id, QRectF())
        for figure in self._figures.values():
            if figure.node == node.id and figure.role in (Role.QUEUE, Role.TOPIC):
                inside = inside.united(self.boxes[figure.id])
        pad = _FRAME_PADDING
        frame = self.boxes[node.id] = inside.adjusted(-pad, -_FRAME_TITLE, pad, pad)
        width = min(frame.width() - 2 * pad, 26 + 8 * len(node.title))
        self.nameplates[node.id] = QRectF(frame.left() + pad, frame.top() + 3, width, 18)

    def _place_link(self, link: Figure, wires: Sequence[tuple[str, str]]) -> None:
        """Puts a link in the free spot that is nearest to where most of its traffic would pass."""
        assert link.ends
        crossing = [wire for wire in wires if link.id in self._links_between(*wire)]
        pairs = crossing or [link.ends]
        halves = [between(self.centre(a), self.centre(b), 0.5) for a, b in pairs]
        ideal = median_low(x for x, _ in halves), median_low(y for _, y in halves)
        xs, ys = zip(
            *map(self.centre, self.boxes.keys() - self.nameplates or self.boxes), strict=True
        )
        spots = product({*xs, *self._gutters.xs}, {*ys, *self._gutters.ys})
        boxes = [
            box_around(spot, _LINK_SIZE) for spot in sorted(spots, key=lambda p: dist(p, ideal))
        ]
        free = (box for box in boxes if not any(map(box.intersects, self.boxes.values())))
        self.boxes[link.id] = next(free, boxes[0])

    def _links_between(self, source: str, target: str) -> list[str]:
        ends = [self._figures[id] for id in (source, target)]
        nodes = {each.node for each in ends if each.role in (Role.QUEUE, Role.TOPIC)}
        return [id for id, each in self._figures.items() if each.ends and {*each.ends} == nodes][:1]

    def _route(self, source: str, target: str, wire: tuple[str, str]) -> Way:
        passable = {source, target, *self.nameplates}
        obstacles = [box for id, box in self.boxes.items() if id not in passable]
        taken = [way for other, way in self.wires.items() if not self._may_merge(wire, other)]
        start, end = self.boxes[source], self.boxes[target]
        return route(start, end, self._gutters, [*obstacles, *self.nameplates.values()], taken)

    def _may_merge(self, wire: tuple[str, str], other: tuple[str, str]) -> bool:
        """Whether two wires may run together: over one link, or out of or into one figure.

        A wire that uses no link must not seem to.
        """
        links, other_links = self._links_between(*wire), self._links_between(*other)
        if other_links and links in ([], other_links):
            return bool(links)
        return wire[0] == other[0] or wire[1] == other[1]

    def _is_read_from_left(self, id: str) -> bool:
        targets = [target for source, target in self.wires if source == id]
        readers = [each for each in targets if self._figures[each].role is Role.CONSUMER]
        return sum(self.centre(each)[0] - self.centre(id)[0] for each in readers or targets) < -1


def plan(scene: Scene) -> object:
    """All of a scene that its layout depends on."""
    return [(each.id, each.title, each.at, each.node) for each in scene.figures], scene.wires


def box_around(centre: Point, width: float, height: float | None = None) -> QRectF:
    """A box with this centre. Without a `height`, it is square."""
    box = QRectF(0, 0, width, height or width)
    box.moveCenter(QPointF(*centre))
    return box


def _cells(scene: Scene) -> dict[str, tuple[int, int]]:
    """A node with nothing on it gets a cell of its own, below the rest."""
    cells = {each.id: each.at for each in scene.figures if each.at}
    used = {each.node for each in scene.figures if each.role in (Role.QUEUE, Role.TOPIC)}
    bare = [each.id for each in scene.figures if each.role is Role.NODE and each.id not in used]
    below = max((row for _, row in cells.values()), default=0) + 1
    return cells | {id: (column, below) for column, id in enumerate(bare)}


def _width(figure: Figure) -> Span:
    return _WIDTHS.get(figure.role, _CLIENT_WIDTH)


def _spans(sizes: Sequence[Span], lines: Sequence[Sequence[Figure]], gap: Span) -> list[Span]:
    """Columns or rows, with gaps between them that are wider where one node ends at another."""
    nodes = [{each.node for each in line if each.role in _WIDTHS} for line in lines]
    gaps = [_LINK_GAP if a and b and a != b else gap for a, b in pairwise(nodes)]
    return [*sizes[:1], *(each for pair in zip(gaps, sizes[1:], strict=True) for each in pair)]


def _least_length(spans: Sequence[Span]) -> float:
    """The length that the spans need together."""
    return sum(need for need, _ in spans)


def _edges(spans: Sequence[Span], start: float, end: float) -> list[float]:
    """Where each span starts and ends, once they are stretched towards their most and centred."""
    give = sum(most - need for need, most in spans)
    share = min(1, (end - start - _least_length(spans)) / give) if give else 0
    lengths = [need + share * (most - need) for need, most in spans]
    return list(accumulate(lengths, initial=(start + end - sum(lengths)) / 2))


def _gutters(edges: Sequence[float], before: float, after: float) -> list[float]:
    """The middle of each gap, and a line that far beyond either end."""
    inner = [(a + b) / 2 for a, b in zip(edges[1:-1:2], edges[2::2], strict=True)]
    return [edges[0] - before, *inner, edges[-1] + after]


def _slots(figure: Figure, tray: QRectF, heading: int) -> Slots:
    """Places a figure's messages: a queue's against its head, and a client's in the centre."""
    is_queue = figure.role is Role.QUEUE
    held, room = len(figure.pieces), tray.width()
    if is_queue:
        held = max(held, figure.count)
        room -= _HEAD_ROOM
    widths = (piece_width(each.message) + _SPACING for each in figure.pieces[:_MOST_SLOTS])
    edges = [edge for edge in accumulate(widths, initial=0) if edge <= room]
    if len(edges) <= held:
        edges = [edge for edge in edges if edge <= room - OVERFLOW_WIDTH]
    overflow = held - (len(edges) - 1)
    edges.append(edges[-1] + OVERFLOW_WIDTH if overflow else edges[-1])
    head = tray.width() / 2 - _HEAD_ROOM if is_queue else edges[-1] / 2
    middle = tray.center()
    *slots, last = (
        (middle.x() + heading * (head - (a + b) / 2), middle.y()) for a, b in pairwise(edges)
    )
    return Slots(slots, overflow, last if overflow else (middle.x(), middle.y()))
