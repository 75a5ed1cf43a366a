"""The queues of a node or a folder, or the subscriptions of a topic, as a live table."""

import time
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from engine import MessagingError, QueueInfo, QueueKind
from engine.model.activity import Vitals
from explorer.features.queues.queue_table import NAME, QueueRow, QueueTable
from explorer.state.commands import Commands
from explorer.state.open_node import OpenNode
from explorer.state.rates import Pace
from explorer.state.tasks import Task
from explorer.state.updates import Update
from explorer.state.workspace import Folder, Place, Workspace
from explorer.widgets.basics import attach_menu, column

_REST_PER_SECOND_OF_READING = 10  # so that steady traffic cannot keep a core busy
_IDLE, _STILL = Vitals(), Pace()


def members(place: Place) -> list[QueueInfo]:
    """The queues that the overview lists for a node, a folder or a topic."""
    infos = place.open_node.infos.values()
    if place.address:
        topic = place.open_node.holder_of_messages(place.open_node.infos[place.address])
        return [info for info in infos if info.parent == topic.address]
    if place.folder:
        return [info for info in infos if Folder.of(info) is place.folder]
    return [info for info in infos if not info.kind.is_part]


class Overview(QWidget):
    """The Queues tab.

    Counts follow each update. Rates, ages and the order follow each second, while in view.
    """

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self._workspace = workspace
        self._commands = commands
        self._known = 0
        self._by_name: list[str] = []
        self._paces: dict[str, Pace] = {}
        self._vitals: dict[str, Vitals] = {}
        self._reading: Task | None = None
        self._stale = True  # the vitals are
        self._rested_at = 0.0
        self._clock = QTimer(self)
        self._clock.timeout.connect(self._tick)
        self.table = QueueTable(workspace, self._row)
        self.setLayout(column(self.table))
        attach_menu(self.table, self._offer_orders)
        self.table.opened.connect(self._open)
        self.table.sort_asked.connect(self._sort_by)
        workspace.place_changed.connect(self._restart)
        workspace.updated.connect(self._take)
        workspace.reach_changed.connect(self.table.list.repaint)

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start(1000)
        self._tick()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _row(self, address: str) -> QueueRow | None:
        open_node = self._workspace.open_node
        if not (open_node and (info := open_node.infos.get(address))):
            return None
        holder = open_node.holder_of_messages(info)
        held, dead = holder.address, open_node.infos.get(f"{holder.address};deadletter")
        vitals, pace = self._vitals.get(held, _IDLE), self._paces.get(held, _STILL)
        return QueueRow(info, holder, vitals, pace, dead.depth if dead else 0)

    def _restart(self) -> None:
        if self._reading:
            self._reading.cancel()
        self._reading, self._stale, self._rested_at = None, True, 0.0
        self._vitals, self._paces = {}, {}
        self.table.choose_columns()
        self._list()
        self._tick()

    def _take(self, open_node: OpenNode, update: Update) -> None:
        if open_node is not self._workspace.open_node:
            return
        self._stale = True
        reshaped = update.complete or update.configured or update.deleted
        if reshaped or len(open_node.infos) != self._known:
            self._list()
        else:
            self.table.list.repaint()

    def _tick(self) -> None:
        open_node, now = self._workspace.open_node, time.monotonic()
        if not (open_node and self.isVisible()):
            return
        was_moving, self._paces = bool(self._paces), open_node.rates.paces(now)
        if self._stale and not (self._reading or open_node.trouble) and now >= self._rested_at:
            self._stale = False
            taken = partial(self._take_vitals, now)
            self._reading = open_node.queries.run(open_node.node.vitals, taken, self._fail, self)
        elif was_moving and self.table.order[0] is not NAME:
            self._sort()
        self.table.list.repaint()

    def _take_vitals(self, asked_at: float, vitals: dict[str, Vitals]) -> None:
        self._reading, self._vitals = None, vitals
        self._rested_at = asked_at + (time.monotonic() - asked_at) * _REST_PER_SECOND_OF_READING
        if self.table.order[0] is not NAME:
            self._sort()
        self.table.list.repaint()

    def _fail(self, _: MessagingError) -> None:
        self._reading = None  # the node's watcher meets the same trouble, and reports it

    def _offer_orders(self, menu: QMenu) -> None:
        for section, each in enumerate(self.table.measures):
            descending = self.table.order == (each, False)
            text = f"Sort by {each.column.title}"
            action = menu.addAction(f"{text}, Descending" if descending else text)
            action.triggered.connect(partial(self._sort_by, section, descending))

    def _sort_by(self, section: int, descending: bool) -> None:
        self.table.sort_by(self.table.measures[section], descending)
        self._sort()

    def _sort(self) -> None:
        (measure, descending), addresses = self.table.order, self._by_name
        if order := measure.order:
            values = {each: order(row) for each in addresses if (row := self._row(each))}
            addresses = sorted(values, key=values.__getitem__, reverse=descending)
        elif descending:
            addresses = addresses[::-1]
        if addresses != self.table.list.items:
            self.table.list.set_items(addresses)

    def _list(self) -> None:
        place, info, commands = self._workspace.place, self._workspace.info, self._commands
        self._known = len(place.open_node.infos) if place else 0
        is_topic = bool(
            place and info and place.open_node.holder_of_messages(info).kind is QueueKind.TOPIC
        )
        listed = members(place) if place and (is_topic or not place.address) else []
        self._by_name = sorted((each.address for each in listed), key=str.casefold)
        self._sort()
        self.table.list.repaint()
        self.table.horizontalHeader().setVisible(bool(listed))
        say = self.table.empty.say
        if listed or (place and not place.open_node.loaded):
            self.table.empty.hide()
        elif offline_node := self._workspace.offline_node:
            say("alert", f"{offline_node.name} is not open", offline_node.location)
        elif place is None:
            actions = [commands["node.own"], commands["node.open"], commands["node.samples"]]
            say("node", "No node is open", "A node is a file that holds queues.", actions)
        elif is_topic:
            hint = "Each subscription gets its own copy of what is sent to the topic."
            say("subscription", "No subscriptions", hint, [commands["queue.subscribe"]])
        elif place.folder is Folder.TOPICS:
            hint = "A topic hands each message to all of its subscriptions."
            say("topic", "No topics yet", hint, [commands["topic.new"]])
        elif place.folder or not place.open_node.has_live_lists:
            hint = "A queue keeps messages until someone receives them."
            what = (place.folder or Folder.QUEUES).value.lower()
            say("queue", f"No {what} yet", hint, [commands["queue.new"]])
        else:
            hint = "Create your first queue, or look around sample queues with live traffic.\n"
            hint += "Samples and lessons live in scratch nodes, away from your own data."
            actions = [commands["queue.new"], commands["node.samples"], commands["lab.lessons"]]
            say("queue", "This node has no queues yet", hint, actions)

    def _open(self, row: int) -> None:
        if open_node := self._workspace.open_node:
            self._workspace.go(Place(open_node, address=self.table.list.items[row]))
