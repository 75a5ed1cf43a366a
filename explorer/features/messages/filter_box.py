"""The filter bar's text box, which offers completions."""

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QStyledItemDelegate

from engine.operations.field_names import FieldSample
from explorer.features.messages.vocabulary import Vocabulary
from explorer.widgets.icons import icon

_LEAST_BEGUN = 2  # characters of a plain word, before names are offered


class FilterBox(QLineEdit):
    """A line for words or a selector, which offers names, values and keywords as one types."""

    entered = Signal()
    escaped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.vocabulary = Vocabulary()
        self.is_selector = False
        self.can_escape = False  # or else Escape is left to the dialog around it
        self._begun = ""
        self._choices = QStringListModel(self)
        self._completer = QCompleter(self._choices, self)
        self._completer.setWidget(self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        self._completer.activated.connect(self._complete)
        self.offers = self._completer.popup()
        self.offers.setProperty("framed", True)
        self.offers.setStyleSheet("QListView::item { padding: 3px 4px; }")
        self.offers.setItemDelegate(QStyledItemDelegate(self.offers))  # which heeds style sheets
        self.setPlaceholderText("Words, or a selector such as $.total > 500")
        self.setAccessibleName("Filter")
        self.setClearButtonEnabled(True)
        self.setMaxLength(2**20)
        self.addAction(icon("search", "faint"), QLineEdit.ActionPosition.LeadingPosition)

    def learn(self, sample: FieldSample) -> None:
        """Adds names and values to those that it offers."""
        self.vocabulary.add(sample)

    def point_at(self, position: int) -> None:
        """Selects the character at this position, such as that of an error."""
        self.setSelection(_in_utf16(self.text()[:position]), 1)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.entered.emit()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Makes Tab take a completion, while any are offered."""
        if not (forward and self.offers.isVisible()):
            return super().focusNextPrevChild(forward)
        self._take_offer(first_will_do=True)
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, is_offering = event.key(), self.offers.isVisible()
        if is_offering and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._take_offer(first_will_do=False)
        elif key == Qt.Key.Key_Escape and self.can_escape and not is_offering:
            self.escaped.emit()
        elif key == Qt.Key.Key_Down or (key == Qt.Key.Key_Space and _has_control(event)):
            self._offer(asked=True)
        else:
            before = self.text()
            super().keyPressEvent(event)
            if self.text() != before and not _has_control(event):
                self._offer(asked=False)
            elif key != Qt.Key.Key_Escape and not event.modifiers():
                self.offers.hide()
            return
        event.accept()

    def _before_cursor(self) -> str:
        units = self.text().encode("utf-16-le", "surrogatepass")[: 2 * self.cursorPosition()]
        return units.decode("utf-16-le", "replace")

    def _offer(self, asked: bool) -> None:
        before = self._before_cursor()
        self._begun, choices = self.vocabulary.offer(before, asked or self.is_selector)
        is_due = before.strip() if self.is_selector else len(self._begun) >= _LEAST_BEGUN
        if not (choices and (asked or is_due)):
            self.offers.hide()
            return
        self._choices.setStringList(choices)
        place = self.cursorRect()
        place.translate(-self.fontMetrics().horizontalAdvance(self._begun), 4)
        place.setWidth(min(480, self.offers.sizeHintForColumn(0) + 48))
        self._completer.complete(place)

    def _take_offer(self, first_will_do: bool) -> None:
        row = self.offers.currentIndex().row()
        self.offers.hide()
        if row >= 0 or first_will_do:
            self._complete(self._choices.stringList()[max(row, 0)])
        else:
            self.returnPressed.emit()

    def _complete(self, choice: str) -> None:
        length = _in_utf16(self._begun)
        self.setSelection(self.cursorPosition() - length, length)
        self.insert(choice)


def _has_control(event: QKeyEvent) -> bool:
    """Whether only Control is held. AltGr, which types, counts as Control and Alt on Windows."""
    return event.modifiers() == Qt.KeyboardModifier.ControlModifier


def _in_utf16(text: str) -> int:
    """The text's length as Qt counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
