"""Input fields. Each has a `value()` that gives what the engine takes."""

from collections.abc import Iterable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QCompleter,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from engine import InvalidSetting
from explorer.widgets.basics import row

ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
BYTES = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


class Text(QLineEdit):
    """A line of text that may suggest `choices`. `blank` is its value while it is empty."""

    def __init__(
        self, text: str | None = "", hint: str = "", blank: Any = "", choices: Iterable[str] = ()
    ) -> None:
        super().__init__()
        self.setMaxLength(2**20)  # the default would cut pasted text short, silently
        self.setText(text or "")
        self.setPlaceholderText(hint)
        self._blank = blank
        self.offer(choices)

    def offer(self, choices: Iterable[str]) -> None:
        """Suggests these texts as the user types."""
        if listed := sorted(choices):
            completer = QCompleter(listed, self)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            self.setCompleter(completer)

    def value(self) -> Any:
        """The text, or `blank` if there is none."""
        return self.text() or self._blank

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Passes Enter on while no suggestion is chosen; the open list would swallow it."""
        offers = self.completer().popup() if self.completer() else None
        is_idle = offers and offers.isVisible() and not offers.currentIndex().isValid()
        if offers and is_idle and event.key() in ENTER:
            offers.hide()
            QApplication.sendEvent(self, event)
        else:
            super().keyPressEvent(event)


class Fixed(Text):
    """Text that can be selected and copied, but not changed."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setReadOnly(True)
        self.setCursorPosition(0)


class Switch(QCheckBox):
    """A check box."""

    def __init__(self, text: str, on: bool = False) -> None:
        super().__init__(text)
        self.setChecked(on)

    def value(self) -> bool:
        """Whether it is checked."""
        return self.isChecked()


class Dropdown(QComboBox):
    """A drop-down list of values, given by their captions."""

    def __init__(self, choices: Mapping[str, Any], chosen: Any = None) -> None:
        super().__init__()
        self._values = list(choices.values())  # kept here, since Qt would convert them
        self.addItems(list(choices))
        if chosen in self._values:
            self.setCurrentIndex(self._values.index(chosen))

    def value(self) -> Any:
        """The chosen value."""
        return self._values[self.currentIndex()]


class Whole(QSpinBox):
    """A whole number within a range."""

    def __init__(self, value: int, least: int, most: int) -> None:
        super().__init__()
        self.setRange(least, most)
        self.setValue(value)


class Amount(QWidget):
    """A number that may be left out, with a choice of units. The engine checks its range."""

    def __init__(
        self, name: str, value: float | None, hint: str, units: Mapping[str, int] | None = None
    ) -> None:
        super().__init__()
        self._name = name
        self._fractions = units is SECONDS
        fitting = [size for size in (units or {}).values() if value and value % size == 0]
        scale = max(fitting, default=BYTES["MiB"] if units is BYTES and not value else 1)
        shown = None if value is None else str(value // scale if fitting else value)
        self.number = Text(shown, hint)
        self.unit = Dropdown(units or {"": 1}, scale)
        self.setLayout(row(self.number, self.unit))
        self.unit.setVisible(bool(units))
        self.setFocusProxy(self.number)

    def value(self) -> float | None:
        """The number in the smallest unit, or None if empty.

        Raises `InvalidSetting` for other text.
        """
        text, scale = self.number.text().strip(), self.unit.value()
        if not text:
            return None
        try:
            if self._fractions:
                return float(text) * int(scale)
            return (
                int(text) * int(scale)
                if scale == 1 or text.isdigit()
                else round(float(text) * scale)
            )
        except (ValueError, OverflowError):
            example = "2.5" if self._fractions else "1000"
            raise InvalidSetting(
                f"{self._name} must be a number such as {example}, not “{text}”."
            ) from None
