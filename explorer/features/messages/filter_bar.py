"""Where the user says which messages to list."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from engine import InvalidSelector, MessagingError
from engine.operations.filters import Filter
from engine.query.fields import Field
from engine.query.selectors.writing import selector_for
from explorer.features.messages.filter_box import FilterBox
from explorer.features.messages.period import PRESETS, PeriodDialog, period_text
from explorer.features.messages.search_status import SearchStatus
from explorer.state.preferences import Preferences
from explorer.state.query import ANY_TIME, Mode, Period, Query
from explorer.text.wording import one_line
from explorer.widgets.basics import column, delay, plain_caption, plain_tip, row, tool_button
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Text
from explorer.widgets.icons import icon
from explorer.widgets.menus import add_choice, menu_button
from explorer.widgets.notices import Banner

_TYPING_MILLISECONDS = 300
_LONGEST_CONDITION = 48
_MODES = {
    Mode.WORDS: "Plain &Words",
    Mode.SELECTOR: "JMS &Selector",
    Mode.TIME: "&Time of Arrival",
}
_LONGEST_NAME = 60


class FilterBar(QWidget):
    """The filter's text box, menus and conditions. It emits `changed` when `filter` changes."""

    changed = Signal()

    def __init__(self, preferences: Preferences, margin: int = 12) -> None:
        super().__init__()
        self._preferences = preferences
        self.query = Query()  # as it is typed
        self.filter = Filter()  # as it was when it last made sense
        self.text = FilterBox()
        self.mode = menu_button("filter", "What the text is taken for", self._fill_modes)
        self.mode.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.times = menu_button("temporary", "Time of arrival", self._fill_times)
        self.saved = menu_button("star", "Saved filters", self._fill_saved)
        self.status = SearchStatus()
        self.clear_button = tool_button("close", "Clear the filter", lambda: self.use(Query()))
        self.clear_button.setText("Clear")
        self.clear_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        self.clear_button.setProperty("role", "link")
        self.problem = Banner("error")
        self.chips: list[QToolButton] = []
        self._last_valid = Query()
        self._chip_row = row(None, spacing=4, margins=(margin, 0, margin, 0))
        self._typing = delay(self, self._pause, _TYPING_MILLISECONDS)
        tools = (self.mode, self.times, self.saved, self.status, self.clear_button)
        bar = row(self.text, *tools, spacing=4, margins=(margin, margin * 2 // 3, margin, 4))
        bar.setStretch(0, 1)
        self._tools = bar
        self.setLayout(column(bar, self._chip_row, self.problem, self.status.note, spacing=0))
        self.text.textChanged.connect(self._typed)
        self.text.returnPressed.connect(self._apply_now)
        self.text.escaped.connect(self.status.stop_asked)
        self.status.busy_changed.connect(self._allow_escape)
        preferences.zone_changed.connect(self._show_chips)
        self._show_mode()
        self._show_filtering()

    def restore(self, query: Query) -> None:
        """Starts anew with a query, or with an empty one, without emitting `changed`."""
        self.filter, self._last_valid = Filter(), Query()
        with QSignalBlocker(self):
            self._use_saved(query)
        self._show_filtering()

    def use(self, query: Query) -> None:
        """Fills in a query, and applies it at once."""
        self._fill_in(query)
        self._apply()

    def narrow(self, field: Field, value: Any) -> None:
        """Adds the condition that a field has this value, or for None that it is missing."""
        self._change(conditions=(*self._conditions_but(field), (field, selector_for(field, value))))

    def widen(self, field: Field) -> None:
        """Takes away the condition on a field."""
        self._change(conditions=self._conditions_but(field))

    def _conditions_but(self, field: Field) -> tuple[tuple[Field, str], ...]:
        return tuple(each for each in self.query.conditions if each[0] != field)

    def set_period(self, period: Period) -> None:
        """Sets the time range, and applies it at once."""
        self._change(period=period.starting_now())

    def add_tool(self, tool: QWidget) -> None:
        """Puts another button beside its own."""
        self._tools.insertWidget(self._tools.indexOf(self.status), tool)

    def _fill_times(self, menu: QMenu) -> None:
        period = self.query.period
        add_choice(menu, "&Any Time", period == ANY_TIME, partial(self.set_period, ANY_TIME))
        for seconds, words in PRESETS.items():
            choose = partial(self.set_period, Period(last=seconds))
            add_choice(menu, f"Last {words.title()}", period.last == seconds, choose)
        menu.addSeparator()
        is_typed = period != ANY_TIME and not period.last
        add_choice(
            menu, "&Between…", is_typed, lambda: PeriodDialog(self, period, self.set_period).open()
        )

    def _fill_saved(self, menu: QMenu) -> None:
        preferences, forget = self._preferences, QMenu("&Forget", menu)
        for name, query in sorted(preferences.saved_filters().items()):
            caption = plain_caption(one_line(name))
            menu.addAction(caption, partial(self._use_saved, query))
            forget.addAction(caption, partial(preferences.save_filter, name, None))
        menu.addSeparator()
        save = menu.addAction("&Save This Filter…", self._save)
        save.setEnabled(not self._apply() and bool(self.filter))
        menu.addMenu(forget).setEnabled(not forget.isEmpty())

    def _fill_modes(self, menu: QMenu) -> None:
        for mode, caption in _MODES.items():
            choose = partial(self._change, chosen_mode=mode)
            add_choice(menu, caption, mode is self.query.mode, choose)

    def _save(self) -> None:
        SaveFilterDialog(self, self._preferences, self.query).open()

    def _use_saved(self, query: Query) -> None:
        self.use(replace(query, period=query.period.starting_now()))

    def _change(self, **changes: Any) -> None:
        self.use(replace(self.query, **changes))

    def _fill_in(self, query: Query) -> None:
        if query.text != self.text.text():
            self.text.setText(query.text)
        self._typing.stop()
        self.query = query
        self._show_mode()
        self._show_chips()

    def _typed(self, text: str) -> None:
        """Applies the text once typing pauses. A chosen mode lasts until the box is emptied."""
        mode = self.query.chosen_mode if text else None
        self.query = replace(self.query, text=text, chosen_mode=mode)
        self._show_mode()
        self._typing.start()

    def _apply(self) -> MessagingError | None:
        self._typing.stop()
        problem = None
        try:
            wanted, self._last_valid = self.query.filter(), self.query
        except MessagingError as error:
            valid_text = {"text": self._last_valid.text, "chosen_mode": self._last_valid.mode}
            wanted, problem = self.filter, error
            with suppress(InvalidSelector):  # a condition has made the selector too long
                wanted = replace(self.query, **valid_text).filter()
        self.problem.say(problem or "")
        if wanted != self.filter:
            self.filter = wanted
            self._show_filtering()
            self.changed.emit()
        return problem

    def _pause(self) -> None:
        """Applies the text after a pause. Text that is being completed is not wrong yet."""
        if self._apply() and self.text.offers.isVisible():
            self.problem.say("")
            self._typing.start()

    def _apply_now(self) -> None:
        if isinstance(error := self._apply(), InvalidSelector):
            self.text.point_at(error.position)

    def _allow_escape(self, busy: bool) -> None:
        self.text.can_escape = busy

    def _show_filtering(self) -> None:
        """Makes it plain that a filter is on, so that nobody takes the list for the whole queue."""
        self.clear_button.setVisible(bool(self.filter))
        self.text.setProperty("filtering", bool(self.filter))
        self.text.style().polish(self.text)

    def _show_mode(self) -> None:
        self.mode.setText(self.query.mode)
        self.text.is_selector = self.query.mode is Mode.SELECTOR

    def _show_chips(self) -> None:
        for chip in self.chips:
            chip.hide()
            chip.deleteLater()
        self.chips = [self._condition_chip(*each) for each in self.query.conditions]
        if self.query.period != ANY_TIME:
            words = period_text(self.query.period)
            self.chips.append(_chip(words, words, partial(self.set_period, ANY_TIME)))
        for position, chip in enumerate(self.chips):
            self._chip_row.insertWidget(position, chip)

    def _condition_chip(self, field: Field, selector: str) -> QToolButton:
        words = one_line(selector[:1000])
        brief = f"{words[:_LONGEST_CONDITION]}…" if len(words) > _LONGEST_CONDITION else words
        return _chip(brief, words, partial(self.widen, field))


def _chip(brief: str, words: str, take_away: Callable[[], object]) -> QToolButton:
    chip = QToolButton()
    chip.setProperty("role", "chip")
    chip.setText(plain_caption(brief))
    chip.setToolTip(plain_tip(f"{words}\nClick to take this condition away."))
    chip.setIcon(icon("close"))
    chip.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    chip.setMinimumWidth(40)
    chip.clicked.connect(lambda: take_away())
    return chip


class SaveFilterDialog(Dialog):
    """Asks for a name, and saves the filter under it."""

    def __init__(self, parent: QWidget, preferences: Preferences, query: Query) -> None:
        super().__init__(parent, "Save Filter", "Save")
        self._preferences = preferences
        self._query = query
        self.name = Text(query.text.strip())
        self.name.setMaxLength(_LONGEST_NAME)
        self.name.textChanged.connect(self._describe)
        self.lay_out(form(("&Name", self.name)))
        self.setMinimumWidth(420)
        self._describe()
        self.name.selectAll()
        self.name.setFocus()

    def submit(self) -> None:
        self._preferences.save_filter(self.name.text().strip(), self._query)
        self.accept()

    def _describe(self) -> None:
        name = self.name.text().strip()
        self.ok.setEnabled(bool(name))
        self.ok.setText("Replace" if name in self._preferences.saved_filters() else "Save")
