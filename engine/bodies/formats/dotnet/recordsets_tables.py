"""What record sets share: a way through an XML document's fields, and rows that have a state."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache
from itertools import chain
from typing import NamedTuple

from engine.bodies.builder import Builder
from engine.bodies.problems import PastLimit
from engine.bodies.tree import TOP, Shape, Tree
from engine.model.limits import MAX_PARSED_FIELDS

_MOST_CELLS = 4 * MAX_PARSED_FIELDS
_ESCAPE = re.compile(r"_x((?:000[0-9A-F]|0010)?[0-9A-F]{4})_", re.IGNORECASE)
_OWN_NAMESPACES = (
    "urn:schemas-microsoft-com:",
    "http://www.w3.org/2001/xmlschema",
    "uuid:bdc6e3f0-6da3-11d1-a2a3-00aa00c14882",  # of XDR schemas
)


class RowState(StrEnum):
    """What has happened to a row since it was fetched."""

    UNCHANGED = "unchanged"
    INSERTED = "inserted"
    MODIFIED = "modified"
    DELETED = "deleted"
    ORIGINAL = "original"  # what a modified row was before


class DataRow(NamedTuple):
    """A row's field numbers by column, and its state."""

    cells: dict[str, int]
    state: RowState


class DataTable(NamedTuple):
    """One table of a record set or a DataSet."""

    name: str
    columns: dict[str, str]  # the schema's headings, by the names that the rows use
    rows: list[DataRow]


class Document:
    """Finds fields by their local names, whatever prefixes the writer chose."""

    def __init__(self, tree: Tree, root: int) -> None:
        self.tree = tree
        self.root = root
        self._own_prefixes = {"xml"} | {
            name.removeprefix("@xmlns:")
            for name, value in zip(tree.names, tree.values, strict=True)
            if name.startswith("@xmlns:") and value.lower().startswith(_OWN_NAMESPACES)
        }

    def name(self, element: int) -> str:
        """An element's name without its prefix."""
        return self.tree.names[element].rpartition(":")[2]

    def elements(self, parent: int, name: str | None = None) -> list[int]:
        """The child elements, or only those with this name."""
        kinds = self.tree.kinds
        found = [each for each in self.tree.children(parent) if kinds[each] == "element"]
        return [each for each in found if self.name(each) == name] if name else found

    def is_own(self, element: int, *names: str) -> bool:
        """Whether it is one of these elements of ADO's or .NET's, not data with the same name."""
        prefix, _, name = self.tree.names[element].rpartition(":")
        return name in names and prefix in self._own_prefixes

    def outermost(self, *names: str) -> Iterator[int]:
        """Finds ADO's or .NET's elements with these names, in whatever envelope they lie."""
        field = self.root
        while field < len(self.tree):
            if self.is_own(field, *names):
                yield field
                field = self.tree.ends[field]
            else:
                field += 1

    def attributes(self, element: int) -> dict[str, int]:
        """The attributes that hold data, as field numbers by name."""
        return {name: each for name, each, is_note in self._attributes(element) if not is_note}

    def notes(self, element: int) -> dict[str, int]:
        """The attributes that the library keeps for itself, such as rs:name and diffgr:id."""
        return {name: each for name, each, is_note in self._attributes(element) if is_note}

    def attribute(self, element: int, name: str) -> str:
        """The value of one attribute that holds data. Empty if it is absent."""
        return self._value(self.attributes(element).get(name))

    def note(self, element: int, name: str) -> str:
        """The value of one of the library's own attributes. Empty if it is absent."""
        return self._value(self.notes(element).get(name))

    def _value(self, attribute: int | None) -> str:
        return "" if attribute is None else self.tree.values[attribute]

    def _attributes(self, element: int) -> Iterator[tuple[str, int, bool]]:
        for each in self.tree.children(element):
            if self.tree.kinds[each] != "attribute":
                break
            prefix, _, name = self.tree.names[each][1:].rpartition(":")
            if "xmlns" not in (prefix, name):
                yield name, each, prefix in self._own_prefixes


def real_name(name: str) -> str:
    """Unescapes a name. XML cannot hold "Unit Price", so it is sent as Unit_x0020_Price."""
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), name)


def add_tables(tables: Iterable[DataTable], builder: Builder) -> None:
    """Declares the tables to the builder.

    Rows that are no longer current get a table of their own. Empty tables come last.
    """
    parts = [part for table in tables for part in _parts(table)]
    if sum(len(part.columns) * len(part.rows) for part in parts) > _MOST_CELLS:
        raise PastLimit(f"its tables have more than {_MOST_CELLS:,} cells")

    # A cell can only show a field, and ADO has none that names the state.
    @cache
    def state_field(state: RowState) -> int:
        if not builder.depth:
            builder.open("row states", "list", Shape.LIST)
        return builder.word(None, state.value, "row state")

    for name, columns, rows in sorted(parts, key=lambda part: not part.rows):
        headings = list(map(real_name, columns.values()))
        cells = [[row.cells.get(column, TOP) for column in columns] for row in rows]
        if any(row.state is not RowState.UNCHANGED for row in rows):
            headings.insert(0, "Row state")
            cells = [[state_field(row.state), *each] for row, each in zip(rows, cells, strict=True)]
        builder.table(name, headings, cells)
    builder.finish()


def _parts(table: DataTable) -> Iterator[DataTable]:
    name, past = real_name(table.name), (RowState.DELETED, RowState.ORIGINAL)
    met = chain(table.columns, *(row.cells for row in table.rows))
    columns = {column: table.columns.get(column, column) for column in met}
    yield DataTable(name, columns, [row for row in table.rows if row.state not in past])
    if former := [row for row in table.rows if row.state in past]:
        yield DataTable(f"{name} (before the changes)", columns, former)
