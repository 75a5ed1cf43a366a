"""Asks to which queue, on any open node, messages are to go."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from engine import QueueInfo, QueueKind
from engine.model.wording import counted
from explorer.state.conditions import takes_copies
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.text.brokers import count_text
from explorer.widgets.basics import label, search_box
from explorer.widgets.dialog import Dialog
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

Destination = tuple[OpenNode, QueueInfo]


def takes(open_node: OpenNode, info: QueueInfo, selection: Selection | None, moving: bool) -> bool:
    """Whether messages can be moved there, or else copied."""
    holder = open_node.holder_of_messages(info)
    if open_node.node.read_only or not takes_copies(holder):
        return False
    is_source = (
        selection and selection.open_node is open_node and selection.info.guid == holder.guid
    )
    return not (moving and (is_source or holder.kind is QueueKind.TOPIC))


class DestinationDialog(Dialog):
    """The Move To and Copy To dialog, which lists the queues that can take the messages."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        selection: Selection,
        moving: bool,
        chosen: Callable[[OpenNode, QueueInfo], object],
    ) -> None:
        verb = "Move" if moving else "Copy"
        super().__init__(parent, f"{verb} To", verb)
        self._chosen = chosen
        own_first = sorted(workspace.open_nodes, key=lambda each: each is not selection.open_node)
        self._all = [
            (open_node, info)
            for open_node in own_first
            for info in sorted(open_node.infos.values(), key=lambda each: each.address.casefold())
            if takes(open_node, info, selection, moving)
        ]
        what = f"{counted(len(selection.keys))} from “{selection.info.path}”"
        self.question = label(f"{verb} {what} to:", "strong", wrap=True)
        self.name = search_box("Type a queue's name")
        columns = (Column("Queue", 0), Column("Node", 24, muted=True), Column("Messages", 9, True))
        self.model = ListModel[Destination](columns, _cells, lambda each: each[1].guid)
        self.table = Table(self.model, "Queues", framed=True)
        self.lay_out(self.question, self.name, self.table)
        self.prefer_size(620, 420)
        self.name.textChanged.connect(self._narrow)
        self.table.opened.connect(self.submit)
        self._narrow("")

    def submit(self) -> None:
        for row in self.table.selected_rows():
            self.accept()
            self._chosen(*self.model.items[row])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.name.hasFocus():
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _narrow(self, text: str) -> None:
        typed = text.strip().casefold()
        found = [each for each in self._all if typed in each[1].path.casefold()]
        self.model.set_items(sorted(found, key=lambda each: each[1].name.casefold() != typed))
        self.ok.setEnabled(bool(found))
        if found:
            self.table.choose(0)
            self.table.empty.hide()
        else:
            self.table.empty.say("search", "No queue can take them", "Create one, or open a node.")


def _cells(destination: Destination) -> tuple[str, ...]:
    open_node, info = destination
    return (
        info.address,
        open_node.name,
        "" if info.kind is QueueKind.TOPIC else count_text(info, "depth"),
    )
