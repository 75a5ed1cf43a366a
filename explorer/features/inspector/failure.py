"""The Failure tab: what went wrong, where and when, the stack trace, and a message's deaths."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from engine import Message
from engine.bodies import Syntax
from engine.bodies.pages import Span, StringPages
from engine.failures import Failure, deaths
from engine.failures.deaths import Death
from engine.model.address import original_exchange
from explorer.features.inspector.body import FindBar
from explorer.features.inspector.views.text import TextView
from explorer.state.tasks import Latest
from explorer.state.workspace import Workspace
from explorer.text.failures import circumstances, failure_text
from explorer.text.wording import one_line, time_text
from explorer.widgets.basics import ElidedLabel, attach_menu, column, label, row, tool_button
from explorer.widgets.icons import icon
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_LONGEST_TEXT = 240  # above the stack trace; a longer one is given whole before the trace
_DEATH_COLUMNS = (
    Column("Died in", 18),
    Column("Reason", 12),
    Column("Times", 5, numeric=True),
    Column("First", 19, muted=True),
    Column("Exchange", 12),
    Column("Routing key", 0),
)
_SHOWN_DEATHS = 4


class FailureView(QWidget):
    """Shows one message's failure."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._finding = Latest(workspace.decoding, self)
        self.failure: Failure | None = None
        self.exception = ElidedLabel("strong")
        self.text = label(wrap=True)
        self.facts = label(role="muted", wrap=True)
        for each in (self.text, self.facts):
            each.setMinimumWidth(1)
            each.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.find_bar = FindBar("Find in the stack trace")
        self.search = tool_button("search", "Find in the stack trace (Ctrl+F)", self.find_bar.start)
        self.copy = tool_button("copy", "Copy the whole failure", self._copy_all)
        self.trace = TextView("Stack trace")
        self._deaths = ListModel[Death](_DEATH_COLUMNS, _cells)
        self.deaths = Table(self._deaths, "Deaths")
        heading = row(self.exception, self.search, self.copy, spacing=0)
        top = column(heading, self.text, self.facts, spacing=3, margins=(16, 5, 8, 8))
        layout = column(top, self.find_bar, self.trace, self.deaths, None, spacing=0)
        layout.setStretchFactor(self.trace, 1000)  # the stretch below counts only without a trace
        self.setLayout(layout)
        self.find_bar.asked.connect(self._find)
        self.find_bar.closed.connect(self.trace.setFocus)
        self.trace.copy_asked.connect(self._copy_selection)
        attach_menu(self.trace, self._fill_menu)

    def display(self, message: Message, failure: Failure) -> None:
        """Shows a failure, and the deaths of its message."""
        every = deaths.deaths_in(message.properties.get(deaths.HEADER))
        self._deaths.set_items(every)
        self.deaths.setVisible(bool(every))
        rows = self.deaths.verticalHeader().defaultSectionSize() * min(len(every), _SHOWN_DEATHS)
        frame = self.deaths.horizontalHeader(), self.deaths.horizontalScrollBar()
        self.deaths.setFixedHeight(rows + sum(each.sizeHint().height() for each in frame))
        self.failure = failure
        self._finding.cancel()
        self.find_bar.outcome.setText("")
        text, trace = failure.text or "", failure.stack_trace or ""
        is_long = len(text) > _LONGEST_TEXT
        if is_long and text not in trace:
            trace = f"{text}\n\n{trace}"
        self.exception.setText(one_line(failure.exception[:_LONGEST_TEXT]))
        self.text.setText(" ".join(text[:_LONGEST_TEXT].split()) + ("…" if is_long else ""))
        self.text.setVisible(text not in ("", failure.exception))
        self.facts.setText(circumstances(failure))
        self.trace.display(StringPages(trace), Syntax.PLAIN)
        for each in (self.trace, self.search):
            each.setVisible(bool(trace))
        if not trace:
            self.find_bar.hide()

    def _find(self, step: int) -> None:
        self._finding.cancel()
        self.find_bar.outcome.setText("")
        if words := self.find_bar.words.text():
            work = partial(self.trace.pages.find, words, self.trace.search_start(step), step < 0)
            self._finding.run(
                work, self._select, lambda: self.find_bar.outcome.setText("Not found")
            )

    def _select(self, found: Span) -> None:
        self._finding.cancel()
        self.trace.select(found)

    def _fill_menu(self, menu: QMenu) -> None:
        first, last = self.trace.selection
        menu.addAction(icon("copy"), "&Copy", self._copy_selection).setEnabled(first != last)
        menu.addAction("Copy the &Whole Failure", self._copy_all)

    def _copy_selection(self) -> None:
        first, last = self.trace.selection
        if first != last:
            QGuiApplication.clipboard().setText(self.trace.pages.between(first, last))

    def _copy_all(self) -> None:
        if self.failure:
            QGuiApplication.clipboard().setText(failure_text(self.failure))
            self._workspace.said.emit("Copied the failure.")


def _cells(death: Death) -> tuple[str, ...]:
    key = death.routing_key
    texts = (
        death.queue,
        death.reason,
        "" if death.count is None else f"{death.count:,}",
        time_text(death.first_at, milliseconds=False) if death.first_at else "",
        "(default)" if death.exchange == "" else original_exchange(death.exchange or "") or "",
        key.decode(errors="backslashreplace") if isinstance(key, bytes) else key or "",
    )
    return tuple(map(one_line, texts))
