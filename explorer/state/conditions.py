"""Conditions on the workspace, which say when a command applies."""

from collections.abc import Callable

from engine import QueueInfo, QueueKind
from explorer.state.workspace import Workspace

Condition = Callable[[Workspace], object]


def queue(test: Callable[[QueueInfo], object]) -> Condition:
    """The condition that a queue is selected, and passes the test."""
    return lambda workspace: workspace.info and test(workspace.info)


def holder(test: Callable[[QueueInfo], object]) -> Condition:
    """Like `queue`, but for an alias it tests the target."""
    return lambda w: w.open_node and w.info and test(w.open_node.holder_of_messages(w.info))


def changing(test: Condition) -> Condition:
    """Adds to a condition that the node is writable."""
    return lambda w: w.is_writable and test(w)


def has_node(workspace: Workspace) -> object:
    """Whether an open node, or something on it, is selected."""
    return workspace.open_node


def unloaded(workspace: Workspace) -> str:
    """Why a command on the list cannot run while a broker's queue is not loaded, or ""."""
    is_missing = workspace.load and not workspace.load.snapshot
    return "The messages of this queue are not loaded." if is_missing else ""


def untakable(workspace: Workspace) -> str:
    """Why a command that takes messages out cannot run here, as on a stream, or ""."""
    return workspace.info.why_not_taken if workspace.info else ""


def has_selection(workspace: Workspace) -> object:
    """Whether any message is selected in the list."""
    return workspace.selected_count


def in_transaction(workspace: Workspace) -> object:
    """Whether the window has a transaction open on the selected node."""
    return workspace.open_node and workspace.open_node.transaction


def shows_ready_message(workspace: Workspace) -> object:
    """Whether the inspector shows a ready message of this queue, and no other is selected."""
    shown = workspace.shown
    listed = holder(lambda info: shown and info.address == shown.address)(workspace)
    is_ready = shown and listed and shown.open_node is workspace.open_node and not shown.note
    return is_ready and workspace.selected_count <= 1


def takes_sends(info: QueueInfo) -> bool:
    """Whether messages can be sent straight to this queue or topic."""
    return not info.kind.is_part and info.kind is not QueueKind.SUBSCRIPTION


def takes_copies(info: QueueInfo) -> bool:
    """Whether messages can be copied or imported into it. A local subscription takes them too."""
    return takes_sends(info) if info.is_on_broker else not info.kind.is_part


any_queue = queue(bool)
writable = changing(has_node)
readable = holder(lambda info: info.kind is not QueueKind.TOPIC)
sendable = changing(holder(takes_sends))
fillable = changing(holder(takes_copies))
