"""Asks for the name under which to keep a filter."""

from PySide6.QtWidgets import QWidget

from explorer.state.preferences import Preferences
from explorer.state.query import Query
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Text

_LONGEST_NAME = 60


class SaveFilterDialog(Dialog):
    """Asks for a name, and saves the filter under it."""

    def __init__(self, parent: QWidget, preferences: Preferences, query: Query) -> None:
        super().__init__(parent, "Save Filter", "Save")
        self._preferences = preferences
        self._query = query
        self.name = Text(query.text.strip())
        self.name.setMaxLength(_LONGEST_NAME)
        self.name.textChanged.connect(self._describe)
        self.lay_out(form(("&Name", self.name)))
        self.setMinimumWidth(420)
        self._describe()
        self.name.selectAll()
        self.name.setFocus()

    def submit(self) -> None:
        self._preferences.save_filter(self.name.text().strip(), self._query)
        self.accept()

    def _describe(self) -> None:
        name = self.name.text().strip()
        self.ok.setEnabled(bool(name))
        self.ok.setText("Replace" if name in self._preferences.saved_filters() else "Save")
