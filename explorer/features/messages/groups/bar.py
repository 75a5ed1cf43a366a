"""Where the user says what to group by, and acts on the chosen groups."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QCompleter, QSizePolicy, QWidget

from engine import InvalidSetting
from engine.query.fields import Field, parse_field
from explorer.widgets.basics import Item, column, label, row
from explorer.widgets.notices import Banner


class FieldBox(QComboBox):
    """A box to type or pick a field's name in. It emits `entered` when that is done."""

    entered = Signal()

    def __init__(self, name: str, hint: str) -> None:
        super().__init__()
        self.setEditable(True)
        self.setAccessibleName(name)
        self.setInsertPolicy(self.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMaximumWidth(160)
        self.setMaxVisibleItems(16)
        line, completer = self.lineEdit(), self.completer()
        assert line
        assert completer
        line.setPlaceholderText(hint)
        completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.activated.connect(self.entered)
        line.editingFinished.connect(self.entered)

    def show_text(self, text: str) -> None:
        """Sets the text, with its start in view unless the user is typing."""
        self.setEditText(text)
        if (line := self.lineEdit()) and not self.hasFocus():
            line.setCursorPosition(0)

    def offer(self, names: Sequence[str]) -> None:
        """Lists these names, and keeps the text."""
        text = self.currentText()
        self.clear()
        self.addItems(names)
        self.setCurrentIndex(self.findText(text))
        self.show_text(text)
        self.view().setMinimumWidth(min(480, self.view().sizeHintForColumn(0) + 32))


class GroupBar(QWidget):
    """A box for the field of each level, with other widgets beside them."""

    fields_chosen = Signal(object)  # a tuple of fields

    def __init__(self, *beside: Item) -> None:
        super().__init__()
        self.first = FieldBox("Group by", "A field")
        self.second = FieldBox("Then group by", "Nothing")
        self.problem = Banner("error")
        self._fields: tuple[Field, ...] = ()
        parts = (label("Group by", "muted"), self.first, label("then", "muted"), self.second)
        line = row(*parts, *beside, spacing=6, margins=(14, 4, 12, 4))
        for box in (self.first, self.second):
            line.setStretchFactor(box, 10)
            box.entered.connect(self._apply)
        self.setLayout(column(line, self.problem, spacing=0))
        self.setMinimumWidth(1)  # it must not widen the window

    def offer(self, names: Sequence[str]) -> None:
        """Lists these names in both boxes."""
        self.first.offer(names)
        self.second.offer(names)

    def show_fields(self, fields: tuple[Field, ...]) -> None:
        """Fills in the boxes, unless they are for these fields already."""
        if fields != self._fields:
            self._fields = fields
            self.reset()

    def reset(self) -> None:
        """Drops what was typed and not applied."""
        for box, field in zip((self.first, self.second), (*self._fields, "", ""), strict=False):
            box.show_text(str(field))
        self.problem.say("")

    def _apply(self) -> None:
        texts = (box.currentText().strip() for box in (self.first, self.second))
        try:
            fields = tuple(dict.fromkeys(parse_field(text) for text in texts if text))
        except InvalidSetting as error:
            self.problem.say(error)
            return
        self.problem.say("")
        if fields != self._fields:
            self.fields_chosen.emit(fields)
