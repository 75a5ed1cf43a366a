"""Places boxes in columns, after Sugiyama, so that arrows run one way and few of them cross.

Between two columns of boxes lies one of labels. An arrow has a cell in each column that it passes,
so it runs through no box and no other label.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainterPath, QTransform

_COLUMN_GAP = 20
_WIDEST_GAP = 110
_GAP_PER_RISE = 0.1  # steep arrows get more room to bend
_ROW_GAP = 16
_PORT_GAP = 20  # between the ends of arrows on one side of a box
_SWEEPS = 4
_TRANSPOSED = QTransform(0, 1, 1, 0, 0, 0)


class Edge(NamedTuple):
    """An arrow, as far as the layout is concerned."""

    source: Hashable
    target: Hashable
    label: QSizeF


class Layout(NamedTuple):
    """Where everything is. `paths` and `labels` are in the order of the edges."""

    boxes: dict[Hashable, QRectF]
    paths: list[QPainterPath]
    labels: list[QRectF]
    bounds: QRectF


@dataclass(eq=False)
class _Cell:
    size: QSizeF
    is_box: bool = False
    before: list["_Cell"] = field(default_factory=list)
    after: list["_Cell"] = field(default_factory=list)
    y: float = 0  # of its middle
    left: float = 0  # of its column
    right: float = 0

    @property
    def rect(self) -> QRectF:
        width = self.right - self.left if self.is_box else self.size.width()
        height = self.size.height()
        return QRectF((self.left + self.right - width) / 2, self.y - height / 2, width, height)

    def port(self, neighbour: "_Cell", side: list["_Cell"]) -> float:
        """The height at which the line to a neighbour meets it."""
        if not self.is_box:
            return self.y
        step = min(_PORT_GAP, 0.6 * self.size.height() / len(side))
        return self.y + step * (side.index(neighbour) - (len(side) - 1) / 2)


def lay_out(sizes: Mapping[Hashable, QSizeF], edges: Sequence[Edge]) -> Layout:
    """Places boxes of these sizes, by their ids, and the edges between them, from left to right."""
    ranks = _ranks(list(sizes), edges)
    boxes = {id: _Cell(size, is_box=True) for id, size in sizes.items()}
    columns: list[list[_Cell]] = [[] for _ in range(2 * max(ranks.values(), default=0) + 2)]
    for id, cell in boxes.items():
        columns[2 * ranks[id]].append(cell)
    chains, labels = [], []
    for edge in edges:
        first, last = sorted((edge.source, edge.target), key=ranks.__getitem__)
        passed = range(2 * ranks[first] + 1, max(2 * ranks[last], 2 * ranks[first] + 2))
        cells = [_Cell(QSizeF(0, 0)) for _ in passed]
        for at, cell in zip(passed, cells, strict=True):
            columns[at].append(cell)
        labels.append(cells[-1])
        cells[-1].size = edge.label
        chains.append([boxes[first], *cells] + ([] if first == last else [boxes[last]]))
        for one, other in pairwise(chains[-1]):
            one.after.append(other)
            other.before.append(one)
    columns = [column for column in columns if column]
    _set_heights(columns)
    _set_widths(columns)
    paths = [
        _path(chain) if ranks[edge.source] <= ranks[edge.target] else _path(chain).toReversed()
        for edge, chain in zip(edges, chains, strict=True)
    ]
    bounds = QRectF()
    for column in columns:
        for cell in (column[0], column[-1]):
            bounds |= QRectF(cell.left, cell.rect.top(), cell.right - cell.left, cell.rect.height())
    rects = {id: cell.rect for id, cell in boxes.items()}
    return Layout(rects, paths, [cell.rect for cell in labels], bounds)


def lay_out_downwards(sizes: Mapping[Hashable, QSizeF], edges: Sequence[Edge]) -> Layout:
    """Does as `lay_out`, but from top to bottom."""
    boxes, paths, labels, bounds = lay_out(
        {id: size.transposed() for id, size in sizes.items()},
        [edge._replace(label=edge.label.transposed()) for edge in edges],
    )
    return Layout(
        {id: _TRANSPOSED.mapRect(rect) for id, rect in boxes.items()},
        [_TRANSPOSED.map(path) for path in paths],
        [_TRANSPOSED.mapRect(rect) for rect in labels],
        _TRANSPOSED.mapRect(bounds),
    )


def _ranks(ids: Sequence[Hashable], edges: Sequence[Edge]) -> dict[Hashable, int]:
    """The number of each box's column. An edge that would close a cycle has no say."""
    before: dict[Hashable, set[Hashable]] = {id: set() for id in ids}
    after: dict[Hashable, set[Hashable]] = defaultdict(set)
    for source, target, _ in edges:
        beyond, newest = {target}, {target}
        while newest:
            newest = set().union(*(after[each] for each in newest)) - beyond
            beyond |= newest
        if source not in beyond:
            after[source].add(target)
            before[target].add(source)
    order = list(TopologicalSorter(before).static_order())
    ranks: dict[Hashable, int] = {}
    for id in order:
        ranks[id] = max((ranks[each] + 1 for each in before[id]), default=0)
    for id in reversed(order):  # to the right, where that shortens more edges than it stretches
        if len(after[id]) > len(before[id]):
            ranks[id] = min(ranks[each] for each in after[id]) - 1
    return ranks


def _set_heights(columns: list[list[_Cell]]) -> None:
    """Sweeps to and fro, and brings each cell level with its neighbours in the last column."""
    for column in columns:
        _stack(column, dict.fromkeys(column, 0.0))
    for sweep in range(2 * _SWEEPS + 1):
        is_back = sweep % 2 == 1
        for column in reversed(columns) if is_back else columns:
            wishes = {}
            for cell in column:
                near, far = (cell.after, cell.before) if is_back else (cell.before, cell.after)
                wishes[cell] = fmean([each.y for each in near or far or [cell]])
            column.sort(key=wishes.__getitem__)
            _stack(column, wishes)
    for at in range(1, len(columns)):  # a label goes level with the box that it leads to
        column = columns[at]
        if not any(cell.is_box for cell in column):
            wishes = {cell: _calmer_end(cell).y for cell in column}
            column.sort(key=wishes.__getitem__)
            _stack(column, wishes)
    for column in columns:
        for cell in column:
            cell.before.sort(key=lambda each: each.y)
            cell.after.sort(key=lambda each: each.y)


def _calmer_end(cell: _Cell) -> _Cell:
    """The neighbour of an arrow's cell at which fewer arrows meet."""
    (before,), after = cell.before, next(iter(cell.after), None)
    return after if after and len(after.before) <= len(before.after) else before


def _stack(column: list[_Cell], wishes: Mapping[_Cell, float]) -> None:
    """Puts the cells as near to the heights that they wish for as their order and sizes allow."""
    offsets, top = [], 0.0
    for cell in column:
        offsets.append(top + cell.size.height() / 2)
        top += cell.size.height() + _ROW_GAP
    runs: list[tuple[float, int]] = []  # of cells that touch: the sum of their shifts, and how many
    for cell, offset in zip(column, offsets, strict=True):
        total, count = wishes[cell] - offset, 1
        while runs and runs[-1][0] / runs[-1][1] > total / count:
            earlier_total, earlier_count = runs.pop()
            total, count = total + earlier_total, count + earlier_count
        runs.append((total, count))
    shifts = (total / count for total, count in runs for _ in range(count))
    for cell, offset, shift in zip(column, offsets, shifts, strict=True):
        cell.y = round(offset + shift)


def _set_widths(columns: list[list[_Cell]]) -> None:
    left = 0.0
    for column in columns:
        right = left + max(cell.size.width() for cell in column)
        for cell in column:
            cell.left, cell.right = left, right
        rise = max((abs(cell.y - each.y) for cell in column for each in cell.after), default=0)
        left = right + round(min(_COLUMN_GAP + _GAP_PER_RISE * rise, _WIDEST_GAP))


def _path(chain: list[_Cell]) -> QPainterPath:
    """The line through a chain of cells, from left to right. One of two cells is a loop."""
    box = chain[0]
    path = QPainterPath(QPointF(box.right, box.port(chain[1], box.after)))
    if len(chain) == 2:
        far, lift = chain[1].rect.center(), QPointF(0, _PORT_GAP)
        end = path.currentPosition() + lift * 0.5
        path.quadTo(far - lift, far)
        path.quadTo(far + lift, end)
        return path
    for one, other in pairwise(chain):
        start, end = path.currentPosition(), QPointF(other.left, other.port(one, other.before))
        bend = QPointF((end.x() - start.x()) / 2, 0)
        path.cubicTo(start + bend, end - bend, end)
        if not other.is_box:
            path.lineTo(other.right, other.y)
    return path
