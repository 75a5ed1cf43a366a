"""Commands on the selected queue."""

from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from engine import Capability, QueueInfo, QueueKind
from explorer.features.queues import bulk
from explorer.state import conditions as when
from explorer.state.commands import Command, Tab, on_queue
from explorer.state.conditions import changing
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Folder, Workspace


def new_queue(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that creates a queue on the selected node."""
    from explorer.features.queues.broker_dialogs import NewBrokerQueueDialog
    from explorer.features.queues.new_queue import NewQueueDialog

    if workspace.open_node and not workspace.can(Capability.SETTINGS):
        NewBrokerQueueDialog(window, workspace, workspace.open_node).open()
    elif place := workspace.place:
        info = workspace.info
        private = place.folder is Folder.PRIVATE or bool(info and info.kind is QueueKind.PRIVATE)
        NewQueueDialog(window, workspace, place.open_node, private).open()


def new_topic(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that creates a topic on the selected node."""
    from explorer.features.queues.new_queue import NewTopicDialog

    if workspace.open_node:
        NewTopicDialog(window, workspace, workspace.open_node).open()


def find(window: QWidget, workspace: Workspace) -> None:
    """Opens the dialog that finds queues on the selected node."""
    from explorer.features.queues.find import FindDialog

    if workspace.open_node:
        FindDialog(window, workspace, workspace.open_node).show()


@on_queue
def subscribe(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Opens the dialog that creates a subscription to the topic."""
    from explorer.features.queues.new_queue import BrokerSubscribeDialog, SubscribeDialog

    dialog = BrokerSubscribeDialog if info.is_on_broker else SubscribeDialog
    dialog(window, workspace, open_node, info).open()


@on_queue
def properties(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Opens the queue's settings, or what a broker says of it."""
    from explorer.features.queues.broker_dialogs import TraitsDialog
    from explorer.features.queues.properties import QueuePropertiesDialog

    dialog = QueuePropertiesDialog if open_node.can(Capability.SETTINGS) else TraitsDialog
    dialog(window, open_node, info).open()


@on_queue
def client(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Opens the dialog that uses the queue as a program does."""
    from explorer.features.queues.client import ClientDialog

    ClientDialog(window, workspace, open_node, info).show()


@on_queue
def purge(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Asks first, and then removes all of the queue's messages."""
    bulk.purge(window, workspace, open_node, [info])


@on_queue
def delete(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Asks first, and then deletes the queue."""
    bulk.delete(window, workspace, open_node, [info])


@on_queue
def pause_sending(
    window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
) -> None:
    """Pauses or resumes sending to the queue."""
    bulk.configure(workspace, open_node, [info], send_paused=not info.settings.send_paused)


@on_queue
def pause_receiving(
    window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo
) -> None:
    """Pauses or resumes receiving from the queue."""
    bulk.configure(workspace, open_node, [info], receive_paused=not info.settings.receive_paused)


@on_queue
def copy_path(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    """Copies the queue's path to the clipboard."""
    QGuiApplication.clipboard().setText(info.path)
    workspace.said.emit(f"Copied {info.path}")


def _held(workspace: Workspace) -> QWidget:
    from explorer.features.queues.holders import HeldList

    return HeldList(workspace)


def _clients(workspace: Workspace, narrowed: bool = False) -> QWidget:
    from explorer.features.queues.client_list import ClientList

    return ClientList(workspace, narrowed)


def _held_caption(workspace: Workspace) -> str:
    open_node, info = workspace.open_node, workspace.info
    if not (open_node and info) or open_node.trouble:
        return "Held"
    holder = open_node.holder_of_messages(info)
    held = holder.delayed + (0 if holder.is_on_broker else holder.locked + holder.staged)
    return f"Held ({held:,})" if held else "Held"


def _users_caption(workspace: Workspace) -> str:
    info = workspace.info
    if not (info and info.is_on_broker):
        return "Open By"
    return f"Consumers ({info.consumers:,})" if info.known("consumers") else "Consumers"


def _can_hold(info: QueueInfo) -> bool:
    return not (info.is_on_broker and info.kind is QueueKind.SUBSCRIPTION)


def _is_purgeable(info: QueueInfo) -> bool:
    return info.kind is not QueueKind.TOPIC and not info.settings.target


# fmt: off
COMMANDS = (
    Command("queue.new", "&New Queue…", new_queue, when.writable, "new", "Ctrl+N",
            "Create a queue", "New Queue"),
    Command("topic.new", "New &Topic…", new_topic, when.writable, "topic",
            tip="Create a topic, which copies each message to its subscriptions",
            needs=Capability.TOPICS),
    Command("queue.subscribe", "New Su&bscription…", subscribe,
            changing(when.holder(lambda info: info.kind is QueueKind.TOPIC)), "subscription",
            needs=Capability.TOPICS),
    Command("queue.find", "&Find Queues…", find, when.has_node, "search", "Ctrl+Shift+F",
            "Find queues by name, label, GUID, type or time", "Find"),
    Command("queue.client", "Open as a C&lient…", client, when.any_queue, "client", "Ctrl+L",
            "Use the queue as a program does: cursors, acknowledgements, listeners", "Client",
            needs=Capability.LIVE_LISTS),
    Command("queue.pause_sending", "Pause S&ending", pause_sending,
            changing(when.queue(when.takes_sends)),
            checked=lambda w: bool(w.info and w.info.settings.send_paused),
            needs=Capability.SETTINGS),
    Command("queue.pause_receiving", "Pause Re&ceiving", pause_receiving,
            changing(when.queue(lambda q: not q.kind.is_part and q.kind is not QueueKind.TOPIC)),
            checked=lambda w: bool(w.info and w.info.settings.receive_paused),
            needs=Capability.SETTINGS),
    Command("queue.copy_path", "Copy P&ath", copy_path, when.any_queue, "copy"),
    Command("queue.purge", "P&urge…", purge, changing(when.queue(_is_purgeable)), "clear",
            "Ctrl+Shift+P", "Remove all messages from the queue", "Purge",
            hindrance=when.untakable),
    Command("queue.delete", "&Delete…", delete,
            changing(when.queue(lambda info: not info.kind.is_part)), "delete", "Del",
            "Delete the queue and its messages", "Delete"),
    Command("queue.properties", "Pr&operties…", properties, when.any_queue, "properties",
            "Alt+Return", "See and change the queue's settings", "Properties"),
)
TABS = (
    Tab("page.held", "Held", Capability.DELAYS, _held, "window",
        offered=when.queue(_can_hold), caption=_held_caption),
    Tab("page.open_by", "Open By", None, partial(_clients, narrowed=True), "clients",
        caption=_users_caption),
    Tab("page.clients", "Clients", None, _clients, "clients", "W&ho Is Connected", "client"),
)
# fmt: on
