"""An editor for typed values: a message's properties, or a map or stream body."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtWidgets import QHeaderView, QTableWidget, QWidget

from engine import InvalidMessage
from engine.model.typed_text import TYPES, parse_value, type_name, value_text, with_old_types
from engine.operations.templates import Slot
from explorer.widgets.basics import button, column, delay, row, tool_button
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.table_model import LEFT

Parser = Callable[[str, str, str], Any]  # as `parse_value`

_ROWS_AT_A_TIME = 10


class Row(NamedTuple):
    """The fields of one value."""

    name: Text
    kind: Dropdown
    value: Text


class ValueTable(QWidget):
    """A table of typed values to edit. `noun` is what messages call each, such as "property"."""

    def __init__(self, noun: str, named: bool = True) -> None:
        super().__init__()
        self._noun = noun
        self._named = named
        self.rows: list[Row] = []
        self._loaded: dict[Row, Any] = {}  # since text cannot tell the types within a list
        self._waiting: list[tuple[str, Any]] = []  # loaded, but without a row so far
        self._more = delay(self, self._show_more, 10)
        self._table = QTableWidget(0, 4)
        self._table.setProperty("framed", True)
        self._table.setHorizontalHeaderLabels(["Name", "Type", "Value", ""])
        self._table.verticalHeader().hide()
        self._table.setShowGrid(False)
        self._table.setTabKeyNavigation(False)
        self._table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self._table.setColumnHidden(0, not named)
        header = self._table.horizontalHeader()
        header.setDefaultAlignment(LEFT)
        header.setSectionResizeMode(2, QHeaderView.ResizeMode.Stretch)
        for section, width in ((0, 160), (1, 110), (3, 32)):
            header.resizeSection(section, width)
        self.add = button(f"Add {noun.title()}", self.add_row)
        self.setLayout(column(self._table, row(self.add, None)))

    def add_row(self) -> None:
        """Adds an empty row, and puts the cursor in it."""
        fields = self._append("", "string", "")
        (fields.name if self._named else fields.value).setFocus()

    def load(self, values: dict[str, Any] | list[Any]) -> None:
        """Replaces the rows with these values."""
        for fields in self.rows[::-1]:
            self._remove(fields)
        named = values.items() if isinstance(values, dict) else (("", each) for each in values)
        self._waiting = list(named)
        self._show_more()

    def as_dict(self, parse: Parser = parse_value) -> dict[str, Any]:
        """The values by name. Raises `InvalidMessage` if a name is missing or given twice."""
        values: dict[str, Any] = {}
        for number, fields in enumerate(self.rows, 1):
            name = fields.name.text()
            if not (name or fields in self._loaded):
                if not fields.value.text():
                    continue
                raise InvalidMessage(f"{self._noun.title()} {number} has a value but no name.")
            if name in values:
                raise InvalidMessage(f"The {self._noun} “{name}” is given twice.")
            values[name] = self._value(fields, parse, f"The {self._noun} “{name}”")
        return values | dict(self._waiting)

    def as_list(self, parse: Parser = parse_value) -> list[Any]:
        """The values in order."""
        return [
            self._value(fields, parse, f"{self._noun.title()} {number}")
            for number, fields in enumerate(self.rows, 1)
        ] + [value for _, value in self._waiting]

    def _show_more(self) -> None:
        """Adds a few waiting rows, since the widgets of a thousand take seconds to make."""
        some, self._waiting = self._waiting[:_ROWS_AT_A_TIME], self._waiting[_ROWS_AT_A_TIME:]
        for name, value in some:
            if isinstance(value, Slot):
                self._append(name, *value)
            else:
                self._loaded[self._append(name, type_name(value), value_text(value))] = value
        self.add.setDisabled(bool(self._waiting))
        if self._waiting:
            self._more.start()

    def _value(self, fields: Row, parse: Parser, what: str) -> Any:
        kind, text, old = fields.kind.value(), fields.value.text(), self._loaded.get(fields)
        if fields in self._loaded and (kind, text) == (type_name(old), value_text(old)):
            return old
        new = parse(kind, text, what)
        return with_old_types(new, old) if type(new) is type(old) in (list, dict) else new

    def _append(self, name: str, kind: str, text: str) -> Row:
        kinds = Dropdown({each: each for each in TYPES}, kind)
        fields = Row(Text(name, "name"), kinds, value := Text(text, TYPES[kind][2]))
        kinds.currentTextChanged.connect(lambda kind: value.setPlaceholderText(TYPES[kind][2]))
        value.setCursorPosition(0)
        remove = tool_button("close", f"Remove this {self._noun}", lambda: self._remove(fields))
        self._table.insertRow(len(self.rows))
        for section, widget in enumerate((*fields, remove)):
            self._table.setCellWidget(len(self.rows), section, widget)
        self.rows.append(fields)
        return fields

    def _remove(self, fields: Row) -> None:
        self._table.removeRow(self.rows.index(fields))
        self.rows.remove(fields)
        self._loaded.pop(fields, None)
