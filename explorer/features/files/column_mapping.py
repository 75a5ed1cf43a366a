"""Chooses what each column of a CSV file becomes."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.model.typed_text import TYPES
from engine.operations.files.csv_columns import BODIES, HEADERS, SKIP, Target
from explorer.text.wording import one_line
from explorer.widgets.basics import column, label, row
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_PROPERTY = "Property"
_ROLES = {
    _PROPERTY: None,
    "Leave out": SKIP,
    **{name.replace("_", " ").capitalize(): Target(name) for name in (*BODIES, *HEADERS)},
}
_TITLES = {target: title for title, target in _ROLES.items()}


class ColumnMapping(QWidget):
    """Lists a CSV file's columns, and lets the user say what each becomes."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.chosen: dict[str, str] = {}  # by heading, where the user has overruled the guess
        self._targets: dict[str, Target] = {}
        self._examples: dict[str, str] = {}
        columns = (
            Column("Column", 22),
            Column("First value", 0, muted=True),
            Column("Becomes", 32),
        )
        self.model = ListModel[str](columns, self._cells, str)
        self.table = Table(self.model, "Columns", framed=True)
        self.role = Dropdown(_ROLES)
        self.name = Text(hint="the property's name")
        self.kind = Dropdown({each: each for each in TYPES})
        self.name.setAccessibleName("The property's name")
        self.kind.setAccessibleName("The property's type")
        caption = label("The selected column &becomes")
        caption.setBuddy(self.role)
        self.setLayout(column(self.table, row(caption, self.role, self.name, self.kind)))
        self.table.chosen.connect(self._show_choice)
        for edited in (self.role.activated, self.kind.activated, self.name.textEdited):
            edited.connect(self._take_choice)

    def show_columns(self, targets: dict[str, Target], examples: dict[str, str]) -> None:
        """Shows what each column becomes and its first value. Both are by heading."""
        self._targets, self._examples = dict(targets), examples
        self.model.set_items([*targets])
        self.setVisible(bool(targets))
        if targets and not self.table.selected_ranges():
            self.table.choose(0)

    def _cells(self, heading: str) -> tuple[str, ...]:
        target = self._targets[heading]
        becomes = _TITLES.get(target) or f"{_PROPERTY} {target.name} ({target.kind})"
        return tuple(map(one_line, (heading, self._examples.get(heading, "")[:200], becomes)))

    def _show_choice(self, row: int) -> None:
        heading = self.model.items[row]
        target = self._targets[heading]
        self.role.setCurrentText(_TITLES.get(target, _PROPERTY))
        self.name.setText(target.name if target.kind else heading)
        self.kind.setCurrentText(target.kind or "string")
        self._enable()

    def _take_choice(self) -> None:
        self._enable()
        for selected in self.table.selected_rows():
            target = self.role.value() or Target(self.name.text(), self.kind.value())
            self.chosen[self.model.items[selected]] = str(target)
            self.changed.emit()

    def _enable(self) -> None:
        for field in (self.name, self.kind):
            field.setEnabled(self.role.value() is None)
