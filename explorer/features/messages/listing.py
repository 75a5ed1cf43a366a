"""The list of a queue's ready messages, with its filter."""

from collections.abc import Hashable
from dataclasses import replace

import msgspec
from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from engine import ActionState, MessagingError, QueueInfo, QueueKind, QueueNotFound, Verb
from engine.operations.field_names import sample_fields
from engine.query.fields import Field
from explorer.features.brokers.load_view import LoadPanel, SnapshotBar
from explorer.features.brokers.loader import Loader
from explorer.features.compose.actions import RECEIVED
from explorer.features.messages.columns import ColumnChooser
from explorer.features.messages.filter_bar import FilterBar
from explorer.features.messages.groups.panel import GroupPanel
from explorer.features.messages.groups.splitter import GroupSplitter
from explorer.features.messages.model import MessageModel
from explorer.features.messages.no_match import NoMatch
from explorer.features.messages.table import MessageTable
from explorer.state.commands import Commands
from explorer.state.open_node import OpenNode
from explorer.state.query import Query
from explorer.state.selection import Selection
from explorer.state.updates import Update
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import column, delay, panel
from explorer.widgets.table_model import NO_KEYS, Keys

GONE = "This message is no longer in the queue."
_PUT_BACK = "Undo has put this message back in the queue."
_WHEN_EMPTY = {
    QueueKind.JOURNAL: ("The journal is empty", "Copies of journaled messages appear here."),
    QueueKind.DEADLETTER: ("No dead letters", "Expired, rejected and poison messages come here."),
    QueueKind.SUBSCRIPTION: ("No backlog", "What is sent to the topic from now on waits here."),
}


class MessageList(QWidget):
    """The Messages tab: the filter bar, the groups and the table of the selected queue's messages.

    Commands act on the selected messages or the chosen groups, whichever the user last turned to.
    """

    wanted = Signal()  # a command asks for the list to be brought into view

    def __init__(self, workspace: Workspace, commands: Commands, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._commands = commands
        self.model = MessageModel()
        self.table = MessageTable(self.model)
        self.bar = FilterBar(workspace.preferences)
        self.columns = ColumnChooser(workspace, self.table, self.model)
        self.groups = GroupPanel(workspace, commands, self.model.row_order)
        self.bar.add_tool(self.groups.switch)
        listed = column(self.bar, self.groups.histogram, spacing=0)
        self._listed = panel(listed)
        self._is_for_groups = False
        self._no_match = NoMatch(self.bar, self.model)
        self._no_match.learned.connect(self._describe)
        self._awaited_key: int | None = None  # chosen or revealed, but not read or listed yet
        self._place: Hashable = None  # the selected queue
        self._queries: dict[Hashable, Query] = {}  # of other queues; never written to disk
        self._failure = ""  # why the list could not be read
        self._pair: list[int] = []  # the keys of the two that are compared
        self.loader = Loader(workspace, self)
        self.load_panel, self.snapshot_bar = LoadPanel(workspace, commands), SnapshotBar(commands)
        self.setLayout(column(self.snapshot_bar, self._listed, self.load_panel, spacing=0))
        # Last and in its place, since each change of parent would style the tables anew.
        self._splitter = GroupSplitter(self.groups, self.table, self._listed)
        listed.addWidget(self._splitter)
        self._follow_load()
        workspace.load_changed.connect(self._follow_load)
        commands.attach_menu(self.table, "message")
        self.bar.changed.connect(self._list)
        self.bar.text.entered.connect(self._learn_vocabulary)
        self.bar.status.stop_asked.connect(self.model.row_order.stop)
        self.bar.status.again_asked.connect(self.model.row_order.reload)
        self.table.picked.connect(self._compare_soon)
        self.table.picked.connect(self._count_selected)
        workspace.selection = self._selection
        workspace.columns = lambda: self.model.fields
        workspace.grouping.connect(self._group_by)
        self._comparing = delay(self, self._compare)
        self.model.rows_read.connect(self._compare_soon)
        workspace.narrowing.connect(self.bar.narrow)
        self.table.chosen.connect(self._choose)
        self.model.rows_read.connect(self._show_awaited)
        self.model.shifted.connect(self._describe)
        self.model.row_order.progressed.connect(self._describe)
        self.model.row_order.loaded.connect(self._select_shown)
        self.model.failed.connect(self._fail)
        workspace.place_changed.connect(self._follow_place)
        workspace.updated.connect(self._take)
        workspace.revealing.connect(self._reveal)
        self.groups.changed.connect(self._follow_groups)
        self.groups.addressed.connect(lambda: self._turn_to(self.groups.table))
        self.groups.table.groups_chosen.connect(self._leave_message)
        self.groups.histogram.period_chosen.connect(self.bar.set_period)
        self.table.pressed.connect(lambda: self._turn_to(self.table))
        for table in (self.table, self.groups.table):
            table.installEventFilter(self)
        if workspace.info:  # selected before the list was built
            self._follow_place()

    @property
    def is_for_groups(self) -> bool:
        """Whether commands act on the chosen groups, rather than on the selected messages."""
        return self._is_for_groups and bool(self.groups.census.wishes.chosen)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn:
            self._turn_to(watched)
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self._count_selected()

    def hideEvent(self, event: QHideEvent) -> None:
        self._count_selected()

    def _follow_place(self) -> None:
        self.model.row_order.sort = None
        self.bar.text.vocabulary.clear()
        self._queries[self._place] = self.bar.query
        open_node, info = self._workspace.open_node, self._workspace.info
        self._place = (open_node.node.location, info.guid) if open_node and info else None
        self._list_anew(self._queries.pop(self._place, Query()) if self._place else Query())
        self._follow_load()

    def _follow_load(self) -> None:
        load = self._workspace.load
        is_listed = bool(load is None or load.snapshot)
        had_focus = self.load_panel.isAncestorOf(self.window().focusWidget() or self.table)
        self._listed.setVisible(is_listed)
        self.load_panel.setVisible(not is_listed)
        self.snapshot_bar.setVisible(bool(load and is_listed))
        if load:
            self.load_panel.describe(load)
            self.snapshot_bar.describe(load)
            self._follow_holder()
        if had_focus and is_listed:
            self.table.setFocus()

    def _follow_holder(self) -> None:
        """Lists anew if another queue is due: an alias was repointed, or a broker's was loaded."""
        due, listed = self._to_list(), self.model.info
        if _guid(due) != _guid(listed):
            self._list()

    def _list_anew(self, query: Query) -> None:
        self.bar.restore(query)
        self.groups.choose_none()
        self._list()

    def _to_list(self) -> QueueInfo | None:
        open_node, info = self._workspace.open_node, self._workspace.info
        holder = open_node.holder_of_messages(info) if open_node and info else None
        if (load := self._workspace.load) and not load.snapshot:
            return None
        return holder if holder and holder.kind is not QueueKind.TOPIC else None

    def _list(self) -> None:
        self._awaited_key = None
        self._recover()
        self._workspace.filter = self.bar.filter
        before = self.model.info
        self.table.scrollToTop()
        self.model.show(self._workspace.open_node, self._to_list(), self.bar.filter)
        if _guid(before) != _guid(self.model.info):
            self.columns.arrange()

    def _learn_vocabulary(self) -> None:
        open_node, info, keys = self.model.open_node, self.model.info, self.model.keys
        if open_node and info:
            learn, choice = self.bar.text.learn, self.model.choice
            open_node.queries.run(
                lambda: sample_fields(open_node.listed(info), keys.data, choice),
                learn,
                self._fail,
                self,
            )

    def _selection(self) -> Selection | None:
        open_node, info, keys = self.model.open_node, self.model.info, self._selected_keys()
        return Selection(open_node, info, keys.data) if open_node and info and len(keys) else None

    def _selected_keys(self) -> Keys:
        if not self.is_for_groups:
            return self.table.selected_keys()
        return NO_KEYS if self.groups.members is None else self.groups.members

    def _group_by(self, field: Field) -> None:
        self.wanted.emit()
        self.groups.group_by((field,))

    def _turn_to(self, table: QObject) -> None:
        self._is_for_groups = table is self.groups.table
        self._count_selected()

    def _leave_message(self) -> None:
        self._awaited_key = None
        self.table.clearSelection()
        self.table.scrollToTop()
        self._workspace.show(None)

    def _follow_groups(self) -> None:
        """Has Peek and Receive keep to the chosen groups, as they keep to the filter."""
        census, keys = self.groups.census, None
        if census.wishes.chosen:
            keys = (NO_KEYS if census.summary.members is None else census.summary.members).data
        self._workspace.filter = msgspec.structs.replace(self.bar.filter, keys=keys)
        self._count_selected()

    def _count_selected(self) -> None:
        count = len(self._selected_keys()) if self.is_for_groups else self.table.selected_count()
        if not self.isVisible():  # no command acts unseen
            count = 0
        if count != self._workspace.selected_count:
            self._workspace.selected_count = count
            self._workspace.selection_changed.emit()

    def _compare_soon(self) -> None:
        self._comparing.start()  # once the rows have stopped shifting

    def _compare(self) -> None:
        open_node, info = self.model.open_node, self.model.info
        is_pair = self._workspace.selected_count == 2
        rows = self.table.selected_rows() if is_pair else []
        both = [message for row in rows if (message := self.model.message(row))]
        pair = [each.key for each in both] if len(both) == 2 else []
        if pair != self._pair:
            self._pair = pair
            if pair and open_node and info:
                left, right = (Shown(open_node, info.address, each) for each in both)
                self._workspace.compare((left, right))
            else:
                self._workspace.compare(None)

    def _take(self, open_node: OpenNode, update: Update) -> None:
        if open_node is not self._workspace.open_node:
            return
        listed = self.model.info
        self._follow_holder()
        if update.complete:  # it is read anew
            self._recover()
        self.model.take(update)
        if listed and (moved := update.moves.get(listed.address)):
            self.groups.census.read_again(
                key for key, message in moved.items() if message and message.delivery_count
            )
        shown = self._workspace.shown
        if shown and listed and shown.open_node is open_node and shown.address == listed.address:
            moves = update.moves.get(listed.address, {})
            back = moves.get(shown.message.key)
            # With fewer deliveries, it is news from before the message was received.
            if back and back.delivery_count >= shown.message.delivery_count:
                self._workspace.show(replace(shown, message=back, note=""))
            elif not shown.note and (
                shown.message.key in moves or listed.address in update.emptied
            ):
                self._workspace.show(replace(shown, note=GONE))
        self._follow_undo(open_node)

    def _follow_undo(self, open_node: OpenNode) -> None:
        """Keeps the note on a received message true, as its receive is undone or redone."""
        shown = self._workspace.shown
        if not (shown and shown.open_node is open_node and shown.note in (RECEIVED, _PUT_BACK)):
            return
        wanted = Verb.RECEIVE, shown.address, open_node.user
        own = [
            each for each in open_node.reversible if (each.verb, each.queue, each.user) == wanted
        ]
        if latest := max(own, key=lambda each: each.id, default=None):
            note = _PUT_BACK if latest.state is ActionState.UNDONE else RECEIVED
            if note != shown.note:
                self._workspace.show(replace(shown, note=note))

    def _choose(self, row: int) -> None:
        self._awaited_key = int(self.model.keys[row])
        self._show_awaited()

    def _show_awaited(self) -> None:
        open_node, info, shown = self.model.open_node, self.model.info, self._workspace.shown
        row = None if self._awaited_key is None else self.model.row_of(self._awaited_key)
        if open_node and info and row is not None and (message := self.model.message(row)):
            self._awaited_key = None
            is_shown = shown and shown.open_node is open_node and shown.message.key == message.key
            if not is_shown or (shown and shown.note):
                self._workspace.show(Shown(open_node, info.address, message))

    def _reveal(self, shown: Shown) -> None:
        model = self.model
        listed = model.row_of(shown.message.key) is not None
        if not listed and (model.filter.reads_bodies or not model.filter.matches(shown.message)):
            self._list_anew(Query())
        elif not listed:
            self.groups.choose_none()
        self._turn_to(self.table)
        self._select_shown()

    def _select_shown(self) -> None:
        shown, listed = self._workspace.shown, self.model.info
        if shown and shown.note == GONE and not shown.open_node.has_live_lists:
            self._workspace.show(None)  # it may be back, under a new key
        if not shown or self.model.loading or shown.note:
            return
        here = (
            listed and shown.open_node is self.model.open_node and shown.address == listed.address
        )
        row = self.model.row_of(shown.message.key) if here else None
        row_order = self.model.row_order
        may_be_unlisted = self.model.filter or row_order.is_narrowed
        if row is None and not (may_be_unlisted or row_order.awaits(shown.message.key)):
            self.table.clearSelection()
            self._workspace.show(replace(shown, note=GONE))
        elif row is not None and not self.table.is_selected(row):
            self.table.choose(row)

    def _fail(self, error: MessagingError) -> None:
        if not isinstance(error, QueueNotFound):  # the tree is about to show that
            self._failure = str(error)
            self.bar.problem.say(error)
            self._describe()

    def _recover(self) -> None:
        if self.bar.problem.text() == self._failure:
            self.bar.problem.say("")
        self._failure = ""

    def _describe(self) -> None:
        model, info = self.model, self.model.info
        row_order, status = model.row_order, self.bar.status
        if row_order.sort and row_order.sorted_share is not None:
            status.show_sorting(row_order.sorted_share)
        elif model.filter:
            status.show_found(row_order.found, row_order.is_searching, row_order.incomplete)
        else:
            status.hide_all()
        if len(model.keys) or model.loading or info is None:
            self.table.empty.hide()
        elif self._failure:
            self.table.empty.say("alert", "This queue cannot be read", self._failure)
        elif row_order.incomplete:
            self.table.empty.say("search", "Nothing found so far", "Later messages may match.")
        elif len(row_order.matches):  # the chosen groups have just lost their last message
            self.table.empty.hide()
        elif model.filter:
            hint, actions = self._no_match.hint, self._no_match.actions
            self.table.empty.say("search", "No message matches", hint, actions)
        elif info.kind in _WHEN_EMPTY:
            self.table.empty.say(info.kind.value, *_WHEN_EMPTY[info.kind])
        else:
            hint = "Send one from here or from a program; it appears the moment it arrives."
            hint = "Refresh the list to see any that have come." if self._workspace.load else hint
            self.table.empty.say("message", "No messages", hint, [self._commands["message.send"]])


def _guid(info: QueueInfo | None) -> object:
    return info.guid if info else None
