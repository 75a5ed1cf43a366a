"""The command that adds a remote node."""

from explorer.commands import Command
from explorer.dialogs.remote import RemoteDialog

COMMANDS = (
    Command(
        "node.remote",
        "&Add Remote Node…",
        lambda window, workspace: RemoteDialog(window, workspace).show(),
        icon="public",
        tip="Open a node that is served elsewhere",
    ),
)
FILE_MENU = ("node.remote",)
