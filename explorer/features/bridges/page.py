"""A node's Bridges tab."""

from engine.service.bridges.model import BridgeState
from engine.service.bridges.register import Report
from explorer.features.bridges.editor import BridgeEditor
from explorer.shared.approval import ApprovalPrompt
from explorer.shared.definition_page import DefinitionPage
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text import bridges
from explorer.text.automation import runner_text
from explorer.text.wording import one_line
from explorer.widgets.basics import button
from explorer.widgets.dialog import Dialog
from explorer.widgets.notices import Banner
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = [
    Column(title, width, numeric=title in ("Carried", "Backlog"))
    for title, width in zip(bridges.HEADINGS, (15, 13, 8, 8, 19, 0), strict=True)
]


class BridgePage(DefinitionPage[Report]):
    """The Bridges tab: each bridge of a node, with its state and counts."""

    NOUN = "bridge"

    def __init__(self, workspace: Workspace) -> None:
        model = ListModel[Report](_COLUMNS, bridges.cells, lambda report: report.name)
        table = TintedTable(model, "Bridges", 1, lambda each: bridges.TINTS[each.status.state])
        super().__init__(workspace, table)
        self.approve = button("Approve…", self._approve)
        self.switch = button("Pause", self._switch)
        self.past = Banner("note")
        self.arrange((self.approve, self.switch), table, self.problem, self.past)

    def listen(self, open_node: OpenNode) -> None:
        open_node.services.bridges_changed.connect(self.refresh)

    def fill(self, open_node: OpenNode) -> None:
        service_list = open_node.services.bridge_service_list
        own = "This window is running the node's bridges."
        self.summary.setText(own if service_list.here else runner_text(service_list, "bridges"))
        hint = "A bridge keeps moving messages from a queue to one on any other node or broker."
        self.table.present(open_node.services.reports, "bridge", "No bridges yet", hint)

    def editor(self, open_node: OpenNode, stored: Report | None) -> Dialog:
        return BridgeEditor(self, open_node, self.workspace.open_nodes, stored)

    def remove(self, open_node: OpenNode, name: str) -> None:
        open_node.services.bridges.remove(name)

    def trouble(self, stored: Report) -> str:
        return bridges.trouble_text(stored)

    def describe(self) -> None:
        super().describe()
        report = self.selected
        changeable = self.writable and bool(report and report.value)
        self.approve.setEnabled(changeable and not (report and report.approved))
        self.switch.setEnabled(changeable)
        self.switch.setText("Resume" if report and _is_halted(report) else "Pause")
        self.past.say(one_line(bridges.past_trouble_text(report)) if report else "")

    def _approve(self) -> None:
        if (open_node := self.workspace.open_node) and (report := self.selected):
            ApprovalPrompt(
                self, open_node, open_node.services.bridges, report, bridges.particulars
            ).open()

    def _switch(self) -> None:
        if (open_node := self.workspace.open_node) and (report := self.selected):
            open_node.services.change(
                lambda: open_node.services.bridges.switch(report, _is_halted(report))
            )


def _is_halted(report: Report) -> bool:
    return report.status.state in (BridgeState.PAUSED, BridgeState.STUCK)
