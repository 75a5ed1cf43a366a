"""The window's own open transaction: what it has staged and locked so far."""

from collections.abc import Callable

from engine import Held, HeldState, TransactionAborted
from explorer.features.queues.holders import MOST_SHOWN, held_identity
from explorer.shared.cells import title
from explorer.shared.live_list import LiveList
from explorer.state.commands import Commands
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Shown, Workspace
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.table_model import Column, ListModel

PENDING_NOTES = {
    HeldState.LOCKED: "Locked: you received it in your open transaction.",
    HeldState.STAGED: "Staged: it arrives when you commit.",
}


class TransactionPanel(LiveList[Held]):
    """The Transaction pane: what is pending, and buttons to commit or roll back."""

    WHEN_EMPTY = (
        "begin",
        "Nothing yet",
        "What you send and receive on this node now waits for the commit.",
    )

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        columns = (Column("On commit", 10), Column("Queue", 12), Column("Message", 0))
        super().__init__(workspace, ListModel(columns, _cells, held_identity), "Transaction")
        self.summary = ElidedLabel("muted")
        self.commit = button("Commit", commands["transaction.commit"].trigger, "primary")
        self.roll_back = button("Roll Back", commands["transaction.rollback"].trigger)
        buttons = row(self.summary, self.roll_back, self.commit, margins=(10, 6, 8, 6))
        self.setLayout(column(self.table, buttons, spacing=0))
        self.table.chosen.connect(self._choose)
        workspace.transaction_changed.connect(self.restart)

    def reader(self) -> tuple[OpenNode, Callable[[], list[Held]]] | None:
        open_node = self.workspace.open_node
        if not (open_node and (transaction := open_node.transaction)):
            return None
        return open_node, lambda: transaction.held(MOST_SHOWN)

    def describe(self) -> None:
        more = "+" if len(self.model.items) >= MOST_SHOWN else ""
        self.summary.setText(f"{len(self.model.items):,}{more} pending")

    def report(self, error: Exception) -> None:
        if not isinstance(error, TransactionAborted):
            super().report(error)
            return
        self.model.set_items([])
        self.summary.setText("Released")
        self.table.empty.say("rollback", "An administrator released it", "Roll back to start anew.")

    def _choose(self, row: int) -> None:
        held = self.model.items[row]
        if open_node := self.workspace.open_node:
            self.workspace.show(
                Shown(open_node, held.queue, held.message, PENDING_NOTES[held.state])
            )


def _cells(held: Held) -> tuple[str, ...]:
    outcome = "leaves" if held.state is HeldState.LOCKED else "arrives in"
    return outcome, held.queue, title(held.message)
