"""A part of the window that a command can lead to."""

from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QWidget


class Page(QWidget):
    """A widget that hands the focus on to its `first_stop`.

    With a focus proxy, the Tab key would skip widgets or be trapped.
    """

    first_stop: QWidget | None = None

    def focusInEvent(self, event: QFocusEvent) -> None:
        if self.first_stop:
            self.first_stop.setFocus()
