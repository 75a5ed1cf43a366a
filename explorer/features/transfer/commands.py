"""Commands on the selected messages, undo and redo, and the tabs that go with them."""

from PySide6.QtWidgets import QWidget

from engine.operations.origins import failed_elsewhere
from explorer.features.transfer import actions, clipboard, history
from explorer.state import conditions as when
from explorer.state.commands import Command, Tab
from explorer.state.conditions import changing
from explorer.state.workspace import Workspace


def _undo_or_redo(undo: bool, key: str) -> Command:
    name = "undo" if undo else "redo"
    return Command(
        name,
        name.capitalize(),
        lambda window, workspace: history.undo_or_redo_next(window, workspace, undo),
        changing(lambda workspace: history.next_action(workspace, undo)),
        name,
        key,
        short_text=name.capitalize(),
        caption=lambda workspace: history.caption(workspace, undo),
    )


def _lists_replayable(workspace: Workspace) -> object:
    shown = workspace.shown
    if workspace.lists_dead_letters or (shown and failed_elsewhere(shown.message, shown.address)):
        return True
    return when.holder(lambda info: info.kind.is_part)(workspace)


def _trash(workspace: Workspace) -> QWidget:
    from explorer.features.transfer.trash import TrashPage

    return TrashPage(workspace)


def _log(workspace: Workspace) -> QWidget:
    from explorer.features.transfer.log import LogPage

    return LogPage(workspace)


# fmt: off
COMMANDS = (
    _undo_or_redo(True, "Ctrl+Z"),
    _undo_or_redo(False, "Ctrl+Shift+Z"),
    Command("selection.cut", "Cu&t", clipboard.cut, changing(when.has_selection), "cut", "Ctrl+X",
            hindrance=when.untakable),
    Command("selection.copy", "&Copy", clipboard.copy, when.has_selection, "copy", "Ctrl+C"),
    Command("selection.paste", "&Paste", clipboard.paste, when.fillable, "paste", "Ctrl+V",
            "Paste messages, or send the files that were copied"),
    Command("selection.move_to", "&Move To…", actions.move_to, changing(when.has_selection),
            "move", "F6", "Move the selected messages to another queue", "Move",
            hindrance=when.untakable),
    Command("selection.copy_to", "C&opy To…", actions.copy_to, when.has_selection, key="F5"),
    Command("selection.replay", "Replay…", actions.replay_selected,
            changing(lambda w: when.has_selection(w) and _lists_replayable(w)), "play", "F9",
            "Return the selected messages to the queues that they came from", "Replay",
            hindrance=when.untakable),
    Command("selection.delete", "&Delete Messages…", actions.delete, changing(when.has_selection),
            "delete", "Del", "Put the selected messages in the Trash", "Delete",
            hindrance=when.untakable),
)
TABS = (
    Tab("page.trash", "Trash", None, _trash, "administration", "Tr&ash", "delete"),
    Tab("page.log", "Log", None, _log, "administration", "&Log", "journal"),
)
# fmt: on
