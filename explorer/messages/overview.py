"""The queues of a node or a folder, or the subscriptions of a topic, as a table."""

from PySide6.QtWidgets import QWidget

from engine import QueueInfo, QueueKind
from explorer.commands import Commands
from explorer.state.link import Link
from explorer.state.updates import Update
from explorer.state.workspace import Folder, Place, Workspace
from explorer.widgets.basics import column
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel
from explorer.wording import one_line, size_text

COLUMNS = (
    Column("Queue", 24),
    Column("Messages", 10, numeric=True),
    Column("Size", 9, numeric=True),
    Column("Label", 28, muted=True),
    Column("Traits", 0, muted=True),
)


def traits(info: QueueInfo) -> list[str]:
    settings = info.settings
    marks = {
        "temporary": info.temporary,
        f"alias of {settings.target}": settings.target,
        f"selector {one_line(settings.selector or '')}": settings.selector,
        "transactional": settings.transactional,
        "journaled": settings.journal,
        "traced": settings.trace,
        f"at most {settings.max_messages or 0:,} messages": settings.max_messages,
        f"at most {size_text(settings.max_bytes or 0)}": settings.max_bytes,
        "sending paused": settings.send_paused,
        "receiving paused": settings.receive_paused,
    }
    return [mark for mark, applies in marks.items() if applies]


def queue_cells(info: QueueInfo) -> tuple[str, ...]:
    stores = info.kind is not QueueKind.TOPIC and not info.settings.target
    counts = (f"{info.depth:,}", size_text(info.size)) if stores else ("", "")
    return info.address, *counts, one_line(info.label), ", ".join(traits(info))


def members(place: Place) -> list[QueueInfo]:
    infos = place.link.infos.values()
    if place.address:
        topic = place.link.holder_of_messages(place.link.infos[place.address])
        return [info for info in infos if info.parent == topic.address]
    if place.folder:
        return [info for info in infos if Folder.of(info) is place.folder]
    return [place.link.infos[address] for address in place.link.destinations()]


class Overview(QWidget):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._commands = commands
        self._known = 0
        self.model = ListModel[str](COLUMNS, self._cells, str)
        self.table = Table(self.model, "Queues")
        self.setLayout(column(self.table))
        self.table.opened.connect(self._open)
        workspace.place_changed.connect(self._list)
        workspace.updated.connect(self._take)

    def _cells(self, address: str) -> tuple[str, ...]:
        link = self._workspace.link
        info = link.infos.get(address) if link else None
        return queue_cells(info) if info else (address, "", "", "", "")

    def _take(self, link: Link, update: Update) -> None:
        if link is not self._workspace.link:
            return
        reshaped = update.complete or update.configured or update.deleted
        if reshaped or len(link.infos) != self._known:
            self._list()
        else:
            self.model.repaint()

    def _list(self) -> None:
        place, info, commands = self._workspace.place, self._workspace.info, self._commands
        self._known = len(place.link.infos) if place else 0
        is_topic = bool(
            place and info and place.link.holder_of_messages(info).kind is QueueKind.TOPIC
        )
        listed = members(place) if place and (is_topic or not place.address) else []
        self.model.set_items(sorted((each.address for each in listed), key=str.casefold))
        self.table.horizontalHeader().setVisible(bool(listed))
        say = self.table.empty.say
        if listed or (place and not place.link.loaded):
            self.table.empty.hide()
        elif place is None:
            actions = [commands["node.own"], commands["node.open"], commands["node.samples"]]
            say("node", "No node is open", "A node is a file that holds queues.", actions)
        elif is_topic:
            hint = "Each subscription gets its own copy of what is sent to the topic."
            say("subscription", "No subscriptions", hint, [commands["queue.subscribe"]])
        elif place.folder is Folder.TOPICS:
            hint = "A topic hands each message to all of its subscriptions."
            say("topic", "No topics yet", hint, [commands["topic.new"]])
        elif place.folder:
            hint = "A queue keeps messages until someone receives them."
            say("queue", f"No {place.folder.value.lower()} yet", hint, [commands["queue.new"]])
        else:
            hint = "Create your first queue, or look around sample queues with live traffic.\n"
            hint += "The samples live in a scratch node, away from your own data."
            actions = [commands["queue.new"], commands["node.samples"]]
            say("queue", "This node has no queues yet", hint, actions)

    def _open(self, row: int) -> None:
        if link := self._workspace.link:
            self._workspace.go(Place(link, address=self.model.items[row]))
