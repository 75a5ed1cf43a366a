"""The list of a queue's ready messages, with its selector bar."""

from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from engine import InvalidSelector, MessagingError, QueueInfo, QueueKind, QueueNotFound
from engine.selectors import compile_selector
from explorer.commands import Commands
from explorer.messages.model import MessageModel
from explorer.state.link import Link
from explorer.state.updates import Update
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import column, label, row, search_box
from explorer.widgets.notices import Banner
from explorer.widgets.table import Table

GONE = "This message is no longer in the queue."
_TYPING_MILLISECONDS = 300
_WHEN_EMPTY = {
    QueueKind.JOURNAL: ("The journal is empty", "Copies of journaled messages appear here."),
    QueueKind.DEADLETTER: ("No dead letters", "Expired, rejected and poison messages come here."),
    QueueKind.SUBSCRIPTION: ("No backlog", "What is sent to the topic from now on waits here."),
}


class MessageList(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._commands = commands
        self.model = MessageModel()
        self.table = Table(self.model, "Messages", many=True)
        self.selector = search_box("Filter with a selector, such as region = 'EU' AND qty > 2")
        self.selector.setMaxLength(2**20)
        self.problem = Banner("error")
        self.count = label(role="muted")
        self._awaited_key: int | None = None  # chosen or revealed, but not read or listed yet
        self._typing = QTimer(self)
        self._typing.setSingleShot(True)
        self._typing.setInterval(_TYPING_MILLISECONDS)
        self._typing.timeout.connect(self._apply_selector)
        bar = row(self.selector, self.count, spacing=12, margins=(12, 8, 12, 4))
        self.setLayout(column(bar, self.problem, self.table, spacing=0))
        commands.attach_menu(self.table, "message")
        self.selector.textChanged.connect(self._typed)
        self.selector.returnPressed.connect(self._insist_on_selector)
        self.table.chosen.connect(self._choose)
        self.model.rows_read.connect(self._show_awaited)
        self.model.shifted.connect(self._describe)
        self.model.loaded.connect(self._select_shown)
        self.model.failed.connect(self._fail)
        workspace.place_changed.connect(self._follow_place)
        workspace.updated.connect(self._take)
        workspace.revealing.connect(self._reveal)

    def _follow_place(self) -> None:
        self.selector.clear()
        self._typing.stop()
        self._list("")

    def _to_list(self) -> QueueInfo | None:
        link, info = self._workspace.link, self._workspace.info
        holder = link.holder_of_messages(info) if link and info else None
        return holder if holder and holder.kind is not QueueKind.TOPIC else None

    def _list(self, selector: str) -> None:
        self._awaited_key = None
        self.problem.say("")
        self._workspace.selector = selector
        self.model.show(self._workspace.link, self._to_list(), selector)
        # Among dead letters, the reason matters more than these.
        dead = bool(self.model.info and self.model.info.kind is QueueKind.DEADLETTER)
        for section, each in enumerate(self.model.columns):
            self.table.setColumnHidden(section, dead and each.title in ("Priority", "Size"))

    def _typed(self) -> None:
        self._typing.start()

    def _apply_selector(self) -> InvalidSelector | None:
        text = self.selector.text()
        self._typing.stop()
        try:
            compile_selector(text)
        except InvalidSelector as error:
            self.problem.say(error)
            return error
        self.problem.say("")
        if text != self.model.selector:
            self._list(text)
        return None

    def _insist_on_selector(self) -> None:
        if error := self._apply_selector():
            before = self.selector.text()[: error.position]
            self.selector.setSelection(len(before.encode("utf-16-le")) // 2, 1)

    def _take(self, link: Link, update: Update) -> None:
        if link is not self._workspace.link:
            return
        due, listed = self._to_list(), self.model.info
        if (due and due.guid) != (listed and listed.guid):  # an alias was repointed
            self._list(self.model.selector)
        self.model.take(update)
        shown = self._workspace.shown
        if shown and listed and shown.link is link and shown.address == listed.address:
            moves = update.moves.get(listed.address, {})
            back = moves.get(shown.message.key)
            # With fewer deliveries, it is news from before the message was received.
            if back and back.delivery_count >= shown.message.delivery_count:
                self._workspace.show(replace(shown, message=back, note=""))
            elif not shown.note and (
                shown.message.key in moves or listed.address in update.emptied
            ):
                self._workspace.show(replace(shown, note=GONE))

    def _choose(self, row: int) -> None:
        self._awaited_key = int(self.model.keys[row])
        self._show_awaited()

    def _show_awaited(self) -> None:
        link, info, shown = self.model.link, self.model.info, self._workspace.shown
        row = None if self._awaited_key is None else self.model.row_of(self._awaited_key)
        if link and info and row is not None and (message := self.model.message(row)):
            self._awaited_key = None
            if (
                not (shown and shown.message.key == message.key and shown.link is link)
                or shown.note
            ):
                self._workspace.show(Shown(link, info.address, message))

    def _reveal(self, shown: Shown) -> None:
        matches = compile_selector(self.model.selector)
        if matches and not matches(shown.message):
            self._follow_place()
        self._select_shown()

    def _select_shown(self) -> None:
        shown, listed = self._workspace.shown, self.model.info
        if not shown or self.model.loading or shown.note:
            return
        here = listed and shown.link is self.model.link and shown.address == listed.address
        row = self.model.row_of(shown.message.key) if here else None
        if row is None and not self.model.selector:
            self.table.clearSelection()
            self._workspace.show(replace(shown, note=GONE))
        elif row is not None and not any(row in rows for rows in self.table.selected_ranges()):
            self.table.choose(row)

    def _fail(self, error: MessagingError) -> None:
        if not isinstance(error, QueueNotFound):  # the tree is about to show that
            self.problem.say(error)

    def _describe(self) -> None:
        model, info = self.model, self.model.info
        found = f"{len(model.keys):,} {'so far…' if model.loading else 'found'}"
        self.count.setText(found)
        self.count.setVisible(bool(model.selector))
        if len(model.keys) or model.loading or info is None:
            self.table.empty.hide()
        elif model.selector:
            self.table.empty.say("search", "No message matches", "Change or clear the selector.")
        elif info.kind in _WHEN_EMPTY:
            self.table.empty.say(info.kind.value, *_WHEN_EMPTY[info.kind])
        else:
            hint = "Send one from here or from a program; it appears the moment it arrives."
            self.table.empty.say("message", "No messages", hint, [self._commands["message.send"]])
