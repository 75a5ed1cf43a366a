"""Commands on nodes, and on the window's transaction."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine import Capability, HeldState, MessagingError, Transaction, TransactionAborted
from explorer.features.compose.actions import RECEIVED
from explorer.features.connections.closing import ask_to_close, losses
from explorer.features.monitor.transaction import PENDING_NOTES
from explorer.home import own_node_path
from explorer.state import conditions as when
from explorer.state.commands import Command
from explorer.state.conditions import changing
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
    """Asks for a file's name, and creates a node there."""

    def create(path: Path) -> None:
        workspace.open_file(str(path), create=True)

    # An existing node is simply opened, so there is nothing to warn of.
    ask_for_file(window, "New Node", create, NODE_FILES, "new.mq", replaces=False)


def open_file(window: QWidget, workspace: Workspace) -> None:
    """Asks for a node file, and opens it."""
    ask_for_file(window, "Open Node", lambda path: workspace.open_file(str(path)), NODE_FILES)


def add_connection(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that adds a remote node or a broker."""
    from explorer.features.connections.dialog import ConnectionDialog

    ConnectionDialog(window, workspace).show()


def open_own(window: QWidget, workspace: Workspace) -> None:
    """Opens the user's own node."""
    workspace.open_file(str(own_node_path()))


def open_samples(window: QWidget, workspace: Workspace) -> None:
    """Opens a scratch node with sample queues, or goes to the one that is open."""
    from explorer.state.samples import FIRST_QUEUE, start_samples

    if samples := next((each for each in workspace.open_nodes if each.scratch), None):
        workspace.go(Place(samples))
    elif not workspace.opening:
        workspace.open(start_samples, scratch=True, go=FIRST_QUEUE)


def close(window: QWidget, workspace: Workspace) -> None:
    """Closes the selected node, after asking if that would lose something."""
    if (open_node := workspace.open_node) and (lost := losses(workspace, [open_node])):
        ask_to_close(window, lost, lambda: workspace.close(open_node))
    elif open_node:
        workspace.close(open_node)


def toggle_read_only(window: QWidget, workspace: Workspace) -> None:
    """Makes the selected node read-only, or writable again."""
    if open_node := workspace.open_node:
        workspace.set_read_only(open_node, not open_node.node.read_only)


def ping(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that pings the selected node."""
    from explorer.features.connections.ping import PingDialog

    if workspace.open_node:
        PingDialog(window, workspace.open_node).show()


def begin(window: QWidget, workspace: Workspace) -> None:
    """Begins the window's transaction on the selected node."""
    if open_node := workspace.open_node:
        open_node.set_transaction(open_node.node.actions.transaction())


def commit(window: QWidget, workspace: Workspace) -> None:
    """Commits the window's transaction on the selected node."""
    _end(workspace, lambda transaction: transaction.commit(), "Committed.", _AFTER_COMMIT)


def roll_back(window: QWidget, workspace: Workspace) -> None:
    """Rolls back the window's transaction on the selected node."""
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


# fmt: off
COMMANDS = (
    Command("node.new", "&New Node…", new, tip="Create a node file"),
    Command("node.open", "&Open Node…", open_file, icon="folder", key="Ctrl+O",
            tip="Open a node file beside the others", short_text="Open Node"),
    Command("node.remote", "&Add Connection…", add_connection, icon="public",
            tip="Open a node that is served elsewhere, RabbitMQ or ActiveMQ"),
    Command("node.own", "Open &My Node", open_own, icon="node",
            tip="Open your own node, which the command line uses too"),
    Command("node.samples", "Try &Sample Queues", open_samples, icon="samples",
            tip="Open a scratch node with sample queues and live traffic"),
    Command("node.close", "&Close Node", close, when.has_node, key="Ctrl+W",
            tip="Take the node out of the tree; its file stays"),
    Command("node.ping", "&Ping Node…", ping, when.has_node, "ping", "Ctrl+G",
            "Time real round trips to the node", "Ping"),
    Command("node.read_only", "&Read-Only", toggle_read_only,
            lambda w: w.open_node and not w.open_node.transaction,
            tip="Look at the node, but change nothing",
            checked=lambda w: bool(w.open_node and w.open_node.node.read_only)),

    Command("transaction.begin", "&Begin", begin,
            changing(lambda w: not when.in_transaction(w)), "begin", "Ctrl+T",
            "Begin a transaction: sends and receives wait for the commit", "Transaction",
            needs=Capability.TRANSACTIONS),
    Command("transaction.commit", "&Commit", commit, when.in_transaction, "check",
            "Ctrl+Shift+T"),
    Command("transaction.rollback", "&Roll Back", roll_back, when.in_transaction, "rollback"),
)
# fmt: on
