"""The fields of a body, whatever its format. A field is known by its number in reading order."""

import json
import re
from array import array
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple, overload

TOP = -1  # the parent of the body's root, and of each header in front of it
ROOT_NAME = "$"

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")


class Shape(IntEnum):
    """What a field is, whatever its format: a kind of single value, or a kind of branch."""

    TEXT = 0
    NUMBER = 1
    WORD = 2  # any other single value: true, null, a date, bytes in hex
    REFERENCE = 3  # to a field that was read before; the value is its path
    MAP = 4
    LIST = 5
    ELEMENT = 6  # of XML, whose children have XPaths

    @property
    def is_branch(self) -> bool:
        """Whether such a field holds other fields."""
        return self >= Shape.MAP


class FieldTable(NamedTuple):
    """A table of fields. `cells` holds their numbers row by row, and `TOP` for an empty cell."""

    name: str
    columns: Sequence[str]
    cells: "array[int]"

    @property
    def row_count(self) -> int:
        """How many rows it has."""
        return len(self.cells) // len(self.columns)

    def row(self, number: int) -> Sequence[int]:
        """The field numbers of one row."""
        width = len(self.columns)
        return self.cells[number * width : (number + 1) * width]


class Tree:
    """A body's fields, as parallel sequences indexed by field number. A `Builder` fills it.

    It is flat so that a million fields pass between processes, and are freed, in one piece.
    """

    def __init__(self) -> None:
        self.names: Sequence[str] = []  # in a list, the position
        self.kinds: Sequence[str] = []  # the type, in the format's own words
        self.values: Sequence[str] = []  # as sent, and empty for a branch
        self.shapes = bytearray()
        self.parents = array("i")
        self.ends = array("i")  # the number that follows a field's last descendant
        self.tables: list[FieldTable] = []

    def __len__(self) -> int:
        return len(self.shapes)

    def __getstate__(self) -> dict[str, object]:
        texts = ("names", "kinds", "values")
        return vars(self) | {name: _Joined(getattr(self, name)) for name in texts}

    def shape(self, field: int) -> Shape:
        """The shape of a field."""
        return Shape(self.shapes[field])

    def children(self, parent: int) -> Iterator[int]:
        """The fields directly below `parent`, which may be `TOP`."""
        child, end = parent + 1, len(self) if parent == TOP else self.ends[parent]
        while child < end:
            yield child
            child = self.ends[child] or end  # 0 while it is still being read

    def lineage(self, field: int) -> list[int]:
        """A field's ancestors from the top down, and then the field itself."""
        fields = []
        while field != TOP:
            fields.append(field)
            field = self.parents[field]
        return fields[::-1]

    def path_text(self, field: int) -> str:
        """A field's path as users see it: JSONPath, or XPath within XML."""
        top, *below = self.lineage(field)
        start = "" if self.shapes[top] == Shape.ELEMENT and below else self.names[top]
        return start + "".join(map(self._step_text, below))

    def _step_text(self, field: int) -> str:
        name, within = self.names[field], self.shapes[self.parents[field]]
        if within == Shape.LIST:
            return f"[{name}]"
        if within == Shape.MAP:
            plain = _PLAIN_NAME.fullmatch(name)
            return f".{name}" if plain else f"[{json.dumps(name, ensure_ascii=False)}]"
        namesakes = self._namesakes(field)
        return f"/{name}[{namesakes.index(field) + 1}]" if len(namesakes) > 1 else f"/{name}"

    def _namesakes(self, field: int) -> list[int]:
        """The field and those of its siblings that have its name."""
        parent, name = self.parents[field], self.names[field]
        if parent != TOP and self.shapes[parent] == Shape.LIST:
            return [field]
        return [each for each in self.children(parent) if self.names[each] == name]


class _Joined(Sequence[str]):
    """A sequence of strings kept as one string, which is quick to pickle."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._whole = "".join(texts)
        self._starts = array("i", accumulate(map(len, texts), initial=0))

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, number: int) -> str: ...
    @overload
    def __getitem__(self, number: slice) -> Sequence[str]: ...
    def __getitem__(self, number: int | slice) -> str | Sequence[str]:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        return self._whole[self._starts[number] : self._starts[number + 1]]
