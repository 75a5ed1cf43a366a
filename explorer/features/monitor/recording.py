"""Asks in which local queue a watch is to keep its arrivals."""

from PySide6.QtWidgets import QWidget

from engine.api.routing import exchange_in
from engine.model.address import usable_name
from engine.operations.recording import Recording
from explorer.features.queues.broker_dialogs import lasting_local_nodes
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.watching import watched_text
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog, form
from explorer.widgets.fields import Dropdown, Text

_DETAIL = (
    "A copy of each message that arrives from now on is kept whole on this computer, until you "
    "stop. The queue is created if there is none."
)


class RecordDialog(Dialog):
    """Starts to record what arrives at an address, and to watch it if that is not done yet."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, open_node: OpenNode, address: str
    ) -> None:
        super().__init__(parent, "Record Arrivals", "Record")
        self._watches, self._open_node, self._address = workspace.watches, open_node, address
        nodes = lasting_local_nodes(workspace)
        self.node = Dropdown({f"{each.name} ({each.node.location})": each for each in nodes})
        self.node.setSizeAdjustPolicy(
            Dropdown.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.queue = Text(usable_name(f"recorded-{exchange_in(address) or address}".rstrip("-")))
        question = label(f"Record {watched_text(address)} into:", "strong", wrap=True)
        fields = form(("&Node", self.node), ("&Queue", self.queue))
        self.lay_out(question, fields, label(_DETAIL, "muted", wrap=True), None)
        self.setMinimumWidth(520)
        self.queue.setFocus()
        if not nodes:
            self.problem.say("First open a node of your own, with File ▸ Open My Node.")
            self.ok.setEnabled(False)
        for each in (open_node, *nodes):
            each.closing.connect(self.close)

    def submit(self) -> None:
        local, address, watched = self.node.value(), self.queue.text(), self._open_node.node
        self.set_busy(True)
        local.changes.run(
            lambda: Recording(watched, local.node, address), self._start, self.fail, self
        )

    def _start(self, recording: Recording) -> None:
        watch = self._watches.start(self._open_node, self._address, firehose=not self._address)
        self._watches.record(watch, recording)
        self.accept()
