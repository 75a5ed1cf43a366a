"""The open nodes, and what the user is looking at. Panes and commands meet only here."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine import Message, MessagingError, Node, QueueInfo, QueueKind, connect
from engine.bodies import AUTOMATIC, Choice
from engine.operations.filters import Filter
from explorer.home import connect_own_node, own_node_path
from explorer.state.jobs import Jobs
from explorer.state.link import Link
from explorer.state.preferences import Preferences
from explorer.state.selection import Selection
from explorer.state.tasks import Tasks
from explorer.state.updates import Update


class Folder(Enum):
    PUBLIC = "Public Queues"
    PRIVATE = "Private Queues"
    TOPICS = "Topics"
    SYSTEM = "System Queues"

    @staticmethod
    def of(info: QueueInfo) -> "Folder | None":
        """None for what stands under another queue or topic."""
        return None if info.parent else _FOLDERS.get(info.kind, Folder.SYSTEM)


_FOLDERS = {
    QueueKind.PUBLIC: Folder.PUBLIC,
    QueueKind.PRIVATE: Folder.PRIVATE,
    QueueKind.TOPIC: Folder.TOPICS,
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


class Workspace(QObject):
    link_added = Signal(object)
    link_removed = Signal(object)
    updated = Signal(object, object)  # a Link and an Update
    place_changed = Signal()
    shown_changed = Signal()
    compared_changed = Signal()
    selection_changed = Signal()
    mode_changed = Signal()  # a node has become read-only, or writable
    page_asked = Signal(str)  # the title of one of a node's tabs
    narrowing = Signal(object, object)  # a Field and a Value that the list is to be filtered by
    adding_column = Signal(object)  # a Field
    transaction_changed = Signal()
    revealing = Signal(object)  # a Shown, to be selected in the list
    failed = Signal(object)
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.links: list[Link] = []
        self.place: Place | None = None
        self.shown: Shown | None = None
        self.compared: tuple[Shown, Shown] | None = None
        self.selected_count = 0  # of the messages in the list
        self.selection: Callable[[], Selection | None] = lambda: None
        self.jobs = Jobs(self)
        self.preferences = Preferences(self)
        self.decoding = Tasks(None, self)
        self.decoding.failed.connect(self.failed)
        self.filter = Filter()  # what the list is filtered by, which peek and receive follow too
        self.tasks = Tasks(2, self)  # for what concerns no open node
        self.tasks.failed.connect(self.failed)
        self._openers = Tasks(1, self)
        self._unclaimed: set[ExitStack] = set()
        self._awaited: Place | None = None

    @property
    def link(self) -> Link | None:
        return self.place.link if self.place else None

    @property
    def info(self) -> QueueInfo | None:
        return self.place.link.infos.get(self.place.address or "") if self.place else None

    @property
    def opening(self) -> bool:
        return not self._openers.idle

    def open_file(self, location: str, create: bool = False, go: str | None = "") -> None:
        """`go` is the address to select, "" for the node itself, or None to stay."""

        def connected(resources: ExitStack) -> Node:
            own = Path(location) == own_node_path()
            node = connect_own_node() if own else connect(location, create=create)
            return resources.enter_context(node)

        self.open(connected, scratch=False, go=go)

    def open(self, connected: Callable[[ExitStack], Node], scratch: bool, go: str | None) -> None:
        resources = ExitStack()
        self._unclaimed.add(resources)

        def discard(error: MessagingError | None = None) -> None:
            self._unclaimed.discard(resources)
            self.tasks.run(resources.close)
            if error:
                self.failed.emit(error)

        def add(node: Node) -> None:
            link = next((each for each in self.links if each.node.location == node.location), None)
            if link:
                discard()
            else:
                self._unclaimed.discard(resources)
                node.read_only = self.preferences.is_read_only(node)
                link = self._add(Link(node, resources, scratch, self))
            if go is not None or self.place is None:
                self.go(Place(link, address=go or None))

        self._openers.run(lambda: connected(resources), add, discard)

    def close(self, link: Link) -> None:
        link.detach()
        self.links.remove(link)
        if self.shown and self.shown.link is link:
            self.show(None)
        if self.link is link:
            self.go(Place(self.links[0]) if self.links else None)
        self.link_removed.emit(link)
        self.tasks.run(link.close, lambda _: link.deleteLater())

    def shut_down(self) -> None:
        """Waits for changes that are under way, so call it once the window is hidden."""
        links, self.links = self.links, []
        self.decoding.stop()
        for tasks in (self._openers, self.tasks):
            tasks.stop()
            tasks.join()
        for link in links:
            link.detach()
            link.close()
        while self._unclaimed:
            self._unclaimed.pop().close()

    def go(self, place: Place | None) -> None:
        """A queue that the watcher has not reported yet is selected as soon as it does."""
        self._awaited = None
        if place and place.address and place.address not in place.link.infos:
            self._awaited = place
            if self.link is place.link:
                return
            place = Place(place.link)
        if place != self.place:
            self.place = place
            self.compare(None)
            self.show(None)
            self.place_changed.emit()

    def show(self, shown: Shown | None) -> None:
        if shown or self.shown:
            self.shown = shown
            self.shown_changed.emit()

    def set_read_only(self, link: Link, read_only: bool) -> None:
        link.node.read_only = read_only
        self.preferences.keep_mode(link.node)
        self.mode_changed.emit()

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

    def _add(self, link: Link) -> Link:
        self.links.append(link)
        link.updated.connect(lambda update: self._take(link, update))
        link.failed.connect(self.failed)
        link.transaction_changed.connect(self.transaction_changed)
        self.link_added.emit(link)
        return link

    def _take(self, link: Link, update: Update) -> None:
        if self.place and self.place.link is link and self.place.address in update.deleted:
            self.place = Place(link)
            self.place_changed.emit()
        if self.shown and self.shown.link is link and self.shown.address in update.deleted:
            self.show(replace(self.shown, note="Its queue was deleted."))
        self.updated.emit(link, update)
        awaited = self._awaited
        if awaited and awaited.link is link and awaited.address in link.infos:
            self.go(awaited)
