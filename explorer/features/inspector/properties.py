"""A message's own properties with their types, and then its headers."""

from typing import NamedTuple

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from engine import Message
from engine.model.typed_text import type_name, value_text
from engine.query.fields import Field, Origin
from engine.query.values import values_of
from explorer.features.inspector.field_menu import add_list_commands
from explorer.shared.headers import HEADERS, header_texts
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import attach_menu
from explorer.widgets.icons import icon
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_LONGEST_SHOWN = 2000


class PropertyRow(NamedTuple):
    """One property or header, as the Properties tab lists it."""

    name: str
    value: str
    kind: str
    field: Field

    @property
    def is_header(self) -> bool:
        """Whether it is a header, rather than one of the sender's own properties."""
        return self.field.origin is Origin.HEADER


def entries(message: Message, on_broker: bool = False) -> list[PropertyRow]:
    """The rows for a message: its own properties, and then those headers that have a value."""
    own = [
        PropertyRow(name, value_text(value), type_name(value), Field(Origin.PROPERTY, name))
        for name, value in message.properties.items()
    ]
    return own + [
        PropertyRow(HEADERS[name].title, text, "header", Field(Origin.HEADER, name))
        for name, text in header_texts(message, on_broker).items()
    ]


def _cells(entry: PropertyRow) -> tuple[str, str, str]:
    return one_line(entry.name[:_LONGEST_SHOWN]), entry.kind, one_line(entry.value[:_LONGEST_SHOWN])


class PropertyTable(Table):
    """The Properties tab."""

    def __init__(self, workspace: Workspace) -> None:
        name = Column("Name", 28, names=True)
        columns = (name, Column("Type", 9, muted=True), Column("Value", 0))
        self.entries = ListModel[PropertyRow](columns, _cells, lambda entry: entry.field)
        super().__init__(self.entries, "Properties")
        self._workspace = workspace
        attach_menu(self, self._fill_menu)

    def copy_current(self) -> None:
        """Copies the current row's whole value, as it is."""
        if (row := self.currentIndex().row()) >= 0:
            QGuiApplication.clipboard().setText(self.entries.items[row].value)

    def _fill_menu(self, menu: QMenu) -> None:
        row, shown = self.currentIndex().row(), self._workspace.shown
        if row < 0 or shown is None:
            return
        entry = self.entries.items[row]
        menu.addAction(icon("copy"), "Copy &Value", self.copy_current)
        menu.addAction(
            icon("copy"), "Copy &Name", lambda: QGuiApplication.clipboard().setText(entry.name)
        )
        [value] = values_of(shown.message, [entry.field])
        add_list_commands(menu, self._workspace, lambda: (entry.field, value))
