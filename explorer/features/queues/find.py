"""Finds queues by their properties, and acts on those found together."""

from typing import Any

from PySide6.QtWidgets import QGridLayout, QMenu, QPushButton, QWidget

from engine import Capability, MessagingError, QueueInfo, QueueKind
from engine.api.lookup import RELATIONS
from engine.model.typed_text import TYPES, parse_value
from engine.model.wording import counted
from explorer.features.queues import bulk
from explorer.features.queues.queue_table import traits
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, Workspace
from explorer.text.brokers import count_text
from explorer.text.wording import one_line, stored_size
from explorer.widgets.basics import button, label, row
from explorer.widgets.dialog import Dialog
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

# For each criterion: its caption, the kind of value, and the usual relation.
_CRITERIA = {
    "name": ("Name", "string", "contains"),
    "label": ("Label", "string", "contains"),
    "guid": ("GUID", "uuid", "="),
    "type_guid": ("Type GUID", "uuid", "="),
    "created_at": ("Created", "datetime", ">="),
    "modified_at": ("Modified", "datetime", ">="),
}
_PAUSES = {
    "Pause Sending": {"send_paused": True},
    "Pause Receiving": {"receive_paused": True},
    "Resume Both": {"send_paused": False, "receive_paused": False},
}
_COLUMNS = (
    Column("Queue", 24),
    Column("Messages", 10, numeric=True),
    Column("Size", 9, numeric=True),
    Column("Label", 28, muted=True),
    Column("Traits", 0, muted=True),
)


class FindDialog(Dialog):
    """The Find Queues dialog, which can also pause, purge and delete what it finds."""

    def __init__(self, parent: QWidget, workspace: Workspace, open_node: OpenNode) -> None:
        super().__init__(parent, f"Find Queues on {open_node.name}", "Find")
        self._workspace = workspace
        self._open_node = open_node
        self.cancel.setText("Close")
        self.criteria: dict[str, tuple[Dropdown, Text]] = {}
        grid = QGridLayout()
        has_settings = open_node.can(Capability.SETTINGS)  # or else only the names are known
        criteria = list(_CRITERIA.items())[: None if has_settings else 1]
        for number, (name, (caption, kind, usual)) in enumerate(criteria):
            relations = {each: each for each in RELATIONS if kind == "string" or each != "contains"}
            value = Text(hint="Any" if kind != "datetime" else f"Any, or such as {TYPES[kind][2]}")
            value.setAccessibleName(caption)
            self.criteria[name] = (Dropdown(relations, usual), value)
            for step, widget in enumerate((label(caption), *self.criteria[name])):
                grid.addWidget(widget, number // 2, number % 2 * 3 + step)
        self.model = ListModel[QueueInfo](_COLUMNS, _cells, lambda info: info.guid)
        self.table = Table(self.model, "Queues found", many=True, framed=True)
        self.table.empty.say("search", "Fill in any criteria", "With none, Find lists all queues.")
        self.table.opened.connect(self._go)
        self.summary = label(role="muted")
        self.purge = button(
            "Purge…", lambda: bulk.purge(self, workspace, open_node, self._chosen())
        )
        self.delete = button(
            "Delete…", lambda: bulk.delete(self, workspace, open_node, self._chosen())
        )
        self.pause = QPushButton("Pause")
        self.pause.setAutoDefault(False)
        menu = QMenu(self.pause)
        for text, settings in _PAUSES.items():
            menu.addAction(text).triggered.connect(
                lambda _=False, to=settings: bulk.configure(
                    workspace, open_node, self._chosen(), **to
                )
            )
        self.pause.setMenu(menu)
        self.lay_out(grid, self.table, row(self.summary, None, self.pause, self.purge, self.delete))
        self.pause.setVisible(has_settings)
        self.table.selectionModel().selectionChanged.connect(self._describe)
        open_node.updated.connect(self._refresh)
        open_node.failed.connect(self.fail)
        open_node.closing.connect(self.close)
        self._describe()
        self.prefer_size(860, 520)
        self.criteria["name"][1].setFocus()

    def submit(self) -> None:
        try:
            wanted: dict[str, Any] = {
                name: (
                    relation.value(),
                    parse_value(_CRITERIA[name][1], value.text(), _CRITERIA[name][0]),
                )
                for name, (relation, value) in self.criteria.items()
                if value.text()
            }
        except MessagingError as error:
            self.fail(error)
            return
        self.set_busy(True)
        self._open_node.queries.run(
            lambda: self._open_node.node.find_queues(**wanted), self._list, self.fail, self
        )

    def _list(self, infos: list[QueueInfo]) -> None:
        self.set_busy(False)
        self.model.set_items(infos)
        self.table.selectAll()
        if infos:
            self.table.empty.hide()
        else:
            self.table.empty.say("search", "No queue matches", "Loosen or clear a criterion.")
        self._describe()

    def _refresh(self) -> None:
        current = (self._open_node.infos.get(info.address) for info in self.model.items)
        found = {info.guid for info in self.model.items}
        self.model.set_items([info for info in current if info and info.guid in found])
        self._describe()

    def _chosen(self) -> list[QueueInfo]:
        return [self.model.items[row] for row in self.table.selected_rows()]

    def _describe(self) -> None:
        chosen = len(self.table.selected_rows())
        self.summary.setText(
            f"{counted(len(self.model.items), 'queue')} found, {chosen:,} selected"
        )
        for each in (self.pause, self.purge, self.delete):
            each.setEnabled(chosen > 0)

    def _go(self, row: int) -> None:
        self._workspace.go(Place(self._open_node, address=self.model.items[row].address))


def _cells(info: QueueInfo) -> tuple[str, ...]:
    stores = info.kind is not QueueKind.TOPIC and not info.settings.target
    counts = (count_text(info, "depth"), stored_size(info)) if stores else ("", "")
    return info.address, *counts, one_line(info.label), ", ".join(traits(info))
