"""Every command of the window, and where it appears."""

from collections.abc import Callable
from importlib.metadata import version

from PySide6.QtWidgets import QWidget

from engine import QueueInfo, QueueKind
from explorer.actions import messages, nodes, queues
from explorer.commands import Command
from explorer.look.theme import THEME
from explorer.state.workspace import Workspace
from explorer.widgets.basics import label
from explorer.widgets.dialog import Dialog

Test = Callable[[Workspace], object]


def _queue(test: Callable[[QueueInfo], object]) -> Test:
    return lambda workspace: workspace.info and test(workspace.info)


def _holder(test: Callable[[QueueInfo], object]) -> Test:
    """Looks through an alias."""
    return lambda w: w.link and w.info and test(w.link.holder_of_messages(w.info))


def _has_node(workspace: Workspace) -> object:
    return workspace.link


def _in_transaction(workspace: Workspace) -> object:
    return workspace.link and workspace.link.transaction


def _shows_ready_message(workspace: Workspace) -> object:
    shown = workspace.shown
    listed = _holder(lambda info: shown and info.address == shown.address)(workspace)
    return shown and listed and shown.link is workspace.link and not shown.note


def _takes_sends(info: QueueInfo) -> bool:
    return not info.kind.is_part and info.kind is not QueueKind.SUBSCRIPTION


_any_queue = _queue(bool)
_not_part = _queue(lambda info: not info.kind.is_part)
_readable = _holder(lambda info: info.kind is not QueueKind.TOPIC)
_sendable = _holder(_takes_sends)
_purgeable = _queue(lambda info: info.kind is not QueueKind.TOPIC and not info.settings.target)


def _appearance(choice: str, text: str) -> Command:
    return Command(
        f"look.{choice}",
        text,
        lambda window, workspace: THEME.choose(choice),
        checked=lambda _: THEME.choice == choice,
    )


def _about(window: QWidget, workspace: Workspace) -> None:
    dialog = Dialog(window, "About QueueScope", None)
    dialog.lay_out(
        label(f"QueueScope {version('queuescope')}", "title"),
        label("A message queue explorer with its own durable queue engine.", "muted"),
    )
    dialog.open()


# fmt: off
COMMANDS = (
    Command("node.new", "&New Node…", nodes.new, tip="Create a node file"),
    Command("node.open", "&Open Node…", nodes.open_file, icon="folder", key="Ctrl+O",
            tip="Open a node file beside the others", short_text="Open Node"),
    Command("node.own", "Open &My Node", nodes.open_own, icon="node",
            tip="Open your own node, which the command line uses too"),
    Command("node.samples", "Try &Sample Queues", nodes.open_samples, icon="samples",
            tip="Open a scratch node with sample queues and live traffic"),
    Command("node.close", "&Close Node", nodes.close, _has_node, key="Ctrl+W",
            tip="Take the node out of the tree; its file stays"),
    Command("node.ping", "&Ping Node…", nodes.ping, _has_node, "ping", "Ctrl+G",
            "Time real round trips to the node", "Ping"),
    Command("quit", "&Quit", lambda window, _: window.close(), key="Ctrl+Q"),

    Command("queue.new", "&New Queue…", queues.new_queue, _has_node, "new", "Ctrl+N",
            "Create a queue", "New Queue"),
    Command("topic.new", "New &Topic…", queues.new_topic, _has_node, "topic",
            tip="Create a topic, which copies each message to its subscriptions"),
    Command("queue.subscribe", "New Su&bscription…", queues.subscribe,
            _holder(lambda info: info.kind is QueueKind.TOPIC), "subscription"),
    Command("queue.find", "&Find Queues…", queues.find, _has_node, "search", "Ctrl+Shift+F",
            "Find queues by name, label, GUID, type or time", "Find"),
    Command("queue.client", "Open as a C&lient…", queues.client, _any_queue, "client", "Ctrl+L",
            "Use the queue as a program does: cursors, acknowledgements, listeners", "Client"),
    Command("queue.pause_sending", "Pause S&ending", queues.pause_sending,
            _queue(_takes_sends),
            checked=lambda w: bool(w.info and w.info.settings.send_paused)),
    Command("queue.pause_receiving", "Pause Re&ceiving", queues.pause_receiving,
            _queue(lambda info: not info.kind.is_part and info.kind is not QueueKind.TOPIC),
            checked=lambda w: bool(w.info and w.info.settings.receive_paused)),
    Command("queue.copy_path", "Copy P&ath", queues.copy_path, _any_queue, "copy"),
    Command("queue.purge", "P&urge…", queues.purge, _purgeable, "clear", "Ctrl+Shift+P",
            "Remove all messages from the queue", "Purge"),
    Command("queue.delete", "&Delete…", queues.delete, _not_part, "delete", "Del",
            "Delete the queue and its messages", "Delete"),
    Command("queue.properties", "Pr&operties…", queues.properties, _any_queue, "properties",
            "Alt+Return", "See and change the queue's settings", "Properties"),

    Command("message.send", "&Send Message…", messages.send, _sendable, "send", "Ctrl+M",
            "Send a message to the queue", "Send"),
    Command("message.peek", "&Peek at Next", messages.peek, _readable, "peek", "Ctrl+K",
            "Show the next message, and leave it in the queue", "Peek"),
    Command("message.receive", "&Receive Next", messages.receive_next, _readable, "receive",
            "Ctrl+R", "Take the next message out of the queue, and show it", "Receive"),
    Command("message.receive_shown", "Receive &This Message", messages.receive_shown,
            _shows_ready_message, key="Ctrl+Shift+R"),
    Command("message.reject", "Re&ject This Message…", messages.reject,
            lambda w: _shows_ready_message(w) and _holder(lambda info: not info.kind.is_part)(w),
            "deadletter", tip="Move the message to the dead letters"),
    Command("message.reply", "Repl&y…", messages.reply,
            lambda w: w.shown and w.shown.message.reply_to, "reply", "Ctrl+Y",
            "Send a reply to the message's response queue", "Reply"),
    Command("message.save", "Sa&ve Body…", messages.save, lambda w: w.shown, "save", "Ctrl+S",
            "Save the body's exact bytes"),
    Command("message.copy_id", "Copy &Id", messages.copy_id, lambda w: w.shown, "copy"),

    Command("transaction.begin", "&Begin", nodes.begin,
            lambda w: w.link and not w.link.transaction, "begin", "Ctrl+T",
            "Begin a transaction: sends and receives wait for the commit", "Transaction"),
    Command("transaction.commit", "&Commit", nodes.commit, _in_transaction, "check",
            "Ctrl+Shift+T"),
    Command("transaction.rollback", "&Roll Back", nodes.roll_back, _in_transaction, "rollback"),

    _appearance("system", "Follow the &System"),
    _appearance("light", "&Light"),
    _appearance("dark", "&Dark"),
    Command("about", "&About QueueScope", _about),
)

_QUEUE = ("queue.client", "queue.pause_sending", "queue.pause_receiving", "queue.copy_path", "-",
          "queue.purge", "queue.delete", "-", "queue.properties")
_TRAFFIC = ("message.send", "message.peek", "message.receive")
_MESSAGE = ("message.receive_shown", "message.reject", "message.reply", "-",
            "message.save", "message.copy_id")

MENUS = {
    "&File": ("node.new", "node.open", "node.own", "node.samples", "-", "node.ping", "node.close",
              "-", "quit"),
    "&Queue": ("queue.new", "topic.new", "queue.subscribe", "queue.find", "-", *_QUEUE),
    "&Message": (*_TRAFFIC, "-", *_MESSAGE),
    "&Transaction": ("transaction.begin", "transaction.commit", "transaction.rollback"),
    "&View": ("look.system", "look.light", "look.dark", "-"),
    "&Help": ("about",),
}
TOOLBAR = ("node.open", "queue.new", "-", *_TRAFFIC, "message.reply", "transaction.begin", "-",
           "queue.purge", "queue.properties", "-", "queue.find", "node.ping")
CONTEXT_MENUS = {
    "node": ("queue.new", "topic.new", "queue.find", "-", "node.ping", "node.open", "node.close"),
    "queue": (*_TRAFFIC, "queue.subscribe", "-", "queue.new", *_QUEUE),
    "message": (*_MESSAGE, "-", *_TRAFFIC, "-", "queue.purge"),
}
# fmt: on
