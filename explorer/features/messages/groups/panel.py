"""The groups above the message list: what is grouped by, the table, and what acts on a group."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget

from engine import QueueInfo
from engine.model.wording import counted
from engine.operations.grouping.fields import FAILURE
from engine.operations.grouping.groups import Group
from engine.query.fields import Field
from explorer.features.messages.groups.bar import GroupBar
from explorer.features.messages.groups.census import Census
from explorer.features.messages.groups.names import field_names
from explorer.features.messages.groups.summary import GROUPS_AT_A_TIME
from explorer.features.messages.groups.table import GroupTable
from explorer.features.messages.groups.times import TimeHistogram
from explorer.features.messages.row_order import RowOrder
from explorer.features.transfer.actions import replay
from explorer.state import conditions as when
from explorer.state.commands import Commands
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.widgets.basics import attach_menu, button, column, label, tool_button
from explorer.widgets.icons import icon
from explorer.widgets.notices import Banner
from explorer.widgets.table_model import Keys

_BUTTONS = {
    "selection.move_to": ("move", "Move the chosen groups to another queue"),
    "selection.delete": ("delete", "Put the chosen groups in the Trash"),
    "selection.save": ("export", "Export the chosen groups"),
}
_MENU = ("selection.replay", "selection.move_to", "selection.copy_to", "selection.delete")


class GroupPanel(QWidget):
    """Groups the matches of the list, and narrows it to the groups that the user chooses.

    Its `histogram` and its `switch` are for the list to place.
    """

    changed = Signal()  # the groups, or which are chosen
    addressed = Signal()  # the user has turned to the groups, so commands are for them

    def __init__(self, workspace: Workspace, commands: Commands, row_order: RowOrder) -> None:
        super().__init__()
        self._workspace = workspace
        self._commands = commands
        self._row_order = row_order
        self._is_asked = False  # it is open, though no field has been named yet
        self._has_names = False
        self._narrowed_by: frozenset[int] = frozenset()
        self.census = Census(row_order, self)
        self.table, self.histogram = GroupTable(), TimeHistogram()
        self.switch = tool_button("group", "Group the messages by a field", self._switch, False)
        self.switch.setText("Group")
        self.switch.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.count, self.note = label(role="muted"), Banner("note")
        self.stop = button("Stop", self._stop_or_resume)
        self.show_all = tool_button("close", "Show all messages again (Esc)", self.choose_none)
        self.show_all.setProperty("role", "chip")
        self.show_all.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        self.show_all.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.replay = button("Replay All…", self._replay, "primary")
        self.tools = {id: self._tool(id) for id in _BUTTONS}
        beside = (None, self.count, self.stop, self.show_all, *self.tools.values(), self.replay)
        self.bar = GroupBar(*beside)
        self.setLayout(column(self.bar, self.note, self.table, spacing=0))
        self.hide()
        self.table.addAction(commands["selection.delete"])
        attach_menu(self.table, self._fill_menu)
        row_order.source_changed.connect(self._follow_source)
        self.census.changed.connect(self._present)
        self.bar.fields_chosen.connect(self.group_by)
        self.table.groups_chosen.connect(self._choose)
        self.table.pressed.connect(self.addressed)
        self.table.toggled.connect(self._toggle)
        self.table.copy_asked.connect(self.copy_chosen)
        self.table.verticalScrollBar().valueChanged.connect(self._list_more)
        workspace.place_changed.connect(self._follow_place)
        workspace.preferences.zone_changed.connect(self.census.sum_up_now)
        for signal in (workspace.load_changed, workspace.mode_changed):
            signal.connect(self._describe)

    @property
    def members(self) -> Keys | None:
        """The keys of the chosen groups' messages, or None until they are all known."""
        return self.census.summary.members if self.census.is_settled else None

    def ask(self) -> None:
        """Opens the panel, for the user to name a field."""
        self._is_asked = True
        self._present()
        self.bar.first.ask()

    def group_by(self, fields: tuple[Field, ...]) -> None:
        """Groups by these fields or by none, and remembers that for the queue."""
        if source := self._row_order.source:
            self._workspace.preferences.change(source.info, groups=fields)
            self.census.group_by(fields)

    def choose_none(self) -> None:
        """Lets the list show the messages of all groups again."""
        self.census.wish(chosen=frozenset())

    def copy_chosen(self) -> None:
        """Copies the chosen groups as a table, or all if none is chosen."""
        self._copy(self.table.selected_groups() or self.table.all_groups())

    def needed_height(self, most_rows: int) -> int:
        """The pixels that it takes, if no more than so many groups are in view."""
        note = 0 if self.note.isHidden() else self.note.heightForWidth(self.width())
        table = 0 if self.table.isHidden() else self.table.needed_height(most_rows)
        return self.bar.sizeHint().height() + note + table

    def _tool(self, id: str) -> QToolButton:
        tool = tool_button(*_BUTTONS[id], partial(self._run, id))
        tool.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        return tool

    def _follow_source(self) -> None:
        source = self._row_order.source
        self.census.group_by(self._workspace.preferences.of(source.info).groups if source else ())

    def _follow_place(self) -> None:
        self._is_asked = self._has_names = False
        self.histogram.start_over()
        self.bar.offer([])
        self.bar.reset()
        self._present()

    def _switch(self) -> None:
        suggested = self.census.suggested
        if not self.isHidden():
            self.group_by(())
            self._is_asked = False
            self.bar.reset()
            self._present()
        elif suggested and suggested.fields:
            self.group_by(suggested.fields)
        else:
            self.ask()

    def _present(self) -> None:
        census, summary = self.census, self.census.summary
        fields, chosen = census.grouping.fields, census.wishes.chosen
        self.table.present(summary, chosen)
        if summary.is_whole and summary.wishes == census.wishes and chosen - self.table.codes():
            census.wish(chosen=chosen & self.table.codes())  # their messages are gone
            return
        self.histogram.take(summary)
        self.bar.show_fields(fields)
        is_open = bool(fields or self._is_asked)
        self.setVisible(is_open)
        self.switch.setChecked(is_open)
        self.table.setVisible(bool(fields))
        if is_open and summary.total and not self._has_names:
            self._learn_names()
        self._narrow()
        self._describe()
        self.changed.emit()

    def _learn_names(self) -> None:
        if source := self._row_order.source:
            self._has_names, keys = True, self._row_order.matches.data
            source.open_node.queries.run(
                lambda: field_names(source.open(), keys, source.choice),
                partial(self._offer_names, source.info),
                lambda _: None,  # the list tells of it, and a field can still be typed
                self,
            )

    def _offer_names(self, info: QueueInfo, names: list[str]) -> None:
        if (source := self._row_order.source) and source.info.guid == info.guid:
            self.bar.offer(names)

    def _narrow(self) -> None:
        summary, chosen = self.census.summary, self.census.wishes.chosen
        if not chosen or summary.wishes.chosen == chosen:
            is_new, self._narrowed_by = chosen != self._narrowed_by, chosen
            self._row_order.narrow(summary.members if chosen else None, is_new)

    def _describe(self) -> None:
        census, summary, workspace = self.census, self.census.summary, self._workspace
        is_grouped = bool(census.grouping.fields)
        is_counting = is_grouped and not (summary.is_whole or census.is_stopped)
        self.count.setText(self._count_text(is_counting) if is_grouped else "")
        self.count.setVisible(summary.members is None)
        self.note.say(self._note_text() if is_grouped else "")
        self.stop.setText("Go On" if census.is_stopped else "Stop")
        self.stop.setVisible(
            is_grouped and bool(census.is_stopped or (is_counting and summary.total))
        )
        self.show_all.setVisible(summary.members is not None)
        if summary.members is not None:
            self.show_all.setText(f"{len(summary.members):,} of {summary.total:,}")
        can_take = workspace.is_writable and not when.untakable(workspace)
        for id, tool in self.tools.items():
            tool.setVisible(is_grouped)
            tool.setEnabled(self.members is not None and (can_take or id == "selection.save"))
        is_of_failures = bool(census.suggested and FAILURE in census.suggested.fields)
        self.replay.setVisible(is_grouped and (is_of_failures or workspace.lists_dead_letters))
        self.replay.setText(self._replay_text())
        self.replay.setEnabled(can_take and census.is_settled and bool(summary.total))

    def _count_text(self, is_counting: bool) -> str:
        summary = self.census.summary
        if is_counting:
            return f"{summary.total:,} so far…" if summary.total else ""
        groups, listed = counted(summary.group_count, "group"), len(summary.entries)
        return f"{listed:,} of {groups}" if listed < summary.group_count else groups

    def _note_text(self) -> str:
        load, summary = self._workspace.load, self.census.summary
        total = summary.total
        if self.census.failure:
            return f"These groups are incomplete. {self.census.failure}"
        if self.census.is_stopped:
            return f"Counting has stopped. These groups are of only the first {counted(total)}."
        if load and load.is_partial:
            return f"These groups leave out {counted(load.depth - load.count)} not loaded."
        if (
            total
            and summary.is_whole
            and not summary.timeline
            and FAILURE in summary.grouping.fields
        ):
            return "Nothing says since when: these messages carry no time of failure or of sending."
        return ""

    def _replay_text(self) -> str:
        chosen = len(self.census.wishes.chosen)
        if not chosen:
            return "Replay Matches…" if self._workspace.filter else "Replay All…"
        return "Replay Groups…" if chosen > 1 else "Replay Group…"

    def _choose(self, codes: frozenset[int]) -> None:
        self.addressed.emit()
        self.census.wish(chosen=codes)

    def _toggle(self, code: int) -> None:
        self.census.wish(opened=self.census.wishes.opened ^ {code})

    def _list_more(self, position: int) -> None:
        summary = self.census.summary
        is_at_end = 0 < position == self.table.verticalScrollBar().maximum()
        sizes = (summary.group_count, *(each.inner_count for each in summary.entries))
        if is_at_end and max(sizes) > summary.wishes.most:
            self.census.wish(most=summary.wishes.most + GROUPS_AT_A_TIME)

    def _stop_or_resume(self) -> None:
        (self.census.resume if self.census.is_stopped else self.census.stop)()

    def _run(self, id: str) -> None:
        self.addressed.emit()
        self._commands[id].trigger()

    def _replay(self) -> None:
        source = self._row_order.source
        keys = self.members if self.census.wishes.chosen else self._row_order.matches
        if source and keys is not None:
            replay(
                self.window(), self._workspace, Selection(source.open_node, source.info, keys.data)
            )

    def _copy(self, groups: list[Group]) -> None:
        from explorer.features.messages.tabulating import groups_table

        summary = self.census.summary
        text = groups_table(summary, groups)
        QGuiApplication.clipboard().setText(text)
        self._workspace.said.emit(f"Copied {counted(len(groups), 'group')} as a table.")

    def _fill_menu(self, menu: QMenu) -> None:
        if self.census.wishes.chosen:
            self.addressed.emit()
            ids = _MENU if self.replay.isVisible() else _MENU[1:]
            self._commands.fill(menu, (*ids, "selection.save", "-"))
            menu.addAction(icon("copy"), "Copy as &Table", self.copy_chosen)
        menu.addAction("Copy &All Groups", lambda: self._copy(self.table.all_groups()))
