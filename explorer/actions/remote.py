"""The command that adds a remote node or a broker."""

from explorer.commands import Command
from explorer.dialogs.connection import ConnectionDialog

COMMANDS = (
    Command(
        "node.remote",
        "&Add Connection…",
        lambda window, workspace: ConnectionDialog(window, workspace).show(),
        icon="public",
        tip="Open a node that is served elsewhere, RabbitMQ or ActiveMQ",
    ),
)
FILE_MENU = ("node.remote",)
