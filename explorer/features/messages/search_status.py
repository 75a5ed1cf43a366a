"""How far a search or a sort has come, and the way to stop it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from explorer.widgets.basics import label, row, tool_button
from explorer.widgets.icons import icon
from explorer.widgets.notices import Banner

_INCOMPLETE = "The search stopped before the end, so this list is incomplete."


class SearchStatus(QWidget):
    """The count beside the filter box, with a button to stop or to search again."""

    stop_asked = Signal()
    again_asked = Signal()
    busy_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.count = label(role="strong")
        self.note = Banner("note")  # for the bar to place
        self.button = tool_button("stop", "", self._press)
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._busy = False
        self.setLayout(row(self.count, self.button, spacing=6, margins=(6, 0, 0, 0)))
        self.hide_all()

    def show_found(self, count: int, searching: bool, incomplete: bool) -> None:
        """Shows how many messages a search has found."""
        self._show(f"{count:,} {'so far…' if searching else 'found'}", searching, incomplete)

    def show_sorting(self, share: float) -> None:
        """Shows how far a sort has come, from 0 to 1."""
        self._show(f"Sorting… {share:.0%}", True, bool(self.note.text()))

    def hide_all(self) -> None:
        """Hides the count, the button and the note."""
        self._show("", False, False)

    def _show(self, text: str, busy: bool, incomplete: bool) -> None:
        self.count.setText(text)
        self.note.say(_INCOMPLETE if incomplete else "")
        self.setVisible(bool(text))
        self.button.setVisible(busy or incomplete)
        if busy != self._busy:
            self._busy = busy
            self.button.setText("Stop" if busy else "Search Again")
            self.button.setAccessibleName(self.button.text())
            self.button.setToolTip("Stop (Esc in the filter box)" if busy else "")
            self.button.setIcon(icon("stop" if busy else "search"))
            self.busy_changed.emit(busy)

    def _press(self) -> None:
        (self.stop_asked if self._busy else self.again_asked).emit()
