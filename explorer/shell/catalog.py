"""Every command of the window, and where it appears."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from engine import Capability, QueueKind
from explorer.features.brokers import commands as loading
from explorer.features.compose import commands as composing
from explorer.features.compose import message_commands as messages
from explorer.features.connections import commands as nodes
from explorer.features.connections import remote
from explorer.features.files import commands as exchange
from explorer.features.queues import commands as queues
from explorer.features.transfer import clipboard, history
from explorer.features.transfer import commands as transfers
from explorer.shell import searching
from explorer.state import conditions as when
from explorer.state.commands import Command
from explorer.state.conditions import changing
from explorer.state.workspace import Workspace
from explorer.widgets.theme import THEME

if TYPE_CHECKING:
    from explorer.features.lab.window import LabWindow

_purgeable = when.queue(lambda info: info.kind is not QueueKind.TOPIC and not info.settings.target)
_in_a_part = when.holder(lambda info: info.kind.is_part)


def _turning(back: bool, key: str) -> Command:
    name = "undo" if back else "redo"
    return Command(
        name,
        name.capitalize(),
        lambda window, workspace: history.turn_next(window, workspace, back),
        changing(lambda workspace: history.next_action(workspace, back)),
        name,
        key,
        short_text=name.capitalize(),
        caption=lambda workspace: history.caption(workspace, back),
    )


def _page(title: str, text: str, icon: str, needs: Capability | None = None) -> Command:
    return Command(
        f"page.{title.lower().replace(' ', '_')}",
        text,
        lambda _, workspace: workspace.page_asked.emit(title),
        when.has_node,
        icon,
        needs=needs,
    )


def _appearance(choice: str, text: str) -> Command:
    return Command(
        f"look.{choice}",
        text,
        lambda window, workspace: THEME.choose(choice),
        checked=lambda _: THEME.choice == choice,
    )


def _lab(window: QWidget) -> "LabWindow":
    from explorer.features.lab.window import open_lab

    return open_lab(window)


def _about(window: QWidget, workspace: Workspace) -> None:
    from explorer.shell.help import AboutDialog

    AboutDialog(window).open()


def _open_log(window: QWidget, workspace: Workspace) -> None:
    from explorer.shell.help import LogDialog

    LogDialog(window, workspace.tasks).show()


# fmt: off
COMMANDS = (
    Command("node.new", "&New Node…", nodes.new, tip="Create a node file"),
    Command("node.open", "&Open Node…", nodes.open_file, icon="folder", key="Ctrl+O",
            tip="Open a node file beside the others", short_text="Open Node"),
    Command("node.own", "Open &My Node", nodes.open_own, icon="node",
            tip="Open your own node, which the command line uses too"),
    Command("node.samples", "Try &Sample Queues", nodes.open_samples, icon="samples",
            tip="Open a scratch node with sample queues and live traffic"),
    Command("node.close", "&Close Node", nodes.close, when.has_node, key="Ctrl+W",
            tip="Take the node out of the tree; its file stays"),
    Command("node.ping", "&Ping Node…", nodes.ping, when.has_node, "ping", "Ctrl+G",
            "Time real round trips to the node", "Ping"),
    Command("node.read_only", "&Read-Only", nodes.toggle_read_only,
            lambda w: w.open_node and not w.open_node.transaction,
            tip="Look at the node, but change nothing",
            checked=lambda w: bool(w.open_node and w.open_node.node.read_only)),
    Command("quit", "&Quit", lambda window, _: window.close(), key="Ctrl+Q"),

    Command("queue.new", "&New Queue…", queues.new_queue, when.writable, "new", "Ctrl+N",
            "Create a queue", "New Queue"),
    Command("topic.new", "New &Topic…", queues.new_topic, when.writable, "topic",
            tip="Create a topic, which copies each message to its subscriptions",
            needs=Capability.TOPICS),
    Command("queue.subscribe", "New Su&bscription…", queues.subscribe,
            changing(when.holder(lambda info: info.kind is QueueKind.TOPIC)), "subscription",
            needs=Capability.TOPICS),
    Command("queue.find", "&Find Queues…", queues.find, when.has_node, "search", "Ctrl+Shift+F",
            "Find queues by name, label, GUID, type or time", "Find"),
    Command("queue.client", "Open as a C&lient…", queues.client, when.any_queue, "client", "Ctrl+L",
            "Use the queue as a program does: cursors, acknowledgements, listeners", "Client",
            needs=Capability.LIVE_LISTS),
    Command("queue.pause_sending", "Pause S&ending", queues.pause_sending,
            changing(when.queue(when.takes_sends)),
            checked=lambda w: bool(w.info and w.info.settings.send_paused),
            needs=Capability.SETTINGS),
    Command("queue.pause_receiving", "Pause Re&ceiving", queues.pause_receiving,
            changing(when.queue(lambda q: not q.kind.is_part and q.kind is not QueueKind.TOPIC)),
            checked=lambda w: bool(w.info and w.info.settings.receive_paused),
            needs=Capability.SETTINGS),
    Command("queue.copy_path", "Copy P&ath", queues.copy_path, when.any_queue, "copy"),
    Command("queue.purge", "P&urge…", queues.purge, changing(_purgeable), "clear", "Ctrl+Shift+P",
            "Remove all messages from the queue", "Purge", hindrance=when.stream),
    Command("queue.delete", "&Delete…", queues.delete,
            changing(when.queue(lambda info: not info.kind.is_part)), "delete", "Del",
            "Delete the queue and its messages", "Delete"),
    Command("queue.properties", "Pr&operties…", queues.properties, when.any_queue, "properties",
            "Alt+Return", "See and change the queue's settings", "Properties"),

    Command("message.send", "&Send Message…", messages.send, when.sendable, "send", "Ctrl+M",
            "Send a message to the queue", "Send"),
    Command("message.peek", "Pee&k at Next", messages.peek, when.readable, "peek", "Ctrl+K",
            "Show the next message, and leave it in the queue", "Peek", hindrance=when.unloaded),
    Command("message.receive", "&Receive Next", messages.receive_next, changing(when.readable),
            "receive", "Ctrl+R", "Take the next message out of the queue, and show it", "Receive",
            hindrance=when.stream),
    Command("message.receive_shown", "Receive T&his Message", messages.receive_shown,
            changing(when.shows_ready_message), key="Ctrl+Shift+R", hindrance=when.stream),
    Command("message.reject", "Re&ject This Message…", messages.reject,
            lambda w: when.shows_ready_message(w) and when.fillable(w),
            "deadletter", tip="Move the message to the dead letters", hindrance=when.stream),
    Command("message.reply", "Repl&y…", messages.reply,
            changing(lambda w: w.shown and w.shown.message.reply_to), "reply", "Ctrl+Y",
            "Send a reply to the message's response queue", "Reply"),
    Command("message.save", "Sa&ve Body…", messages.save, lambda w: w.shown, "save", "Ctrl+S",
            "Save the body's exact bytes"),
    Command("message.copy_id", "Copy &Id", messages.copy_id, lambda w: w.shown, "copy"),

    _turning(True, "Ctrl+Z"),
    _turning(False, "Ctrl+Shift+Z"),
    Command("selection.cut", "Cu&t", clipboard.cut, changing(when.has_selection), "cut", "Ctrl+X",
            hindrance=when.stream),
    Command("selection.copy", "&Copy", clipboard.copy, when.has_selection, "copy", "Ctrl+C"),
    Command("selection.paste", "&Paste", clipboard.paste, when.fillable, "paste", "Ctrl+V",
            "Paste messages, or send the files that were copied"),
    Command("selection.move_to", "&Move To…", transfers.move_to, changing(when.has_selection),
            "move", "F6", "Move the selected messages to another queue", "Move",
            hindrance=when.stream),
    Command("selection.copy_to", "C&opy To…", transfers.copy_to, when.has_selection, key="F5"),
    Command("selection.replay", "Replay…", transfers.replay_selected,
            changing(lambda w: when.has_selection(w) and (w.lists_dead_letters or _in_a_part(w))),
            "play", "F9",
            "Return the selected messages to the queues that they came from", "Replay",
            hindrance=when.stream),
    Command("selection.delete", "&Delete Messages…", transfers.delete, changing(when.has_selection),
            "delete", "Del", "Put the selected messages in the Trash", "Delete",
            hindrance=when.stream),
    _page("Trash", "Tr&ash", "delete"),
    _page("Log", "&Log", "journal"),
    _page("Triggers", "Tri&ggers", "trigger", Capability.HOSTING),
    _page("Alerts", "Ale&rts", "alert"),

    _page("Bridges", "Br&idges", "bridge", Capability.HOSTING),
    _page("Network", "Net&work", "public", Capability.HOSTING),
    _page("Server", "Ser&ver", "client", Capability.HOSTING),
    _page("Security", "Securit&y", "private", Capability.USERS),
    _page("Exchanges", "E&xchanges", "exchange", Capability.ROUTING),
    _page("Virtual Hosts", "&Virtual Hosts", "node", Capability.ROUTING),
    *remote.COMMANDS,
    *loading.COMMANDS,
    *composing.COMMANDS,
    *exchange.COMMANDS,
    *searching.COMMANDS,

    Command("transaction.begin", "&Begin", nodes.begin,
            changing(lambda w: not when.in_transaction(w)), "begin", "Ctrl+T",
            "Begin a transaction: sends and receives wait for the commit", "Transaction",
            needs=Capability.TRANSACTIONS),
    Command("transaction.commit", "&Commit", nodes.commit, when.in_transaction, "check",
            "Ctrl+Shift+T"),
    Command("transaction.rollback", "&Roll Back", nodes.roll_back, when.in_transaction, "rollback"),

    Command("lab.lessons", "&Learn with Lessons", lambda window, _: _lab(window), icon="learn",
            key="F1", tip="Watch messages travel through real queues, step by step"),
    Command("lab.file", "&Open Lesson File…", lambda window, _: _lab(window).ask_for_lesson(),
            tip="Play a lesson that a teacher wrote"),

    _appearance("system", "Follow the &System"),
    _appearance("light", "&Light"),
    _appearance("dark", "&Dark"),
    Command("log", "Open &Log", _open_log, tip="See the unexpected errors that QueueScope has met"),
    Command("about", "&About QueueScope", _about),
)

_QUEUE = ("queue.client", "queue.pause_sending", "queue.pause_receiving", "queue.copy_path", "-",
          "queue.purge", "queue.delete", "-", "queue.properties")
_TRAFFIC = ("message.send", "message.peek", "message.receive")
_MESSAGE = ("message.receive_shown", "message.reject", "message.reply", "-",
            "message.save", "message.copy_id")

_CLIPBOARD = ("selection.cut", "selection.copy", "selection.paste")
_SELECTION = ("selection.move_to", "selection.copy_to", "selection.replay", "selection.delete")

# Their keys work only in the list, since elsewhere they mean something else.
LIST_COMMANDS = (*_CLIPBOARD, "selection.delete")
TREE_COMMANDS = ("selection.paste", "queue.delete")

MENUS = {
    "&File": ("node.new", "node.open", *remote.FILE_MENU, "node.own", "node.samples", "-",
              *exchange.FILE_MENU, "-", "page.server", "page.network", "page.security", "-",
              "node.read_only", "node.ping", "node.close", "-", "quit"),
    "&Edit": ("undo", "redo", "-", *_CLIPBOARD, "-", *_SELECTION, "-", *searching.EDIT_MENU, "-",
              "page.trash", "page.log"),
    "&Queue": ("queue.new", "topic.new", "queue.subscribe", "queue.find", "-", "page.triggers",
               "page.bridges", "page.alerts", "-", *_QUEUE),
    "&Message": (*_TRAFFIC, "-", *composing.MESSAGE_MENU, "-", *_MESSAGE),
    "&Transaction": ("transaction.begin", "transaction.commit", "transaction.rollback"),
    "&Broker": (*loading.QUEUE_MENU, "-", "page.exchanges", "page.virtual_hosts"),
    "&View": (*composing.VIEW_MENU, "-", "look.system", "look.light", "look.dark", "-",
              *searching.VIEW_MENU, "-"),
    "&Learn": ("lab.lessons", "lab.file"),
    "&Help": ("log", "about"),
}
TOOLBAR = ("queue.new", "-", *_TRAFFIC, "message.reply", "transaction.begin", "-",
           "selection.move_to", "selection.delete", "undo", "-",
           "queue.purge", "queue.properties", "-", "queue.find", "node.ping")
CONTEXT_MENUS = {
    "node": ("queue.new", "topic.new", "queue.find", "-", "page.trash", "node.read_only",
             "node.ping", "node.open", "node.close"),
    "queue": (*_TRAFFIC, "queue.subscribe", "selection.paste", "-", *exchange.QUEUE_MENU, "-",
              *loading.QUEUE_MENU, "-", "queue.new", *_QUEUE),
    "message": (*_CLIPBOARD, "-", *composing.LIST_MENU, *_SELECTION, *exchange.LIST_MENU, "-",
                *_MESSAGE, "-", *_TRAFFIC, "-", "queue.purge"),
}
# fmt: on
