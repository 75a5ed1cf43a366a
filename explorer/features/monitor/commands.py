"""Commands that watch a broker's queue, exchange or virtual host."""

from PySide6.QtWidgets import QWidget

from engine import Capability
from engine.api.routing import EXCHANGE_PREFIX
from explorer.state.commands import Command
from explorer.state.conditions import has_node
from explorer.state.watches import MOST_WATCHES
from explorer.state.workspace import Workspace


def selected_address(workspace: Workspace) -> str | None:
    """The address of the selected queue or exchange, if its node can be tapped."""
    if not workspace.can(Capability.TAPS):
        return None
    if workspace.exchange is not None:
        return EXCHANGE_PREFIX + workspace.exchange
    return workspace.info.address if workspace.info else None


def _watch(window: QWidget, workspace: Workspace) -> None:
    if workspace.open_node and (address := selected_address(workspace)):
        workspace.watches.start(workspace.open_node, address)


def _record(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.monitor.recording import RecordDialog

    if workspace.open_node and (address := selected_address(workspace)):
        RecordDialog(window, workspace, workspace.open_node, address).open()


def _watch_all(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.monitor.firehose import ask_to_use

    if workspace.open_node:
        ask_to_use(window, workspace, workspace.open_node, "")


def _crowded(workspace: Workspace) -> str:
    watches = workspace.watches
    is_new = not watches.find(workspace.open_node, selected_address(workspace))
    is_full = is_new and len(watches.all) >= MOST_WATCHES
    return f"You can watch {MOST_WATCHES} things at a time. Stop one first." if is_full else ""


# fmt: off
COMMANDS = (
    Command("queue.watch", "&Watch Arrivals", _watch, selected_address, "peek", "Ctrl+Shift+A",
            "Show each message that arrives here from now on, and take none",
            needs=Capability.TAPS, hindrance=_crowded),
    Command("queue.record", "Record Arrivals In&to…", _record, selected_address, "save",
            tip="Keep a copy of each message that arrives here in a local queue",
            needs=Capability.TAPS, hindrance=_crowded),
    Command("node.firehose", "Watch &Everything with the Firehose…", _watch_all, has_node,
            tip="Show all that is published in the virtual host, and what no queue takes",
            needs=Capability.FIREHOSE, hindrance=_crowded),
)
# fmt: on
