"""An editor for typed values: a message's properties, or a map or stream body."""

from typing import Any

from PySide6.QtWidgets import QHeaderView, QTableWidget, QWidget

from engine import InvalidMessage
from engine.model.typed_text import TYPES, parse_value
from explorer.widgets.basics import button, column, row, tool_button
from explorer.widgets.fields import Choice, Text
from explorer.widgets.table_model import LEFT


class ValueTable(QWidget):
    def __init__(self, noun: str, named: bool = True) -> None:
        super().__init__()
        self._noun = noun
        self._named = named
        self.rows: list[tuple[Text, Choice, Text]] = []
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
        name, value = Text(hint="name"), Text(hint=TYPES["string"][2])
        kind = Choice({each: each for each in TYPES})
        kind.currentTextChanged.connect(lambda text: value.setPlaceholderText(TYPES[text][2]))
        fields = (name, kind, value)
        remove = tool_button("close", f"Remove this {self._noun}", lambda: self._remove(fields))
        self._table.insertRow(len(self.rows))
        for section, widget in enumerate((*fields, remove)):
            self._table.setCellWidget(len(self.rows), section, widget)
        self.rows.append(fields)
        (name if self._named else value).setFocus()

    def as_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for number, (name_field, kind, value) in enumerate(self.rows, 1):
            name = name_field.text()
            if not (name or value.text()):
                continue
            if not name:
                raise InvalidMessage(f"{self._noun.title()} {number} has a value but no name.")
            if name in values:
                raise InvalidMessage(f"The {self._noun} “{name}” is given twice.")
            values[name] = parse_value(kind.value(), value.text(), f"The {self._noun} “{name}”")
        return values

    def as_list(self) -> list[Any]:
        return [
            parse_value(kind.value(), value.text(), f"{self._noun.title()} {number}")
            for number, (_, kind, value) in enumerate(self.rows, 1)
        ]

    def _remove(self, fields: tuple[Text, Choice, Text]) -> None:
        self._table.removeRow(self.rows.index(fields))
        self.rows.remove(fields)
