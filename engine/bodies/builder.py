"""The builder to which a format's reader adds a body's fields."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from engine.bodies.problems import PastLimit
from engine.bodies.tree import ROOT_NAME, TOP, FieldTable, Shape, Tree
from engine.model.limits import MAX_DECODED_DEPTH, MAX_PARSED_CHARACTERS, MAX_PARSED_FIELDS

Name = str | None  # None stands for the position in a list, or for the body's root


class Builder:
    """Makes a `Tree` of the fields that a reader adds, in the order in which they are shown.

    A reader adds one root, named None, and everything else within it:

        builder.open(None, "order")              # $
        builder.text("customer", "Müller")       # $.customer
        builder.open("sizes", "list", Shape.LIST)
        builder.number(None, "1.50")             # $.sizes[0]
        builder.close()
        builder.close()

    If the whole body is at hand as dicts and lists, `builder.value(None, data)` does all of that.

    A `kind` is the type's name in the format's own words, and is only shown. Names may repeat.
    Each method that adds a field returns its number, for `reference` and `table`. The builder
    raises `PastLimit` where the tree grows too large or too deep, and a reader lets that pass.
    """

    def __init__(self) -> None:
        self.tree = tree = Tree()
        self.readable: str | None = None  # a binary format's own text, in place of an outline
        self._names: list[str] = []
        self._kinds: list[str] = []
        self._values: list[str] = []
        tree.names, tree.kinds, tree.values = self._names, self._kinds, self._values
        self._open = [TOP]
        self._counts = [0]
        self._characters = 0
        self._seen: dict[int, tuple[int, object]] = {}

    @property
    def depth(self) -> int:
        """How many branches are open."""
        return len(self._open) - 1

    def text(self, name: Name, value: str, kind: str = "string") -> int:
        """Adds a string."""
        return self.add(name, value, kind, Shape.TEXT)

    def number(self, name: Name, value: str, kind: str = "number") -> int:
        """Adds a number. It is given as text, so that no digit is lost."""
        return self.add(name, value, kind, Shape.NUMBER)

    def word(self, name: Name, value: str, kind: str) -> int:
        """Adds a value that is neither a string nor a number, such as true, null or a date."""
        return self.add(name, value, kind, Shape.WORD)

    def reference(self, name: Name, target: int) -> int:
        """Adds a link to the earlier field `target`, for an object met again, as in a cycle."""
        return self.add(name, self.tree.path_text(target), self._kinds[target], Shape.REFERENCE)

    def open(self, name: Name, kind: str, shape: Shape = Shape.MAP) -> int:
        """Adds a branch. What is added from now on goes into it, until `close`."""
        # An XML document is a level of its own, above its root element.
        deepest = MAX_DECODED_DEPTH + 1 if shape is Shape.ELEMENT else MAX_DECODED_DEPTH
        if len(self._open) > deepest:
            raise PastLimit(f"it is nested more than {MAX_DECODED_DEPTH} levels deep")
        field = self.add(name, "", kind, shape)
        self.tree.ends[field] = 0
        self._open.append(field)
        self._counts.append(0)
        return field

    def close(self) -> None:
        """Ends the branch that was opened last."""
        self._counts.pop()
        self.tree.ends[self._open.pop()] = len(self._names)

    def value(self, name: Name, value: Any, kind: str | None = None) -> int:
        """Adds a Python value, and works out its text and kind. A dict or list becomes a branch."""
        if isinstance(value, Mapping | list | tuple | set | frozenset):
            return self._collection(name, value, kind)
        text, usual_kind, shape = scalar(value)
        return self.add(name, text, kind or usual_kind, shape)

    def table(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[int]]) -> None:
        """Declares a table, whose rows are field numbers with `TOP` for an empty cell.

        Few readers need this: if none is declared, tables are found by the tree's shape.
        """
        cells = array("i")
        for row in rows:
            cells.extend(row)
            if len(cells) > 4 * MAX_PARSED_FIELDS:
                raise PastLimit(f"a table has more than {4 * MAX_PARSED_FIELDS:,} cells")
        if columns:
            self.tree.tables.append(FieldTable(name, columns, cells))

    def add(self, name: Name, value: str, kind: str, shape: Shape) -> int:
        """Adds a field of any shape. Raises `PastLimit` if the tree would grow too large."""
        field, tree, parent = len(self._names), self.tree, self._open[-1]
        if name is None:
            name = ROOT_NAME if parent == TOP else str(self._counts[-1])
        self._characters += len(name) + len(value) + len(kind)
        if field >= MAX_PARSED_FIELDS:
            raise PastLimit(f"it has more than {MAX_PARSED_FIELDS:,} fields")
        if self._characters > MAX_PARSED_CHARACTERS:
            raise PastLimit(f"its fields hold more than {MAX_PARSED_CHARACTERS:,} characters")
        self._counts[-1] += 1
        self._names.append(name)
        self._kinds.append(kind)
        self._values.append(value)
        tree.shapes.append(shape)
        tree.parents.append(parent)
        tree.ends.append(field + 1)
        return field

    def finish(self) -> Tree:
        """Closes the branches that are still open, and returns the tree."""
        while self.depth:
            self.close()
        return self.tree

    def _collection(self, name: Name, value: Any, kind: str | None) -> int:
        if value and id(value) in self._seen:
            return self.reference(name, self._seen[id(value)][0])
        is_map = isinstance(value, Mapping)
        if is_map:
            field = self.open(name, kind or "map")
        else:
            usual_kind = "set" if isinstance(value, set | frozenset) else "list"
            field = self.open(name, kind or usual_kind, Shape.LIST)
        self._seen[id(value)] = field, value  # held, so that its id is not used again
        for each in value:
            if is_map:
                self.value(scalar(each)[0], value[each])
            else:
                self.value(None, each)
        self.close()
        return field


def scalar(value: object) -> tuple[str, str, Shape]:
    """A single value's text, usual type name and shape."""
    match value:
        case str():
            return value, "string", Shape.TEXT
        case bool():
            return str(value).lower(), "boolean", Shape.WORD
        case int():
            # Decimal digits take quadratic time, which is why Python refuses to write many.
            digits = str(value) if value.bit_length() < 14_000 else hex(value)
            return digits, "integer", Shape.NUMBER
        case float():
            return repr(value), "float", Shape.NUMBER
        case Decimal():
            return str(value), "decimal", Shape.NUMBER
        case None:
            return "null", "null", Shape.WORD
        case bytes() | bytearray() | memoryview():
            return value.hex(" "), "bytes", Shape.WORD
        case date() | time():
            return value.isoformat(), type(value).__name__, Shape.WORD
    return str(value), type(value).__name__.lower(), Shape.WORD
