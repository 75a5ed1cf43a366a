"""Commands on the selected queue."""

from collections.abc import Callable

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from engine import Capability, QueueInfo, QueueKind
from explorer.features.queues import bulk
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Folder, Workspace

Run = Callable[[QWidget, Workspace], None]


def on_queue(action: Callable[[QWidget, Workspace, OpenNode, QueueInfo], object]) -> Run:
    """Fixes the target at the moment of the command, whatever is selected later."""

    def run(window: QWidget, workspace: Workspace) -> None:
        if workspace.open_node and workspace.info:
            action(window, workspace, workspace.open_node, workspace.info)

    return run


def new_queue(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.queues.broker_dialogs import NewBrokerQueueDialog
    from explorer.features.queues.new_queue import NewQueueDialog

    if workspace.open_node and not workspace.can(Capability.SETTINGS):
        NewBrokerQueueDialog(window, workspace, workspace.open_node).open()
    elif place := workspace.place:
        info = workspace.info
        private = place.folder is Folder.PRIVATE or bool(info and info.kind is QueueKind.PRIVATE)
        NewQueueDialog(window, workspace, place.open_node, private).open()


def new_topic(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.queues.new_queue import NewTopicDialog

    if workspace.open_node:
        NewTopicDialog(window, workspace, workspace.open_node).open()


def find(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.queues.find import FindDialog

    if workspace.open_node:
        FindDialog(window, workspace, workspace.open_node).show()


@on_queue
def subscribe(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    from explorer.features.queues.new_queue import SubscribeDialog

    SubscribeDialog(window, workspace, open_node, info).open()


@on_queue
def properties(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    from explorer.features.queues.broker_dialogs import TraitsDialog
    from explorer.features.queues.properties import QueuePropertiesDialog

    dialog = QueuePropertiesDialog if open_node.can(Capability.SETTINGS) else TraitsDialog
    dialog(window, open_node, info).open()


@on_queue
def client(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    from explorer.features.queues.client import ClientDialog

    ClientDialog(window, workspace, open_node, info).show()


@on_queue
def purge(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    bulk.purge(window, workspace, open_node, [info])


@on_queue
def delete(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    bulk.delete(window, workspace, open_node, [info])


@on_queue
def pause_sending(
    window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
) -> None:
    bulk.configure(workspace, open_node, [info], send_paused=not info.settings.send_paused)


@on_queue
def pause_receiving(
    window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
) -> None:
    bulk.configure(workspace, open_node, [info], receive_paused=not info.settings.receive_paused)


@on_queue
def copy_path(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    QGuiApplication.clipboard().setText(info.path)
    workspace.said.emit(f"Copied {info.path}")
