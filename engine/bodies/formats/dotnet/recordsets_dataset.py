"""A .NET DataSet: an optional XSD schema, then either its rows or a DiffGram."""

from collections.abc import Iterator

from engine.bodies.formats.dotnet.recordsets_tables import DataRow, DataTable, Document, RowState
from engine.bodies.formats.xml import TEXT

_STATES = {"inserted": RowState.INSERTED, "modified": RowState.MODIFIED}
_HIDDEN = "hidden"  # a DiffGram sends a hidden column as msdata:hiddenName


def tables(document: Document) -> Iterator[DataTable]:
    """The tables of each DataSet in the document."""
    parents = document.tree.parents
    holders = dict.fromkeys(parents[each] for each in document.outermost("schema", "diffgram"))
    for holder in holders or document.elements(document.root):
        children = document.elements(holder)
        has_diffgram = any(document.is_own(each, "diffgram") for each in children)
        dataset = _DataSet(document)
        for child in children:
            if document.is_own(child, "schema"):
                dataset.declare(child)
            elif document.is_own(child, "diffgram"):
                dataset.add_diffgram(child)
                yield from dataset.tables.values()
                dataset = _DataSet(document)
            elif not has_diffgram:
                dataset.add_row(child)
        yield from dataset.tables.values()


class _DataSet:
    """Collects the tables of one DataSet from its schema and its rows."""

    def __init__(self, document: Document) -> None:
        self.tables: dict[str, DataTable] = {}
        self._document = document
        self._current_ids: set[str] = set()

    def declare(self, parent: int) -> None:
        """Notes a schema's tables: each element with a complex type, but for the set itself."""
        document = self._document
        for child in document.elements(parent):
            is_table = document.name(child) == "element" and document.elements(child, "complexType")
            if is_table and not document.note(child, "IsDataSet"):
                name = document.attribute(child, "name")
                self.tables[name] = DataTable(name, self._columns(child), [])
            self.declare(child)

    def add_diffgram(self, diffgram: int) -> None:
        document = self._document
        for block in document.elements(diffgram):
            if not document.is_own(block, "errors"):
                for row in document.elements(block):
                    self.add_row(row, is_former=document.is_own(block, "before"))

    def add_row(self, element: int, is_former: bool = False) -> None:
        document, tree = self._document, self._document.tree
        name, notes = document.name(element), document.notes(element)
        table = self.tables.setdefault(name, DataTable(name, {}, []))
        cells = document.attributes(element)
        cells |= {key.removeprefix(_HIDDEN): notes[key] for key in notes if key.startswith(_HIDDEN)}
        table.rows.append(DataRow(cells, self._state(element, is_former)))
        children = document.elements(element)
        if not children and tree.values[text := self._text(element)]:
            cells[TEXT] = text
        for child in children:
            column = document.name(child)
            if not tree.shape(child).is_branch and column not in self.tables:
                cells[column] = child
            elif column not in table.columns and self._is_row(child):
                self.add_row(child, is_former)
            elif document.note(child, "nil") not in ("true", "1"):
                cells[column] = self._text(child)

    def _state(self, row: int, is_former: bool) -> RowState:
        row_id = self._document.note(row, "id")
        if is_former:
            return RowState.ORIGINAL if row_id in self._current_ids else RowState.DELETED
        self._current_ids.add(row_id)
        return _STATES.get(self._document.note(row, "hasChanges"), RowState.UNCHANGED)

    def _is_row(self, element: int) -> bool:
        """Whether a row's child is a row of a related table, rather than a column."""
        document = self._document
        if not document.tree.shape(element).is_branch:
            return document.name(element) in self.tables and not document.tree.values[element]
        has_columns = document.elements(element) or document.attributes(element)
        return bool(has_columns or document.note(element, "id"))

    def _text(self, element: int) -> int:
        """The text beside attributes such as xml:space, or else the element itself."""
        tree = self._document.tree
        last = tree.ends[element] - 1
        return last if tree.names[last] == TEXT and tree.parents[last] == element else element

    def _columns(self, table: int) -> dict[str, str]:
        document = self._document
        declarations = list(self._column_declarations(table))
        # Where elements and attributes are mixed, some say where they belong.
        ordinals = {each: document.note(each, "Ordinal")[:9] for each in declarations}
        placed = {int(ordinal): each for each, ordinal in ordinals.items() if ordinal.isdecimal()}
        others = (each for each in declarations if not ordinals[each].isdecimal())
        ordered = [placed.get(at) or next(others, None) for at in range(len(declarations))]
        columns = {}
        for each in filter(None, ordered):
            if name := document.attribute(each, "name"):
                columns[name] = name
            else:
                columns[TEXT] = document.note(each, "ColumnName") or TEXT
        return columns

    def _column_declarations(self, parent: int) -> Iterator[int]:
        document = self._document
        for child in document.elements(parent):
            kind = document.name(child)
            if kind == "simpleContent":
                yield child
            if kind not in ("element", "attribute"):
                yield from self._column_declarations(child)
            elif document.attribute(child, "name") and not document.elements(child, "complexType"):
                yield child
