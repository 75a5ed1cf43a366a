"""Commands on the list of a broker's queue, and a broker's tabs."""

from functools import partial

from PySide6.QtWidgets import QWidget

from engine import Capability, QueueInfo
from explorer.features.brokers.loader import load_selected
from explorer.state.commands import Command, Tab, on_queue
from explorer.state.conditions import changing, unloaded, untakable
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace

_MARKS = "RabbitMQ marks them as redelivered"


def _refresh(window: QWidget, workspace: Workspace) -> None:
    load_selected(window, workspace, workspace.load.limit if workspace.load else None)


@on_queue
def _rescue(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    from explorer.features.queues.broker_dialogs import MoveToLocalDialog

    MoveToLocalDialog(window, workspace, open_node, info).open()


def _is_idle(workspace: Workspace) -> object:
    return workspace.load and not workspace.load.running


def _hindrance(workspace: Workspace) -> str:
    if workspace.open_node and workspace.open_node.has_live_lists:
        return "The lists of this node are always current."
    return unloaded(workspace)


def _exchanges(workspace: Workspace) -> QWidget:
    from explorer.features.brokers.exchanges import ExchangePage

    return ExchangePage(workspace)


def _routing(workspace: Workspace) -> QWidget:
    from explorer.features.brokers.flow_page import FlowPage

    return FlowPage(workspace)


def _virtual_hosts(workspace: Workspace) -> QWidget:
    from explorer.features.brokers.virtual_hosts import VirtualHostPage

    return VirtualHostPage(workspace)


# fmt: off
COMMANDS = (
    Command("list.refresh", "Refres&h Messages", _refresh, _is_idle, "refresh", "Ctrl+F5",
            f"Load the messages anew; {_MARKS}", hindrance=_hindrance),
    Command("list.load_all", "Load All Messa&ges", partial(load_selected, limit=None), _is_idle,
            tip=f"Load every message of the queue; {_MARKS}", hindrance=_hindrance),
    Command("queue.rescue", "Move to a Local &Queue…", _rescue, changing(lambda w: w.load), "move",
            tip="Move all messages of a broker's queue to this computer, without looking at them",
            hindrance=untakable),
)
TABS = (
    Tab("page.routing", "Routing", Capability.ROUTING, _routing, "routing", hides_inspector=True),
    Tab("page.exchanges", "Exchanges", Capability.ROUTING, _exchanges, "rabbitmq", "E&xchanges",
        "exchange"),
    Tab("page.virtual_hosts", "Virtual Hosts", Capability.ROUTING, _virtual_hosts, "rabbitmq",
        "&Virtual Hosts", "node"),
)
# fmt: on
