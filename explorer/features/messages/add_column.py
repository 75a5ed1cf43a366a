"""Asks which field to show as a column."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QListView, QWidget

from engine import InvalidSetting
from engine.operations.field_names import FieldSample, sample_fields
from engine.query.fields import Field, parse_fields
from explorer.features.messages.model import MessageModel
from explorer.features.messages.vocabulary import Vocabulary
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Text


class AddColumnDialog(Dialog):
    """A box to type a field in, above those fields of the listed queue that fit what is typed."""

    def __init__(
        self, parent: QWidget, model: MessageModel, add: Callable[[Field], object]
    ) -> None:
        super().__init__(parent, "Add Column", "Add")
        self._add = add
        self._vocabulary = Vocabulary()
        self._names = QStringListModel(self)
        self.field = Text("")
        self.field.setPlaceholderText("Such as region, @sender or $.total")
        self.choices = QListView()
        self.choices.setModel(self._names)
        self.choices.setAccessibleName("Fields of this queue")
        self.choices.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.choices.setProperty("framed", True)
        self.choices.setStyleSheet("QListView::item { padding: 3px 4px; }")
        self.lay_out(form(("&Field", self.field)), self.choices)
        self.field.textEdited.connect(self._narrow)
        self.choices.selectionModel().currentChanged.connect(self._pick)
        self.choices.doubleClicked.connect(self.submit)
        self.prefer_size(440, 420)
        self.field.setFocus()
        self._narrow()
        if source := model.row_order.source:
            keys = model.keys.data
            source.open_node.queries.run(
                lambda: sample_fields(source.open(), keys, source.choice),
                self._learn,
                self.fail,
                self,
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and self.focusWidget() is self.field:
            self.choices.setCurrentIndex(self._names.index(0))
            self.choices.setFocus()
        else:
            super().keyPressEvent(event)

    def submit(self) -> None:
        try:
            fields = parse_fields(self.field.text())
        except InvalidSetting as error:
            self.fail(error)
            return
        self.accept()
        for field in fields:
            self._add(field)

    def _learn(self, sample: FieldSample) -> None:
        self._vocabulary.add(sample)
        self._narrow()

    def _narrow(self) -> None:
        typed = self.field.text().strip().casefold()
        self._names.setStringList([n for n in self._vocabulary.names() if typed in n.casefold()])
        self.ok.setEnabled(bool(typed))
        self.problem.say("")

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid():
            self.field.setText(index.data())
            self.ok.setEnabled(True)
