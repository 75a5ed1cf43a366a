"""Where the user says which messages to list."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QToolButton, QWidget

from engine import InvalidSelector
from engine.operations.fields import Field, Value
from engine.operations.filters import Filter
from engine.selectors import compile_selector
from explorer.look.icons import icon
from explorer.messages.cells import column_of
from explorer.widgets.basics import column, delay, label, plain_caption, plain_tip, row, search_box
from explorer.widgets.notices import Banner
from explorer.wording import one_line

_TYPING_MILLISECONDS = 300
_LONGEST_CHIP = 40


class FilterBar(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.filter = Filter()
        self.text = search_box("Filter with a selector, such as region = 'EU' AND qty > 2")
        self.text.setMaxLength(2**20)
        self.problem = Banner("error")
        self.count = label(role="muted")
        self.chips: list[QToolButton] = []
        self._equal: dict[Field, Value] = {}
        self._chip_row = row(None, spacing=4, margins=(12, 0, 12, 0))
        self._typing = delay(self, self._apply, _TYPING_MILLISECONDS)
        bar = row(self.text, self.count, spacing=12, margins=(12, 8, 12, 4))
        self.setLayout(column(bar, self._chip_row, self.problem, spacing=0))
        self.text.textChanged.connect(self._typed)
        self.text.returnPressed.connect(self._insist)

    def clear(self) -> None:
        """Tells no one."""
        self.text.clear()
        self._typing.stop()
        self.problem.say("")
        self.filter, self._equal = Filter(), {}
        self._show_chips()

    def narrow(self, field: Field, value: Value | None) -> None:
        """None takes the field's condition away."""
        self._equal.pop(field, None)
        if value:
            self._equal[field] = value
        self._show_chips()
        self._apply()

    def _typed(self) -> None:
        self._typing.start()

    def _apply(self) -> InvalidSelector | None:
        self._typing.stop()
        selector, problem = self.text.text(), None
        try:
            compile_selector(selector)
        except InvalidSelector as error:
            selector, problem = self.filter.selector, error
        self.problem.say(problem or "")
        if (wanted := Filter(selector, tuple(self._equal.items()))) != self.filter:
            self.filter = wanted
            self.changed.emit()
        return problem

    def _insist(self) -> None:
        if error := self._apply():
            before = self.text.text()[: error.position]
            self.text.setSelection(len(before.encode("utf-16-le")) // 2, 1)

    def _show_chips(self) -> None:
        for chip in self.chips:
            chip.hide()
            chip.deleteLater()
        self.chips = [self._chip(field, value) for field, value in self._equal.items()]
        for position, chip in enumerate(self.chips):
            self._chip_row.insertWidget(position, chip)

    def _chip(self, field: Field, value: Value) -> QToolButton:
        shown = f"“{value.text}”" if value.kind == "string" else value.text
        words = one_line(f"{column_of(field).title} = {shown}"[:1000])
        chip = QToolButton()
        chip.setProperty("role", "chip")
        chip.setText(plain_caption(words[:_LONGEST_CHIP] + "…" * (len(words) > _LONGEST_CHIP)))
        chip.setToolTip(plain_tip(f"{words}\nClick to take this condition away."))
        chip.setIcon(icon("close"))
        chip.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        chip.setMinimumWidth(40)
        chip.clicked.connect(partial(self.narrow, field, None))
        return chip
