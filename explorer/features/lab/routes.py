"""Ways between boxes that keep to the gutters, and so pass through nothing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import dist
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF

Point = tuple[float, float]
Way = list[Point]

# What each costs, as a length of wire.
_BEND, _SHARED, _CROSSING, _BLOCKED = 30, 500, 500, 5000
_LANES = (0, -9, 9)  # side by side in one gutter


class Gutters(NamedTuple):
    """The lines between the columns and between the rows, along which wires may run."""

    xs: Sequence[float]
    ys: Sequence[float]


def route(
    start: QRectF, end: QRectF, gutters: Gutters, obstacles: Sequence[QRectF], taken: Sequence[Way]
) -> Way:
    """The best way from the edge of one box to that of another.

    It avoids the obstacles, running along the `taken` ways, and crossing them.
    """
    stretches = [stretch for way in taken for stretch in pairwise(way)]
    ways = (_trimmed(way, start, end) for way in _candidates(start.center(), end.center(), gutters))
    best, least = [_point(start.center()), _point(end.center())], float("inf")
    for cost, way in sorted((_effort(way), way) for way in ways if way):
        if cost >= least:
            break
        for a, b in pairwise(way):
            swept = QRectF(QPointF(*a), QPointF(*b)).normalized().adjusted(-3, -3, 3, 3)
            cost += _BLOCKED * sum(map(swept.intersects, obstacles))
            if any(_run_together(a, b, *other) for other in stretches):
                cost += _SHARED
            cost += _CROSSING * sum(cross(a, b, *other) for other in stretches)
        if cost < least:
            best, least = way, cost
    return best


def along(way: Way, share: float) -> Point:
    """The point that lies `share` of the way along, from 0 to 1."""
    left = share * sum(map(dist, way, way[1:]))
    for a, b in pairwise(way):
        if left < (length := dist(a, b)):
            return between(a, b, left / length)
        left -= length
    return way[-1]


def between(a: Point, b: Point, share: float) -> Point:
    """The point that lies `share` of the way from `a` to `b`."""
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share


def _point(point: QPointF) -> Point:
    return round(point.x(), 2), round(point.y(), 2)


def _candidates(start: QPointF, end: QPointF, gutters: Gutters) -> Iterator[Way]:
    (ax, ay), (bx, by) = a, b = _point(start), _point(end)
    for x in (ax, bx, *(x + lane for x in _beside(gutters.xs, ax, bx) for lane in _LANES)):
        yield [a, (x, ay), (x, by), b]
    for y in (y + lane for y in _beside(gutters.ys, ay, by) for lane in _LANES):
        yield [a, (ax, y), (bx, y), b]
        for x in _beside(gutters.xs, bx):
            yield [a, (ax, y), (x, y), (x, by), b]
        for x in _beside(gutters.xs, ax):
            yield [a, (x, ay), (x, y), (bx, y), b]
    for first, y, last in product(
        _beside(gutters.xs, ax), _beside(gutters.ys, ay, by), _beside(gutters.xs, bx)
    ):
        yield [a, (first, ay), (first, y), (last, y), (last, by), b]


def _beside(lines: Sequence[float], *places: float) -> set[float]:
    pairs = (sorted(lines, key=lambda line: abs(line - place))[:2] for place in places)
    return {line for pair in pairs for line in pair}


def _trimmed(way: Way, start: QRectF, end: QRectF) -> Way:
    """The way without what lies inside the two boxes. Empty if it doubles back on itself."""
    corners = way[:1]
    for point in way[1:]:
        if dist(point, corners[-1]) < 0.1:
            continue
        if len(corners) > 1 and _run_together(corners[-2], corners[-1], corners[-1], point):
            return []
        if (
            len(corners) > 1
            and min(abs(p - q) for p, q in zip(corners[-2], point, strict=True)) < 0.1
        ):
            corners.pop()
        corners.append(point)
    if len(corners) < 2 or any(box.contains(*p) for p in corners[1:-1] for box in (start, end)):
        return []
    return [nearest(start, corners[1]), *corners[1:-1], nearest(end, corners[-2])]


def nearest(box: QRectF, to: Point) -> Point:
    """The point of a box that is nearest to `to`."""
    return min(max(to[0], box.left()), box.right()), min(max(to[1], box.top()), box.bottom())


def _effort(way: Way) -> float:
    """A way's cost in length and bends. Messages flow sideways, so an upright end costs more."""
    upright = sum(a[0] == b[0] for a, b in (way[:2], way[-2:]))
    return round(sum(map(dist, way, way[1:])) + _BEND * (len(way) + upright), 1)


def cross(a: Point, b: Point, c: Point, d: Point) -> bool:
    """Whether the lines from `a` to `b` and from `c` to `d` cross. Each is level or upright."""
    return all(
        max(a[axis], b[axis]) > min(c[axis], d[axis]) + 1
        and max(c[axis], d[axis]) > min(a[axis], b[axis]) + 1
        for axis in (0, 1)
    )


def _run_together(a: Point, b: Point, c: Point, d: Point) -> bool:
    for across, ahead in ((0, 1), (1, 0)):
        if max(abs(each[across] - a[across]) for each in (b, c, d)) < 4:
            mine, theirs = sorted((a[ahead], b[ahead])), sorted((c[ahead], d[ahead]))
            return min(mine[1], theirs[1]) - max(mine[0], theirs[0]) > 1
    return False
