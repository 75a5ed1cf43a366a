"""What the commands on the selected messages do: delete, move, copy and replay."""

from PySide6.QtWidgets import QWidget

from engine import Progress, QueueInfo
from engine.model.wording import counted
from engine.operations import transfer
from explorer.shared.destination import DestinationDialog
from explorer.shared.removal import RemovalPrompt
from explorer.state.commands import on_selection
from explorer.state.jobs import Job
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace


@on_selection
def delete(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Asks first, and then puts the selected messages in the Trash."""
    open_node, info = selection.open_node, selection.info

    def confirmed() -> None:
        workspace.jobs.start(
            Job(open_node, f"Deleting from “{info.address}”"),
            lambda progress: transfer.delete(open_node.open(info), selection.keys, progress),
            lambda count: f"Deleted {count} from “{info.address}”",
        )

    prompt = RemovalPrompt(window, "Delete", confirmed, open_node, [info], selection.keys)
    prompt.tell(f"Delete {counted(len(selection.keys))} from “{info.path}”?")
    prompt.open()


@on_selection
def move_to(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Asks for a queue, and moves the selected messages there."""
    _ask_where(window, workspace, selection, moving=True)


@on_selection
def copy_to(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Asks for a queue, and copies the selected messages there."""
    _ask_where(window, workspace, selection, moving=False)


@on_selection
def replay_selected(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Replays the messages that are selected in the list."""
    replay(window, workspace, selection)


def replay(window: QWidget, workspace: Workspace, selection: Selection) -> None:
    """Asks first, and then returns messages to the queues that they came from."""
    from explorer.features.transfer.replay import ReplayPrompt

    ReplayPrompt(window, workspace, selection).open()


def carry(
    workspace: Workspace, selection: Selection, to_node: OpenNode, to: QueueInfo, moving: bool
) -> None:
    """Starts a job that moves or copies messages to a queue on any open node."""
    open_node, info = selection.open_node, selection.info
    where = f"“{to.address if to_node is open_node else to.path}”"

    def work(progress: Progress) -> None:
        operation = transfer.move if moving else transfer.copy
        operation(open_node.open(info), to_node.open(to), selection.keys, progress)

    workspace.jobs.start(
        Job(open_node, f"{'Moving' if moving else 'Copying'} to {where}"),
        work,
        lambda count: f"{'Moved' if moving else 'Copied'} {count} to {where}",
    )


def _ask_where(window: QWidget, workspace: Workspace, selection: Selection, moving: bool) -> None:
    def chosen(open_node: OpenNode, info: QueueInfo) -> None:
        carry(workspace, selection, open_node, info, moving)

    DestinationDialog(window, workspace, selection, moving, chosen).open()
