"""What the user is looking at, among the open nodes. Panes and commands meet only here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from PySide6.QtCore import QObject, Signal

from engine import Capability, Message, MessagingError, QueueInfo, QueueKind
from engine.bodies import AUTOMATIC, Choice
from engine.operations.filters import Filter
from engine.query.fields import Field
from explorer.state.jobs import Jobs
from explorer.state.load import Load
from explorer.state.nodes import OpenNodes
from explorer.state.offline_nodes import OfflineNode
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.tasks import Tasks
from explorer.state.updates import Update
from explorer.state.watches import Watches


class Folder(Enum):
    """A folder of queues in the tree."""

    QUEUES = "Queues"  # of a broker
    EXCHANGES = "Exchanges"
    PUBLIC = "Public Queues"
    PRIVATE = "Private Queues"
    TOPICS = "Topics"
    OUTGOING = "Outgoing Queues"
    SYSTEM = "System Queues"

    @staticmethod
    def of(info: QueueInfo) -> "Folder | None":
        """The folder of a queue, or None for what stands under another queue or topic."""
        return None if info.parent else _FOLDERS.get(info.kind, Folder.SYSTEM)

    @staticmethod
    def all_of(open_node: OpenNode) -> "list[Folder]":
        """The folders that a node has."""
        if open_node.can(Capability.SETTINGS):
            return [each for each in Folder if each not in (Folder.QUEUES, Folder.EXCHANGES)]
        further = {Folder.EXCHANGES: Capability.ROUTING, Folder.TOPICS: Capability.TOPICS}
        return [Folder.QUEUES, *(each for each, needs in further.items() if open_node.can(needs))]


_FOLDERS = {
    QueueKind.BROKER: Folder.QUEUES,
    QueueKind.PUBLIC: Folder.PUBLIC,
    QueueKind.PRIVATE: Folder.PRIVATE,
    QueueKind.TOPIC: Folder.TOPICS,
    QueueKind.OUTGOING: Folder.OUTGOING,
}


class PlaceKind(Enum):
    """What a place is, which decides its tabs."""

    NODE = auto()
    FOLDER = auto()  # of queues or topics
    QUEUE = auto()  # anything that holds messages
    TOPIC = auto()
    EXCHANGES = auto()  # their folder
    EXCHANGE = auto()


@dataclass(frozen=True)
class Place:
    """A node, one of its folders, a queue or an exchange."""

    open_node: OpenNode
    folder: Folder | None = None
    address: str | None = None
    exchange: str | None = None  # in the folder of exchanges

    @property
    def kind(self) -> PlaceKind:
        """What it is now. An alias counts as its target, and a queue that is gone as a folder."""
        if info := self.open_node.infos.get(self.address or ""):
            is_topic = self.open_node.holder_of_messages(info).kind is QueueKind.TOPIC
            return PlaceKind.TOPIC if is_topic else PlaceKind.QUEUE
        if self.exchange is not None:
            return PlaceKind.EXCHANGE
        if self.folder is Folder.EXCHANGES:
            return PlaceKind.EXCHANGES
        return PlaceKind.FOLDER if self.folder or self.address else PlaceKind.NODE


@dataclass(frozen=True)
class Shown:
    """The message in the inspector. Its body may still have to be read."""

    open_node: OpenNode
    address: str
    message: Message
    note: str = ""  # why it is not a ready message of that queue


class Workspace(OpenNodes):
    """The open nodes, and the user's place, selection and shown message among them."""

    place_changed = Signal()
    shown_changed = Signal()
    compared_changed = Signal()
    selection_changed = Signal()
    load_changed = Signal()
    routing_changed = Signal()  # by this window
    page_asked = Signal(str)  # the title of a tab of the selected place, or of its node
    narrowing = Signal(object, object)  # a Field and its value (None if missing) to filter by
    adding_column = Signal(object)  # a Field
    grouping = Signal(object)  # a Field that the list is to be grouped by
    revealing = Signal(object)  # a Shown, to be selected in the list
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.offline_nodes.removed.connect(self._leave_offline)
        self.offline_node: OfflineNode | None = None  # the one that is selected, while no place is
        self.place: Place | None = None
        self.shown: Shown | None = None
        self.compared: tuple[Shown, Shown] | None = None
        self.selected_count = 0  # of the messages in the list
        self.selection: Callable[[], Selection | None] = lambda: None
        self.columns: Callable[[], Sequence[Field]] = lambda: ()  # of the list
        self.jobs = Jobs(self)
        self.watches = Watches(self)
        self.watches.said.connect(self.said)
        self.watches.failed.connect(self.failed)
        self.decoding = Tasks(None, self)
        self.decoding.failed.connect(self.failed)
        self.filter = Filter()  # what the list is filtered by, which peek and receive follow too
        self._awaited: Place | None = None

    @property
    def open_node(self) -> OpenNode | None:
        """The selected node, or the node of the selected folder or queue."""
        return self.place.open_node if self.place else None

    @property
    def info(self) -> QueueInfo | None:
        """The selected queue as it is now, if one is selected."""
        return self.place.open_node.infos.get(self.place.address or "") if self.place else None

    @property
    def exchange(self) -> str | None:
        """The name of the selected exchange, if one is selected."""
        return self.place.exchange if self.place else None

    @property
    def is_writable(self) -> bool:
        """Whether a node is selected, and is not read-only."""
        return bool(self.open_node and not self.open_node.node.read_only)

    @property
    def load(self) -> Load | None:
        """The state of the selected queue's list, or None unless it is a broker's."""
        open_node, info = self.open_node, self.info
        if open_node is None or info is None or open_node.has_live_lists:
            return None
        return open_node.loads.setdefault(info.address, Load())

    @property
    def lists_dead_letters(self) -> bool:
        """Whether the selected queue holds dead letters."""
        if load := self.load:
            return load.has_dead_letters
        return bool(self.info and self.info.kind is QueueKind.DEADLETTER)

    def can(self, capability: Capability) -> bool:
        """Whether the selected node has this capability."""
        return bool(self.open_node and self.open_node.can(capability))

    def shut_down(self) -> None:
        self.decoding.stop()
        self.watches.shut_down()
        self.jobs.finish_steps()
        super().shut_down()

    def go(self, place: Place | None, offline_node: OfflineNode | None = None) -> None:
        """Selects a place, or an offline node.

        A queue that the watcher has not reported yet is selected as soon as it does.
        """
        self._awaited = None
        if place and place.address and place.address not in place.open_node.infos:
            self._awaited = place
            if self.open_node is place.open_node:
                return
            place = Place(place.open_node)
        if (place, offline_node) != (self.place, self.offline_node):
            self.place, self.offline_node = place, offline_node
            self.compare(None)
            self.show(None)
            self.place_changed.emit()

    def show(self, shown: Shown | None) -> None:
        """Puts a message in the inspector, or with None empties it."""
        if shown or self.shown:
            self.shown = shown
            self.shown_changed.emit()

    def compare(self, pair: tuple[Shown, Shown] | None) -> None:
        """Has the inspector compare two messages, or with None stop comparing."""
        if pair or self.compared:
            self.compared = pair
            self.compared_changed.emit()

    def choice(self, open_node: OpenNode, address: str) -> Choice:
        """How the queue's bodies are read, which goes for its journal and dead letters too."""
        info = open_node.whole_queue(address)
        return self.preferences.of(info).choice if info else AUTOMATIC

    def remember(self, shown: Shown, choice: Choice) -> None:
        """Remembers how to read the bodies of the shown message's queue."""
        if info := shown.open_node.whole_queue(shown.address):
            self.preferences.change(info, choice=choice)

    def reveal(self, shown: Shown) -> None:
        """Goes to a message's queue, and selects it if it is still there."""
        if shown.address in shown.open_node.infos:
            self.go(Place(shown.open_node, address=shown.address))
        self.show(shown)
        self.revealing.emit(shown)

    def _arrive(self, open_node: OpenNode, go: str | None) -> None:
        is_elsewhere = self.place or (
            self.offline_node and self.offline_node.location != open_node.node.location
        )
        if go is not None or not is_elsewhere:
            self.go(Place(open_node, address=go or None))

    def _leave(self, open_node: OpenNode) -> None:
        self.watches.stop_on(open_node)
        if self.shown and self.shown.open_node is open_node:
            self.show(None)
        if self.open_node is open_node:
            self._go_to_first_node()

    def _lose(self, open_node: OpenNode, error: MessagingError) -> None:
        was_here = self.open_node is open_node
        super()._lose(open_node, error)
        if was_here:
            self.go(None, self.offline_nodes.all[open_node.node.location])

    def _leave_offline(self, offline_node: OfflineNode) -> None:
        if offline_node is self.offline_node:
            self._go_to_first_node()

    def _go_to_first_node(self) -> None:
        self.go(Place(self.open_nodes[0]) if self.open_nodes else None)

    def _take(self, open_node: OpenNode, update: Update) -> None:
        place = self.place
        if place and place.open_node is open_node and place.address in update.deleted:
            self.place = Place(open_node)
            self.place_changed.emit()
        shown = self.shown
        if shown and shown.open_node is open_node and shown.address in update.deleted:
            self.show(replace(shown, note="Its queue was deleted."))
        super()._take(open_node, update)
        awaited = self._awaited
        if awaited and awaited.open_node is open_node and awaited.address in open_node.infos:
            self.go(awaited)
