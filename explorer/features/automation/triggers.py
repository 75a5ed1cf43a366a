"""A node's Triggers tab."""

from engine.service.definitions.supervisor import Entry, ServiceState
from engine.service.triggers.model import Firing, Outcome, Trigger
from explorer.features.automation.trigger_editor import TriggerEditor
from explorer.shared.approval import ApprovalPrompt
from explorer.shared.definition_page import DefinitionPage
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.automation import particulars, runner_text, trigger_cells
from explorer.text.wording import one_line, recent_time_text
from explorer.widgets.basics import button
from explorer.widgets.dialog import Dialog
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (
    Column("Trigger", 17),
    Column("State", 14),
    Column("Queue", 13),
    Column("When", 19),
    Column("Action", 0),
)
_FIRING_COLUMNS = (Column("When", 12, muted=True), Column("Trigger", 19), Column("Outcome", 0))
_TINTS = {
    "Failing": "danger",
    "Malformed": "danger",
    "Awaits approval": "second_series",
    "Not running": "second_series",
    "Off": "muted",
}


class TriggerPage(DefinitionPage[Entry[Trigger]]):
    """The Triggers tab: a node's triggers, above their latest firings."""

    NOUN = "trigger"

    def __init__(self, workspace: Workspace) -> None:
        model = ListModel[Entry[Trigger]](_COLUMNS, self._cells, lambda entry: entry.name)
        table = TintedTable(model, "Triggers", 1, lambda entry: _TINTS.get(self._state(entry)))
        super().__init__(workspace, table)
        self.approve = button("Approve…", self._approve)
        self.switch = button("Turn Off", self._switch)
        self.firings = TintedTable[Firing](
            ListModel(_FIRING_COLUMNS, _firing_cells),
            "Latest firings",
            2,
            lambda firing: "danger" if firing.outcome is Outcome.FAILED else None,
        )
        self.lay_out((self.approve, self.switch), "Latest firings", self.firings)

    def listen(self, open_node: OpenNode) -> None:
        open_node.services.triggers_changed.connect(self.refresh)

    def fill(self, open_node: OpenNode) -> None:
        service_list = open_node.services.service_list
        self.summary.setText(
            "This window is running the node's triggers."
            if service_list.here
            else runner_text(service_list)
        )
        hint = "When messages arrive, a trigger notifies you, forwards them or runs a program."
        self.table.present(service_list.entries, "trigger", "No triggers yet", hint)
        hint = "What triggers do while this window runs them is listed here."
        self.firings.present(list(open_node.services.firings), "journal", "Nothing has fired", hint)

    def editor(self, open_node: OpenNode, stored: Entry[Trigger] | None) -> Dialog:
        return TriggerEditor(self, open_node, stored)

    def remove(self, open_node: OpenNode, name: str) -> None:
        open_node.services.register.remove(name)

    def trouble(self, stored: Entry[Trigger]) -> str:
        open_node = self.workspace.open_node
        failure = open_node.services.failures.get(stored.name) if open_node else None
        return failure.text if failure else stored.problem

    def describe(self) -> None:
        super().describe()
        entry = self.selected
        changeable = self.writable and bool(entry and entry.value)
        self.approve.setEnabled(changeable and not (entry and entry.approved))
        self.switch.setEnabled(changeable)
        self.switch.setText("Turn On" if entry and entry.state is ServiceState.OFF else "Turn Off")

    def _cells(self, entry: Entry[Trigger]) -> tuple[str, ...]:
        return one_line(entry.name), self._state(entry), *trigger_cells(entry)

    def _state(self, entry: Entry[Trigger]) -> str:
        open_node = self.workspace.open_node
        if open_node is None or entry.state is not ServiceState.ON:
            return entry.state.capitalize()
        if entry.name in open_node.services.failures:
            return "Failing"
        return "Running" if open_node.services.service_list.runner else "Not running"

    def _approve(self) -> None:
        if (open_node := self.workspace.open_node) and (entry := self.selected):
            ApprovalPrompt(self, open_node, open_node.services.register, entry, particulars).open()

    def _switch(self) -> None:
        if (open_node := self.workspace.open_node) and (entry := self.selected):
            on = entry.state is ServiceState.OFF
            open_node.services.change(lambda: open_node.services.register.switch(entry, on))


def _firing_cells(firing: Firing) -> tuple[str, ...]:
    return recent_time_text(firing.at), one_line(firing.trigger), one_line(firing.text)
