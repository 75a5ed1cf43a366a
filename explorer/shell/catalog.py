"""Where each command and tab appears. The features declare them, each in its commands.py."""

from dataclasses import replace

from engine import Capability
from explorer.features.automation import commands as automation
from explorer.features.bridges import commands as bridges
from explorer.features.brokers import commands as brokers
from explorer.features.compose import commands as compose
from explorer.features.connections import commands as connections
from explorer.features.files import commands as files
from explorer.features.inspector import commands as inspector
from explorer.features.lab import commands as lab
from explorer.features.messages import commands as messages
from explorer.features.monitor import commands as monitor
from explorer.features.network import commands as network
from explorer.features.queues import commands as queues
from explorer.features.security import commands as security
from explorer.features.server import commands as server
from explorer.features.transfer import commands as transfer
from explorer.shell import commands as shell
from explorer.state.workspace import PlaceKind

_TABS = {
    tab.id: tab
    for feature in (automation, bridges, brokers, network, queues, security, server, transfer)
    for tab in feature.TABS
}

# fmt: off
# The tabs of each kind of place. They follow its list of messages or of queues, if it has one.
TABS = {
    PlaceKind.QUEUE: [_TABS[id] for id in ("page.routing", "page.held", "page.open_by")],
    PlaceKind.NODE: [_TABS[id] for id in (
        "page.exchanges", "page.virtual_hosts", "page.clients", "page.trash", "page.log",
        "page.triggers", "page.alerts", "page.bridges", "page.network", "page.server",
        "page.security",
    )],
    PlaceKind.FOLDER: [],
    PlaceKind.TOPIC: [replace(_TABS["page.held"], needs=Capability.SCHEDULER)],
    PlaceKind.EXCHANGES: [_TABS["page.exchanges"]],
    PlaceKind.EXCHANGE: [
        _TABS["page.routing"], replace(_TABS["page.exchanges"], caption=lambda _: "Bindings"),
    ],
}

COMMANDS = (
    *brokers.COMMANDS,
    *compose.COMMANDS,
    *connections.COMMANDS,
    *files.COMMANDS,
    *inspector.COMMANDS,
    *lab.COMMANDS,
    *messages.COMMANDS,
    *monitor.COMMANDS,
    *queues.COMMANDS,
    *shell.COMMANDS,
    *transfer.COMMANDS,
    *(tab.command() for tab in TABS[PlaceKind.NODE]),
)

# Groups of ids that appear in several places. "-" is a separator.
_QUEUE = ("queue.client", "queue.pause_sending", "queue.pause_receiving", "queue.copy_path", "-",
          "queue.purge", "queue.delete", "-", "queue.properties")
_TRAFFIC = ("message.send", "message.peek", "message.receive")
_MESSAGE = ("message.receive_shown", "message.reject", "message.reply", "-",
            "message.save", "message.copy_id")
_EDITING = ("message.edit", "message.template")
_FILES = ("messages.import", "messages.import_folder", "messages.export")
_BROKER = ("list.refresh", "list.load_all", "queue.rescue")
_WATCH = ("queue.watch", "queue.record")
_CLIPBOARD = ("selection.cut", "selection.copy", "selection.paste")
_SELECTION = ("selection.move_to", "selection.copy_to", "selection.replay", "selection.delete")

# Their keys work only in the list, since elsewhere they mean something else.
LIST_COMMANDS = (*_CLIPBOARD, "selection.delete")
TREE_COMMANDS = ("selection.paste", "queue.delete")

MENUS = {
    "&File": ("node.new", "node.open", "node.remote", "node.own", "node.samples", "-",
              *_FILES, "selection.save", "-", "definitions.import", "definitions.export", "-",
              "node.back_up", "node.restore", "node.check", "-",
              "page.clients", "page.server", "page.network", "page.security", "-",
              "node.read_only", "node.ping", "node.close", "-", "quit"),
    "&Edit": ("undo", "redo", "-", *_CLIPBOARD, "selection.copy_table", "-", *_SELECTION, "-",
              "search.node", "filter.times", "filter.saved", "-", "page.trash", "page.log"),
    "&Queue": ("queue.new", "topic.new", "queue.subscribe", "queue.find", "-",
               "page.triggers", "page.bridges", "page.alerts", "-", *_QUEUE),
    "&Message": (*_TRAFFIC, "-", *_EDITING, "-", "traffic.generate", "traffic.consume", "-",
                 *_MESSAGE),
    "&Transaction": ("transaction.begin", "transaction.commit", "transaction.rollback"),
    "&Broker": (*_BROKER, "-", *_WATCH, "node.firehose", "-",
                "page.exchanges", "page.virtual_hosts", "-", "definitions.compare"),
    "&View": ("palette", "-", "look.system", "look.light", "look.dark", "-",
              "list.group", "list.sort", "list.columns", "list.add_column", "times.utc", "-"),
    "&Learn": ("lab.lessons", "lab.file"),
    "&Help": ("manual", "-", "log", "about"),
}
TOOLBAR = ("queue.new", "-", *_TRAFFIC, "message.reply", "transaction.begin", "-",
           "selection.move_to", "selection.delete", "undo", "-",
           "queue.purge", "queue.properties", "-", "queue.find", "node.ping")
CONTEXT_MENUS = {
    "node": ("queue.new", "topic.new", "queue.find", "-", "page.clients", "page.trash",
             "node.read_only", "node.firehose", "node.ping", "node.open", "node.close"),
    "exchange": ("message.send", *_WATCH, "page.exchanges"),
    "queue": (*_TRAFFIC, "queue.subscribe", "selection.paste", "-", *_FILES, "-",
              *_WATCH, *_BROKER, "-", "queue.new", *_QUEUE),
    "message": (*_CLIPBOARD, "selection.copy_table", "-", *_EDITING, *_SELECTION,
                "selection.save", "-", *_MESSAGE, "-", *_TRAFFIC, "-", "queue.purge"),
}
# fmt: on
