"""ADO's XML persistence: an XDR schema, then rows whose attributes are the columns."""

from collections.abc import Iterator

from engine.bodies.formats.dotnet.recordsets_tables import DataRow, DataTable, Document, RowState

_STATES = {"insert": RowState.INSERTED, "delete": RowState.DELETED, "original": RowState.ORIGINAL}


def tables(document: Document) -> Iterator[DataTable]:
    """The tables of an ADO record set. A shaped one has a table for each chapter too."""
    recordset = _Recordset(document)
    for element in document.outermost("Schema", "data"):
        if document.name(element) == "Schema":
            recordset.declare(element)
        else:
            recordset.add_rows(element, RowState.UNCHANGED)
            yield from recordset.tables.values()
            recordset = _Recordset(document)
    yield from recordset.tables.values()


class _Recordset:
    """Collects the tables of one record set from its schema and its rows."""

    def __init__(self, document: Document) -> None:
        self.tables: dict[str, DataTable] = {}
        self._document = document

    def declare(self, parent: int) -> None:
        document = self._document
        for element_type in document.elements(parent, "ElementType"):
            # Columns are declared within their row's type, or else beside it.
            columns = document.elements(element_type, "AttributeType")
            if not columns and not self.tables:
                columns = document.elements(parent, "AttributeType")
            columns.sort(key=lambda each: document.note(each, "number").zfill(10))
            name, real_name = self._names(element_type)
            self.tables[name] = DataTable(real_name, dict(map(self._names, columns)), [])
            self.declare(element_type)

    def add_rows(self, parent: int, state: RowState) -> None:
        document = self._document
        for element in document.elements(parent):
            if document.is_own(element, "update"):
                self._add_update(element)
            elif document.is_own(element, *_STATES):
                self.add_rows(element, _STATES[document.name(element)])
            else:
                self._add_row(element, DataRow(document.attributes(element), state))

    def _names(self, declaration: int) -> tuple[str, str]:
        """The name that rows use, and the real one.

        ADO makes up a name such as c1 where the real one would not be valid in XML.
        """
        name = self._document.attribute(declaration, "name")
        return name, self._document.note(declaration, "name") or name

    def _add_update(self, update: int) -> None:
        """Adds a changed row and its original. The new row lists only what changed."""
        document, unchanged = self._document, {}
        for element in document.elements(update):
            if document.name(element) == "original":
                self.add_rows(element, RowState.ORIGINAL)
                for original in document.elements(element):
                    unchanged = document.attributes(original)
            else:
                for column in document.note(element, "forcenull").split():
                    unchanged.pop(column, None)
                cells, unchanged = unchanged | document.attributes(element), {}
                self._add_row(element, DataRow(cells, RowState.MODIFIED))

    def _add_row(self, element: int, row: DataRow) -> None:
        name = self._document.name(element)
        self.tables.setdefault(name, DataTable(name, {}, [])).rows.append(row)
        self.add_rows(element, RowState.UNCHANGED if row.state is RowState.MODIFIED else row.state)
