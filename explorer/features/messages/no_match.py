"""Why a filter finds nothing."""

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from engine.operations.field_names import Absence, absent_fields
from explorer.features.messages.filter_bar import FilterBar
from explorer.features.messages.model import MessageModel
from explorer.state.query import Mode
from explorer.state.tasks import Task
from explorer.text.fields import absence_text

_WITH_WORDS = (
    "Change or clear the filter. If bodies are shown in the wrong code page, choose the right one "
    "under Read As, and remember it for this queue."
)


class NoMatch(QObject):
    """The hint for a filtered list that is empty. It names the fields that no message has."""

    learned = Signal()

    def __init__(self, bar: FilterBar, model: MessageModel) -> None:
        super().__init__(bar)
        self._bar = bar
        self._model = model
        self._absence: Absence | None = None
        self._task: Task | None = None
        self._correcting = QAction("Use the Suggestion", self)
        self._correcting.triggered.connect(self._correct)
        model.row_order.loaded.connect(self._look)
        model.row_order.progressed.connect(self._forget_if_outdated)
        model.shifted.connect(self._forget_if_outdated)

    @property
    def hint(self) -> str:
        """What to tell the user."""
        if self._absence:
            return absence_text(self._absence)
        return _WITH_WORDS if self._model.filter.words else "Change or clear the filter."

    @property
    def actions(self) -> list[QAction]:
        """What to offer beside the hint."""
        return [self._correcting] if self._corrected() != self._bar.query.text else []

    def _look(self) -> None:
        self._forget()
        source = self._model.row_order.source
        if source and source.filter.selector and not self._model.row_order.found:
            self._task = source.open_node.queries.run(
                lambda: absent_fields(source.open(), source.filter.selector, source.choice),
                self._learn,
                lambda _: None,  # the list itself tells of a queue that cannot be read
                self,
            )

    def _learn(self, absence: Absence | None) -> None:
        self._absence = absence
        self.learned.emit()

    def _forget_if_outdated(self) -> None:
        if self._model.row_order.is_searching or self._model.row_order.found:
            self._forget()

    def _forget(self) -> None:
        if self._task:
            self._task.cancel()
        self._absence = self._task = None

    def _corrected(self) -> str:
        query = self._bar.query
        if not (self._absence and query.mode is Mode.SELECTOR):
            return query.text
        return self._absence.corrected(query.text)

    def _correct(self) -> None:
        self._bar.use(replace(self._bar.query, text=self._corrected()))
