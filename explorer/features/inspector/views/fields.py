"""What the tree and the table of a body's fields share."""

import re
from collections.abc import Iterator, Sequence

from PySide6.QtCore import Signal

from engine.bodies.outline import summary
from engine.bodies.text.marks import marked
from engine.bodies.text.phrases import Phrase
from engine.bodies.tree import TOP, Shape, Tree
from explorer.text.wording import one_line
from explorer.widgets.table import Table

_LONGEST_SHOWN = 400
_FIELDS_AT_A_TIME = 20_000
_COLORS = {Shape.TEXT: "string", Shape.NUMBER: "number", Shape.WORD: "word"}


def cell_text(text: str, revealing: bool) -> str:
    """The start of a text as one safe line, for a cell."""
    shown = marked(text[:_LONGEST_SHOWN], revealing)
    return one_line(re.sub("\r?\n", "" if revealing else "↵", shown).replace("\t", " "))


class FieldView(Table):
    """The base of the views that show a body's fields in rows."""

    copy_asked = Signal()

    tree = Tree()
    revealing = False

    def current_field(self) -> int | None:
        """The number of the field that the keyboard is on, or None."""
        raise NotImplementedError

    def fields_in_order(self) -> tuple[Sequence[int], int]:
        """The fields that Find goes through, and the position of the current one, or -1."""
        raise NotImplementedError

    def select(self, position: int) -> None:
        """Selects the field at this position of `fields_in_order`."""
        raise NotImplementedError

    def copy_current(self) -> None:
        self.copy_asked.emit()

    def value_text(self, field: int) -> str:
        """A field's value as its cell shows it."""
        return "" if field == TOP else cell_text(summary(self.tree, field), self.revealing)

    def value_color(self, field: int) -> str:
        """The name of the theme's colour for a field's value."""
        return _COLORS.get(self.tree.shape(field), "muted")


def find_field(
    tree: Tree, fields: Sequence[int], start: int, words: str, backwards: bool, by_name: bool
) -> Iterator[int | None]:
    """The position of the next field that holds the words. Gives None now and then while busy."""
    holds = Phrase(words).is_in
    if backwards:
        start = max(start, 0)
    for step in range(1, len(fields) + 1):
        position = (start + (-step if backwards else step)) % len(fields)
        field = fields[position]
        if field != TOP:
            parent = tree.parents[field]
            named = by_name and (parent == TOP or tree.shapes[parent] != Shape.LIST)
            within = range(field, field + 1 if by_name else tree.ends[field])
            if (named and holds(tree.names[field])) or any(
                holds(tree.values[each]) for each in within
            ):
                yield position
                return
        if not step % _FIELDS_AT_A_TIME:
            yield None
