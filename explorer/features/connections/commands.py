"""Commands on nodes, and on the window's transaction."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine import HeldState, MessagingError, Transaction, TransactionAborted
from explorer.features.compose.message_commands import RECEIVED
from explorer.features.connections.closing import ask_to_close, losses
from explorer.features.monitor.transaction import PENDING_NOTES
from explorer.home import own_node_path
from explorer.state.workspace import Place, Workspace
from explorer.widgets.file_dialogs import NODE_FILES, ask_for_file

# What the note on a pending message turns into.
_AFTER_COMMIT = {
    PENDING_NOTES[HeldState.LOCKED]: RECEIVED,
    PENDING_NOTES[HeldState.STAGED]: "You committed it, so it has been sent.",
}
_AFTER_ROLLBACK = {
    PENDING_NOTES[HeldState.LOCKED]: "You rolled back, so it was not received.",
    PENDING_NOTES[HeldState.STAGED]: "You rolled back, so it was not sent.",
}


def new(window: QWidget, workspace: Workspace) -> None:
    def create(path: Path) -> None:
        workspace.open_file(str(path), create=True)

    # An existing node is simply opened, so there is nothing to warn of.
    ask_for_file(window, "New Node", create, NODE_FILES, "new.mq", replaces=False)


def open_file(window: QWidget, workspace: Workspace) -> None:
    ask_for_file(window, "Open Node", lambda path: workspace.open_file(str(path)), NODE_FILES)


def open_own(window: QWidget, workspace: Workspace) -> None:
    workspace.open_file(str(own_node_path()))


def open_samples(window: QWidget, workspace: Workspace) -> None:
    from explorer.state.samples import FIRST_QUEUE, start_samples

    if open_node := next(
        (open_node for open_node in workspace.open_nodes if open_node.scratch), None
    ):
        workspace.go(Place(open_node))
    elif not workspace.opening:
        workspace.open(start_samples, scratch=True, go=FIRST_QUEUE)


def close(window: QWidget, workspace: Workspace) -> None:
    if (open_node := workspace.open_node) and (lost := losses(workspace, [open_node])):
        ask_to_close(window, lost, lambda: workspace.close(open_node))
    elif open_node:
        workspace.close(open_node)


def toggle_read_only(window: QWidget, workspace: Workspace) -> None:
    if open_node := workspace.open_node:
        workspace.set_read_only(open_node, not open_node.node.read_only)


def ping(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.connections.ping import PingDialog

    if workspace.open_node:
        PingDialog(window, workspace.open_node).show()


def begin(window: QWidget, workspace: Workspace) -> None:
    if open_node := workspace.open_node:
        open_node.set_transaction(open_node.node.actions.transaction())


def commit(window: QWidget, workspace: Workspace) -> None:
    _end(workspace, lambda transaction: transaction.commit(), "Committed.", _AFTER_COMMIT)


def roll_back(window: QWidget, workspace: Workspace) -> None:
    _end(workspace, lambda transaction: transaction.rollback(), "Rolled back.", _AFTER_ROLLBACK)


def _end(
    workspace: Workspace, end: Callable[[Transaction], None], report: str, notes: dict[str, str]
) -> None:
    open_node = workspace.open_node
    if not (open_node and (transaction := open_node.transaction)):
        return

    def done(_: None) -> None:
        if (shown := workspace.shown) and shown.open_node is open_node and shown.note in notes:
            workspace.show(replace(shown, note=notes[shown.note]))
        workspace.said.emit(report)

    def failed(error: MessagingError) -> None:
        if not isinstance(error, TransactionAborted):  # it is still open, and can be tried again
            open_node.set_transaction(transaction)
        workspace.failed.emit(error)

    # At once, so that nothing more can join it behind the commit.
    open_node.set_transaction(None)
    open_node.changes.run(lambda: end(transaction), done, failed)
