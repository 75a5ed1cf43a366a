"""What a graph shows, as plain values. Colours are named by the fields of the theme's."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt

MOST_NEIGHBOURS = 10  # on one side of a box, until the user asks for more
_MOST_BOXES = 120
_MOST_NAMED = 12


class Box(NamedTuple):
    """A thing in a graph. Only its title decides its size, so that the rest can change live."""

    id: Hashable
    title: str
    detail: str
    icon: str
    color: str = "faint"
    is_dashed: bool = False
    is_faded: bool = False
    has_warning: bool = False
    tip: str = ""

    @property
    def stands_out(self) -> bool:
        """Whether it has a warning or a colour."""
        return self.has_warning or self.color != "faint"


class Arrow(NamedTuple):
    """A line from one box to another, by their ids."""

    source: Hashable
    target: Hashable
    label: str = ""  # which may have several lines
    note: str | None = None  # up to two lines below the label, whose room stays while it is ""
    color: str = "faint"
    line: Qt.PenStyle = Qt.PenStyle.SolidLine
    has_head: bool = True
    is_faded: bool = False
    tip: str = ""


class Graph(NamedTuple):
    """Boxes and arrows around one box, the `focus`.

    Arrows all run one way, but of those that form a cycle, the last runs back.
    """

    boxes: Sequence[Box] = ()
    arrows: Sequence[Arrow] = ()
    focus: Hashable = None


class Fold(NamedTuple):
    """The id of a box that stands for the neighbours left out on one side of another."""

    beside: Hashable
    is_after: bool


def folded(graph: Graph, limits: Mapping[Fold, int]) -> Graph:
    """The graph with each crowd of neighbours cut short, by its limit or else the usual one.

    Boxes that stand out are the last to go.
    """
    boxes = {box.id: box for box in graph.boxes}
    sides: dict[Fold, dict[Hashable, None]] = defaultdict(dict)
    for arrow in graph.arrows:
        sides[Fold(arrow.source, True)][arrow.target] = None
        sides[Fold(arrow.target, False)][arrow.source] = None
    reached = [graph.focus] if graph.focus in boxes else []
    kept, crowded = set(reached), []
    for id in reached:
        for side in (Fold(id, False), Fold(id, True)):
            fresh = [each for each in sides[side] if each not in kept]
            limit = limits.get(side, MOST_NEIGHBOURS if len(kept) < _MOST_BOXES else 0)
            if len(fresh) > limit + 1:
                fresh.sort(key=lambda each: not boxes[each].stands_out)
                del fresh[limit:]
                crowded.append(side)
            kept.update(fresh)
            reached += fresh
    shown = [box for box in graph.boxes if box.id in kept]
    arrows = [each for each in graph.arrows if each.source in kept and each.target in kept]
    for side in crowded:
        if hidden := [boxes[each] for each in sides[side] if each not in kept]:
            shown.append(_stand_in(side, hidden))
            source, target = (side.beside, side) if side.is_after else (side, side.beside)
            arrows.append(Arrow(source, target, line=Qt.PenStyle.DotLine))
    return Graph(shown, arrows, graph.focus)


def _stand_in(side: Fold, hidden: Sequence[Box]) -> Box:
    names = [box.title for box in hidden[:_MOST_NAMED]]
    if len(hidden) > _MOST_NAMED:
        names.append("…")
    return Box(
        side,
        f"and {len(hidden):,} more",
        "Double-click to unfold",
        hidden[0].icon,
        is_dashed=True,
        has_warning=any(box.has_warning for box in hidden),
        tip="\n".join(names),
    )
