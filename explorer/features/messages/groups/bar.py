"""Where the user says what to group by, and acts on the chosen groups."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QCompleter,
    QLineEdit,
    QSizePolicy,
    QStyledItemDelegate,
    QWidget,
)

from engine import InvalidSetting
from engine.query.fields import Field, parse_field
from explorer.widgets.basics import Item, column, label, row
from explorer.widgets.notices import Banner

_MOST_IN_VIEW = 16
_NARROW_PIXELS = 680


class FieldBox(QComboBox):
    """A box to type or pick a field's name in. It emits `entered` when that is done."""

    entered = Signal()

    def __init__(self, name: str, hint: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setInsertPolicy(self.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMaximumWidth(160)
        self.setMaxVisibleItems(_MOST_IN_VIEW)
        self._line, self._completer = QLineEdit(), QCompleter(self.model(), self)
        self._line.setPlaceholderText(hint)
        self._completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self._completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self._completer.setMaxVisibleItems(_MOST_IN_VIEW)
        self.setLineEdit(self._line)
        self.setCompleter(self._completer)
        self.offers = self._completer.popup()
        self.offers.setProperty("framed", True)
        for view in (self.offers, self.view()):
            view.setStyleSheet("QListView::item { padding: 3px 4px; }")
            view.setItemDelegate(QStyledItemDelegate(view))  # which heeds style sheets
        self.activated.connect(self.entered)
        self._line.editingFinished.connect(self.entered)

    def ask(self) -> None:
        """Takes the focus, and lists the names if there is no text yet."""
        self.setFocus()
        self._line.selectAll()
        self._list_all()

    def show_text(self, text: str) -> None:
        """Sets the text, with its start in view unless the user is typing."""
        self.setEditText(text)
        if not self.hasFocus():
            self._line.setCursorPosition(0)

    def offer(self, names: Sequence[str]) -> None:
        """Lists these names, and keeps the text."""
        text = self.currentText()
        self.clear()
        self.addItems(names)
        self.setCurrentIndex(self.findText(text))
        self.show_text(text)
        width = min(480, self.view().sizeHintForColumn(0) + 32)
        for view in (self.offers, self.view()):
            view.setMinimumWidth(width)
        self._list_all()

    def _list_all(self) -> None:
        if self.hasFocus() and self.count() and not self.currentText():
            self._completer.setCompletionPrefix("")
            self._completer.complete()


class GroupBar(QWidget):
    """A box for the field of each level, with other widgets beside them."""

    fields_chosen = Signal(object)  # a tuple of fields
    reshaped = Signal()  # it needs another height

    def __init__(self, *beside: Item) -> None:
        super().__init__()
        self.first = FieldBox("Group by", "A field")
        self.second = FieldBox("Then group by", "Nothing")
        self.problem = Banner("error")
        self._fields: tuple[Field, ...] = ()
        parts = (label("Group by", "muted"), self.first, label("then", "muted"), self.second)
        boxes = row(*parts, None, spacing=6)
        for box in (self.first, self.second):
            boxes.setStretchFactor(box, 100)
            box.entered.connect(self._apply)
        self._line = row(boxes, row(*beside, spacing=6), spacing=6, margins=(14, 4, 12, 4))
        self._line.setStretch(0, 1)
        self.setLayout(column(self._line, self.problem, spacing=0))
        self.setMinimumWidth(1)  # it must not widen the window

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Takes two lines when room is short."""
        ways = QBoxLayout.Direction
        way = ways.TopToBottom if self.width() < _NARROW_PIXELS else ways.LeftToRight
        if way != self._line.direction():
            self._line.setDirection(way)
            self.reshaped.emit()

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
