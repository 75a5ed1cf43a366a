"""Values that are gathered before they are shown, because later bytes decide what they are.

An item is a `GraphNode`, or a plain value whose usual type name will do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engine.bodies.builder import Builder, Name, scalar
from engine.bodies.format import Reader, Source
from engine.bodies.problems import PastLimit
from engine.bodies.tree import Shape
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_FIELDS


@dataclass(eq=False, slots=True)
class GraphNode:
    """A gathered value with its type name.

    A branch's `value` is the list of its items; in a map, keys and values alternate.
    """

    kind: str
    shape: Shape
    value: Any
    field: int | None = None  # where it was first shown


@dataclass
class Budget:
    """How many more values may be gathered. It runs out about where the builder would stop."""

    left: int = MAX_PARSED_FIELDS

    def spend(self, at: int, depth: int = 0) -> None:
        """Counts one value at byte `at`. Raises `PastLimit` if there are too many, or too deep."""
        self.left -= 1
        if self.left < 0:
            raise PastLimit(f"it has more than {MAX_PARSED_FIELDS:,} values", at)
        if depth > MAX_DECODED_DEPTH:
            raise PastLimit(f"it is nested more than {MAX_DECODED_DEPTH} levels deep", at)


# Appends the top-level items. A branch is put in place before it is filled, in case of a cut.
Gather = Callable[[bytes, list[Any], Budget], None]


def is_branch(item: object) -> bool:
    """Whether an item holds other items."""
    return isinstance(item, GraphNode) and item.shape >= Shape.MAP


def plain(item: Any) -> Any:
    """An item's value, whether it is a node or not."""
    return item.value if isinstance(item, GraphNode) else item


def reader(gather: Gather) -> Reader:
    """Makes a format's `read` from a function that gathers items."""

    def read(source: Source, builder: Builder) -> None:
        roots: list[Any] = []
        try:
            gather(source.data, roots, Budget())
        finally:
            if roots:
                _show(
                    None,
                    GraphNode("sequence", Shape.LIST, roots) if roots[1:] else roots[0],
                    builder,
                )

    return read


def _show(name: Name, item: Any, builder: Builder) -> None:
    if not isinstance(item, GraphNode):
        builder.add(name, *scalar(item))
    elif item.shape < Shape.MAP:
        builder.add(name, scalar(item.value)[0], item.kind, item.shape)
    elif item.field is not None and item.value:
        builder.reference(name, item.field)
    else:
        item.field = builder.open(name, item.kind, item.shape)
        if item.shape is Shape.LIST:
            for each in item.value:
                _show(None, each, builder)
        else:
            _show_entries(item.value, builder)
        builder.close()


def _show_entries(items: list[Any], builder: Builder) -> None:
    for at in range(0, len(items), 2):
        key, *values = entry = items[at : at + 2]  # a cut may leave a key alone
        if is_branch(key):
            builder.open(None, "entry")
            for name, item in zip(("key", "value"), entry, strict=False):
                _show(name, item, builder)
            builder.close()
        elif values:
            _show(scalar(plain(key))[0], values[0], builder)
