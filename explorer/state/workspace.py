"""What the user is looking at, among the open nodes. Panes and commands meet only here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from PySide6.QtCore import QObject, Signal

from engine import Capability, Message, MessagingError, QueueInfo, QueueKind
from engine.bodies import AUTOMATIC, Choice
from engine.operations.filters import Filter
from explorer.state.jobs import Jobs
from explorer.state.load import Load
from explorer.state.nodes import OpenNodes
from explorer.state.offline_nodes import Absence
from explorer.state.open_node import Link
from explorer.state.selection import Selection
from explorer.state.tasks import Tasks
from explorer.state.updates import Update


class Folder(Enum):
    QUEUES = "Queues"  # of a broker, which has no other
    PUBLIC = "Public Queues"
    PRIVATE = "Private Queues"
    TOPICS = "Topics"
    OUTGOING = "Outgoing Queues"
    SYSTEM = "System Queues"

    @staticmethod
    def of(info: QueueInfo) -> "Folder | None":
        """None for what stands under another queue or topic."""
        return None if info.parent else _FOLDERS.get(info.kind, Folder.SYSTEM)

    @staticmethod
    def all_of(link: Link) -> "list[Folder]":
        has_kinds = link.can(Capability.SETTINGS)
        return [each for each in Folder if (each is not Folder.QUEUES) == has_kinds]


_FOLDERS = {
    QueueKind.BROKER: Folder.QUEUES,
    QueueKind.PUBLIC: Folder.PUBLIC,
    QueueKind.PRIVATE: Folder.PRIVATE,
    QueueKind.TOPIC: Folder.TOPICS,
    QueueKind.OUTGOING: Folder.OUTGOING,
}


@dataclass(frozen=True)
class Place:
    """A node, one of its folders, or a queue."""

    link: Link
    folder: Folder | None = None
    address: str | None = None


@dataclass(frozen=True)
class Shown:
    """The message in the inspector. Its body may still have to be read."""

    link: Link
    address: str
    message: Message
    note: str = ""  # why it is not a ready message of that queue


class Workspace(OpenNodes):
    place_changed = Signal()
    shown_changed = Signal()
    compared_changed = Signal()
    selection_changed = Signal()
    load_changed = Signal()
    page_asked = Signal(str)  # the title of one of a node's tabs
    narrowing = Signal(object, object)  # a Field and a Value that the list is to be filtered by
    adding_column = Signal(object)  # a Field
    revealing = Signal(object)  # a Shown, to be selected in the list
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.absences.removed.connect(self._leave_absence)
        self.absence: Absence | None = None  # the one that is selected, while no place is
        self.place: Place | None = None
        self.shown: Shown | None = None
        self.compared: tuple[Shown, Shown] | None = None
        self.selected_count = 0  # of the messages in the list
        self.selection: Callable[[], Selection | None] = lambda: None
        self.jobs = Jobs(self)
        self.decoding = Tasks(None, self)
        self.decoding.failed.connect(self.failed)
        self.filter = Filter()  # what the list is filtered by, which peek and receive follow too
        self._awaited: Place | None = None

    @property
    def link(self) -> Link | None:
        return self.place.link if self.place else None

    @property
    def info(self) -> QueueInfo | None:
        return self.place.link.infos.get(self.place.address or "") if self.place else None

    @property
    def is_writable(self) -> bool:
        return bool(self.link and not self.link.node.read_only)

    @property
    def load(self) -> Load | None:
        """None unless a broker's queue is selected."""
        link, info = self.link, self.info
        if link is None or info is None or link.is_live:
            return None
        return link.loads.setdefault(info.address, Load())

    @property
    def lists_dead_letters(self) -> bool:
        if load := self.load:
            return load.has_dead_letters
        return bool(self.info and self.info.kind is QueueKind.DEADLETTER)

    def can(self, capability: Capability) -> bool:
        """Whether the selected node can."""
        return bool(self.link and self.link.can(capability))

    def shut_down(self) -> None:
        self.decoding.stop()
        self.jobs.finish_steps()
        super().shut_down()

    def go(self, place: Place | None, absence: Absence | None = None) -> None:
        """A queue that the watcher has not reported yet is selected as soon as it does."""
        self._awaited = None
        if place and place.address and place.address not in place.link.infos:
            self._awaited = place
            if self.link is place.link:
                return
            place = Place(place.link)
        if (place, absence) != (self.place, self.absence):
            self.place, self.absence = place, absence
            self.compare(None)
            self.show(None)
            self.place_changed.emit()

    def show(self, shown: Shown | None) -> None:
        if shown or self.shown:
            self.shown = shown
            self.shown_changed.emit()

    def compare(self, pair: tuple[Shown, Shown] | None) -> None:
        if pair or self.compared:
            self.compared = pair
            self.compared_changed.emit()

    def choice(self, link: Link, address: str) -> Choice:
        """How the queue's bodies are read, which goes for its journal and dead letters too."""
        info = link.whole_queue(address)
        return self.preferences.of(info).choice if info else AUTOMATIC

    def remember(self, shown: Shown, choice: Choice) -> None:
        if info := shown.link.whole_queue(shown.address):
            self.preferences.change(info, choice=choice)

    def reveal(self, shown: Shown) -> None:
        """Goes to a message's queue, and selects it if it is still there."""
        if shown.address in shown.link.infos:
            self.go(Place(shown.link, address=shown.address))
        self.show(shown)
        self.revealing.emit(shown)

    def _arrive(self, link: Link, go: str | None) -> None:
        is_elsewhere = self.place or (self.absence and self.absence.location != link.node.location)
        if go is not None or not is_elsewhere:
            self.go(Place(link, address=go or None))

    def _leave(self, link: Link) -> None:
        if self.shown and self.shown.link is link:
            self.show(None)
        if self.link is link:
            self._go_to_the_first()

    def _lose(self, link: Link, error: MessagingError) -> None:
        was_here = self.link is link
        super()._lose(link, error)
        if was_here:
            self.go(None, self.absences.all[link.node.location])

    def _leave_absence(self, absence: Absence) -> None:
        if absence is self.absence:
            self._go_to_the_first()

    def _go_to_the_first(self) -> None:
        self.go(Place(self.links[0]) if self.links else None)

    def _take(self, link: Link, update: Update) -> None:
        if self.place and self.place.link is link and self.place.address in update.deleted:
            self.place = Place(link)
            self.place_changed.emit()
        if self.shown and self.shown.link is link and self.shown.address in update.deleted:
            self.show(replace(self.shown, note="Its queue was deleted."))
        super()._take(link, update)
        awaited = self._awaited
        if awaited and awaited.link is link and awaited.address in link.infos:
            self.go(awaited)
