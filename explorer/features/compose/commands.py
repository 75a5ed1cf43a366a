"""Commands that send, receive and edit messages, and make or take test traffic."""

from PySide6.QtWidgets import QWidget

from engine import QueueInfo
from explorer.features.compose import actions
from explorer.state import conditions as when
from explorer.state.commands import Command, on_queue
from explorer.state.conditions import changing
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace


def _edit(window: QWidget, workspace: Workspace) -> None:
    from explorer.features.compose.body_reviser import Original
    from explorer.features.compose.edit import EditDialog, way_back
    from explorer.features.compose.mend import MendDialog
    from explorer.shared.loading import whole_message

    if workspace.selected_count > 1 and (selection := workspace.selection()):
        MendDialog(window, workspace, selection).show()
    elif shown := workspace.shown:
        choice = workspace.choice(shown.open_node, shown.address)
        shown.open_node.queries.run(
            lambda: (Original(whole_message(shown), choice), way_back(shown)),
            lambda found: EditDialog(window, workspace, shown, *found).show(),
        )


def _use_as_template(window: QWidget, workspace: Workspace) -> None:
    from engine.operations.templates import Template
    from explorer.features.compose.send import SendDialog
    from explorer.shared.loading import whole_message

    if not (shown := workspace.shown):
        return

    def compose(template: Template) -> None:
        address = shown.message.destination or shown.address
        dialog = SendDialog(window, workspace, shown.open_node, address)
        dialog.load(template)
        dialog.show()

    shown.open_node.queries.run(lambda: Template.of(whole_message(shown)), compose)


@on_queue
def _generate(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    from explorer.features.compose.traffic import GenerateDialog

    GenerateDialog(window, workspace, open_node, info.address).show()


@on_queue
def _consume(window: QWidget, workspace: Workspace, open_node: OpenNode, info: QueueInfo) -> None:
    from explorer.features.compose.traffic import ConsumeDialog

    ConsumeDialog(window, workspace, open_node, info).open()


def _shows_changeable(workspace: Workspace) -> object:
    """Whether the shown message's node is writable. It may not be the selected node."""
    return workspace.shown and not workspace.shown.open_node.node.read_only


def _can_send(workspace: Workspace) -> object:
    return when.sendable(workspace) or (workspace.is_writable and workspace.exchange is not None)


def _incomplete(workspace: Workspace) -> str:
    lacks = workspace.selected_count <= 1 and workspace.shown and workspace.shown.message.lacks
    return f"This message was read without {lacks}." if lacks else ""


# fmt: off
COMMANDS = (
    Command("message.send", "&Send Message…", actions.send, _can_send, "send", "Ctrl+M",
            "Send a message to the queue or exchange", "Send"),
    Command("message.peek", "Pee&k at Next", actions.peek, when.readable, "peek", "Ctrl+K",
            "Show the next message, and leave it in the queue", "Peek", hindrance=when.unloaded),
    Command("message.receive", "&Receive Next", actions.receive_next, changing(when.readable),
            "receive", "Ctrl+R", "Take the next message out of the queue, and show it", "Receive",
            hindrance=when.untakable),
    Command("message.receive_shown", "Receive T&his Message", actions.receive_shown,
            changing(when.shows_ready_message), key="Ctrl+Shift+R", hindrance=when.untakable),
    Command("message.reject", "Re&ject This Message…", actions.reject,
            lambda w: when.shows_ready_message(w) and when.fillable(w),
            "deadletter", tip="Move the message to the dead letters", hindrance=when.untakable),
    Command("message.reply", "Repl&y…", actions.reply,
            changing(lambda w: w.shown and w.shown.message.reply_to), "reply", "Ctrl+Y",
            "Send a reply to the message's response queue", "Reply"),
    Command("message.edit", "&Edit and Resend…", _edit,
            changing(lambda w: w.selected_count > 1 or _shows_changeable(w)), "edit", "F2",
            "Edit the message, or make one change to all that are selected", "Edit",
            hindrance=lambda w: when.untakable(w) or _incomplete(w)),
    Command("message.template", "Use &as Template…", _use_as_template, changing(_shows_changeable),
            "template", tip="Write a new message or a template, starting from this one",
            hindrance=_incomplete),
    Command("traffic.generate", "&Generate Traffic…", _generate, when.sendable, "play",
            tip="Send messages from a template at a set rate"),
    Command("traffic.consume", "Test &Consumer…", _consume, changing(when.readable), "receive",
            tip="Remove messages at a set rate, as a program would", hindrance=when.untakable),
)
# fmt: on
