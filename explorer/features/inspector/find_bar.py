"""The strip in which one looks for something in a body, or goes to an offset."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from explorer.widgets.basics import label, row, search_box, tool_button


class FindBar(QWidget):
    """The strip in which one types what to find in a body. It is hidden until `start`."""

    asked = Signal(int)  # 1 for the next, -1 for the one before, 0 while typing
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.words = search_box("Find in the whole body")
        self.outcome = label(role="muted")
        self.setLayout(
            row(
                self.words,
                self.outcome,
                tool_button("up", "Find the one before (Shift+Enter)", lambda: self.asked.emit(-1)),
                tool_button("down", "Find the next (Enter)", lambda: self.asked.emit(1)),
                tool_button("close", "Close (Esc)", self._close),
                spacing=4,
                margins=(12, 4, 10, 2),
            )
        )
        self.words.textChanged.connect(self._typed)
        self.hide()

    def start(self) -> None:
        """Shows the strip, ready for typing."""
        self.show()
        self.words.selectAll()
        self.words.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_F3):
            self.asked.emit(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            event.ignore()

    def _typed(self) -> None:
        self.asked.emit(0)

    def _close(self) -> None:
        self.hide()
        self.closed.emit()
