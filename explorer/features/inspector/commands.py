"""Commands on the message that the inspector shows."""

from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from engine.files import save_body
from explorer.shared.cells import short_id
from explorer.state.commands import Command
from explorer.state.workspace import Workspace
from explorer.widgets.file_dialogs import ask_for_file


def _save(window: QWidget, workspace: Workspace) -> None:
    from explorer.shared.loading import whole_message

    if not (shown := workspace.shown):
        return

    def body() -> bytes:
        message = whole_message(shown)
        if message.lacks:  # an empty file would pass for it
            message.check_whole()
        return message.body

    def write(path: Path) -> None:
        shown.open_node.queries.run(  # closing waits for these, so no file is left half written
            lambda: save_body(path, body()),
            lambda _: workspace.said.emit(f"Saved the body to {path}"),
        )

    ask_for_file(window, "Save Body", write, new_name=f"message-{short_id(shown.message.id)}.bin")


def _copy_id(window: QWidget, workspace: Workspace) -> None:
    if workspace.shown:
        QGuiApplication.clipboard().setText(workspace.shown.message.id)
        workspace.said.emit("Copied the message's id.")


# fmt: off
SAVE = Command("message.save", "Sa&ve Body…", _save, lambda w: w.shown, "save", "Ctrl+S",
               "Save the body's exact bytes")
COMMANDS = (
    SAVE,
    Command("message.copy_id", "Copy &Id", _copy_id, lambda w: w.shown, "copy"),
)
# fmt: on
