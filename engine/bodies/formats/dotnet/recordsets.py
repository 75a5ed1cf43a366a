"""Tables that Microsoft's data libraries write as XML: ADO record sets and .NET DataSets."""

import re
from collections.abc import Callable, Iterable

from engine.bodies.builder import Builder
from engine.bodies.format import Reader, Source, View
from engine.bodies.formats import xml
from engine.bodies.formats.dotnet import recordsets_ado, recordsets_dataset
from engine.bodies.formats.dotnet.recordsets_tables import DataTable, Document, add_tables

_ROWSET = re.compile(r"<[\w.-]++:(?:data|Schema)[\s/>]")
_DATASET = re.compile(r""":IsDataSet\s*+=\s*+["']true|<[\w.-]++:diffgram[\s/>]""")
# Without a schema, only the names that .NET gives by default can tell.
_DEFAULT_ROOTS = ("NewDataSet", "DocumentElement")
_ROOTS_WITHOUT_ROWS = ("schema", "definitions", "stylesheet")


def _reader(find_tables: Callable[[Document], Iterable[DataTable]]) -> Reader:
    def read(source: Source, builder: Builder) -> None:
        root = len(builder.tree)
        try:
            xml.read(source, builder)
        finally:  # a damaged document still has the rows before the damage
            add_tables(find_tables(Document(builder.finish(), root)), builder)

    return read


def _is_ado(start: xml.DocumentStart) -> bool:
    return "urn:schemas-microsoft-com:rowset" in start.text and bool(_ROWSET.search(start.text))


def _is_dataset(start: xml.DocumentStart) -> bool:
    if start.root.rpartition(":")[2] in _ROOTS_WITHOUT_ROWS:
        return False
    return start.root in _DEFAULT_ROOTS or (
        "urn:schemas-microsoft-com:xml-" in start.text and bool(_DATASET.search(start.text))
    )


ADO = xml.dialect("ado", "ADO record set", _is_ado, _reader(recordsets_ado.tables), View.TABLE)
DATASET = xml.dialect(
    "dataset", ".NET DataSet", _is_dataset, _reader(recordsets_dataset.tables), View.TABLE
)
