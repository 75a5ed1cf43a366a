"""The command that adds a remote node or a broker."""

from PySide6.QtWidgets import QWidget

from explorer.state.commands import Command
from explorer.state.workspace import Workspace


def _add(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.connections.dialog import ConnectionDialog

    ConnectionDialog(window, workspace).show()


COMMANDS = (
    Command(
        "node.remote",
        "&Add Connection…",
        _add,
        icon="public",
        tip="Open a node that is served elsewhere, RabbitMQ or ActiveMQ",
    ),
)
FILE_MENU = ("node.remote",)
