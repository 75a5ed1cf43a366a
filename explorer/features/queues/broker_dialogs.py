"""The dialogs for a broker's queue: creating it, reading its traits, and emptying it safely."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from engine import Capability, Progress, Queue, QueueInfo
from engine.model.address import usable_name
from engine.model.wording import counted
from engine.operations import transfer
from explorer.features.queues.new_queue import CreationDialog
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, Workspace
from explorer.text.brokers import count_text
from explorer.text.wording import one_line
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import BYTES, Amount, Dropdown, Fixed, Switch, Text
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel

_TYPES = {
    "The virtual host's default": None,
    "Classic": "classic",
    "Quorum: replicated across the cluster": "quorum",
}


class NewBrokerQueueDialog(CreationDialog):
    """Creates a queue on a broker, with a type and limits where the broker has them."""

    def __init__(self, parent: QWidget, workspace: Workspace, open_node: OpenNode) -> None:
        super().__init__(
            parent, workspace, open_node, f"New Queue on {open_node.name}", Dropdown(_TYPES)
        )
        self.limits = {
            "max_messages": Amount("Most messages", None, "No limit"),
            "max_bytes": Amount("Most bytes", None, "No limit", BYTES),
        }
        self._has_settings = open_node.can(Capability.ROUTING)
        fields = form(
            ("&Name", self.name),
            ("&Type", self.kind),
            ("Most &messages", self.limits["max_messages"]),
            ("Most &bytes", self.limits["max_bytes"]),
        )
        self.lay_out(fields, None)
        for field in (self.kind, *self.limits.values()):
            fields.setRowVisible(field, self._has_settings)
        self.name.setFocus()

    def creator(self) -> Callable[[], Queue]:
        node, name = self.open_node.node, self.name.text()
        limits = {name: field.value() for name, field in self.limits.items()}
        settings: dict[str, Any] = {k: v for k, v in limits.items() if v is not None}
        if self._has_settings:
            settings["queue_type"] = self.kind.value()
        return lambda: node.create_queue(name, **settings)


class TraitsDialog(Dialog):
    """Shows what a broker says of a queue. None of it can be changed here."""

    def __init__(self, parent: QWidget, open_node: OpenNode, info: QueueInfo) -> None:
        super().__init__(parent, f"Properties of {info.address}", None)
        columns = (Column("Name", 28, muted=True), Column("Value", 0))
        model = ListModel[tuple[str, str]](columns, lambda pair: [*map(one_line, pair)])
        self.table = Table(model, "What the broker says", framed=True)
        so_far = ("So far", f"{count_text(info, 'arrived')} in, {count_text(info, 'departed')} out")
        model.set_items([*info.traits, so_far])
        note = label(Capability.SETTINGS.value, "muted", wrap=True)
        self.lay_out(form(("Name", Fixed(info.address))), self.table, note)
        self.prefer_size(600, 420)


def lasting_local_nodes(workspace: Workspace) -> list[OpenNode]:
    """The open node files that are writable, and not thrown away on closing."""
    local = (each for each in workspace.open_nodes if each.can(Capability.HOSTING))
    return [each for each in local if not (each.scratch or each.node.read_only)]


class MoveToLocalDialog(Dialog):
    """Moves all messages of a broker's queue to a local node.

    It takes from the front and never looks, so it is safe on any queue.
    """

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
    ) -> None:
        super().__init__(parent, "Move to a Local Queue", "Move")
        self._workspace, self._open_node, self._info = workspace, open_node, info
        nodes = lasting_local_nodes(workspace)
        self.node = Dropdown({f"{each.name} ({each.node.location})": each for each in nodes})
        self.node.setSizeAdjustPolicy(
            Dropdown.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.queue = Text(usable_name(info.name))
        self.creating = Switch("&Create the queue if there is none", on=True)
        question = f"Move all {counted(info.depth)} out of “{info.address}”?"
        detail = (
            "Each leaves the broker only once it is safe on this computer, and the broker's "
            "consumers then no longer get it. Undo puts them back, at the end of the queue."
        )
        fields = form(("&Node", self.node), ("&Queue", self.queue), ("", self.creating))
        self.lay_out(label(question, "strong", True), label(detail, "muted", True), fields, None)
        self.setMinimumWidth(520)
        self.queue.setFocus()
        if not nodes:
            self.problem.say("First open a node of your own, with File ▸ Open My Node.")
            self.ok.setEnabled(False)
        for each in (open_node, *nodes):
            each.closing.connect(self.close)

    def submit(self) -> None:
        local, address, creating = self.node.value(), self.queue.text(), self.creating.value()

        def target() -> QueueInfo:
            is_new = creating and not local.node.exists(address)
            with (local.node.create_queue if is_new else local.node.open)(address) as queue:
                info: QueueInfo = queue.info()
            return info

        self.set_busy(True)
        local.changes.run(target, lambda to: self._start(local, to), self.fail, self)

    def _start(self, local: OpenNode, to: QueueInfo) -> None:
        workspace, open_node, info = self._workspace, self._open_node, self._info

        def work(progress: Progress) -> None:
            transfer.move(open_node.open(info), local.open(to), progress=progress)

        def follow() -> None:
            if workspace.place == Place(open_node, address=info.address) and not local.is_closing:
                workspace.go(Place(local, address=to.address))

        job = Job(open_node, f"Moving to “{to.path}”")
        workspace.jobs.start(job, work, lambda count: f"Moved {count} to “{to.path}”", follow)
        self.accept()
