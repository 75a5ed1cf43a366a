"""The open nodes, and what the user is looking at. Panes and commands meet only here."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Enum

from PySide6.QtCore import QObject, Signal

from engine import InvalidAddress, Message, MessagingError, Node, QueueInfo, QueueKind
from engine.bodies import AUTOMATIC, Choice
from engine.network.remote.errors import FINAL
from engine.operations.filters import Filter
from engine.urls import is_remote
from explorer.home import connect_to
from explorer.state.absences import Absence, Absences
from explorer.state.jobs import Jobs
from explorer.state.link import Link
from explorer.state.preferences import Preferences
from explorer.state.selection import Selection
from explorer.state.tasks import Failed, Tasks
from explorer.state.updates import Update


class Folder(Enum):
    PUBLIC = "Public Queues"
    PRIVATE = "Private Queues"
    TOPICS = "Topics"
    OUTGOING = "Outgoing Queues"
    SYSTEM = "System Queues"

    @staticmethod
    def of(info: QueueInfo) -> "Folder | None":
        """None for what stands under another queue or topic."""
        return None if info.parent else _FOLDERS.get(info.kind, Folder.SYSTEM)


_FOLDERS = {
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


class Workspace(QObject):
    link_added = Signal(object)
    link_removed = Signal(object)
    updated = Signal(object, object)  # a Link and an Update
    place_changed = Signal()
    shown_changed = Signal()
    compared_changed = Signal()
    selection_changed = Signal()
    mode_changed = Signal()  # a node has become read-only, or writable
    reach_changed = Signal()  # a node has gone offline, or is back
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
        self.absences = Absences(self.adopt, self)
        self.absences.removed.connect(self._leave)
        self.absence: Absence | None = None  # the one that is selected, while no place is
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
        self._ranks: dict[str, int] = {}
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

    def rank(self, location: str) -> int:
        """Nodes keep the order in which they were asked for, whichever answers first."""
        return self._ranks.setdefault(location, len(self._ranks))

    def open_file(
        self, location: str, create: bool = False, go: str | None = "", name: str | None = None
    ) -> None:
        """`go` is the address to select, "" for the node itself, or None to stay.

        A remote node stays in the tree even if it cannot be opened, as does one with a `name`.
        """

        def connected(resources: ExitStack) -> Node:
            return resources.enter_context(connect_to(location, create))

        def missed(error: MessagingError) -> None:
            if name is not None:
                self.absences.add(location, name, None, error)

        if not is_remote(location):
            self.rank(location)
            self.open(connected, False, go, missed)
            return
        try:
            self.absences.add(location, name or "", go)
        except InvalidAddress as error:
            self.failed.emit(error)

    def open(
        self,
        connected: Callable[[ExitStack], Node],
        scratch: bool,
        go: str | None,
        missed: Failed | None = None,
    ) -> None:
        resources = ExitStack()
        self._unclaimed.add(resources)

        def fail(error: MessagingError) -> None:
            self._discard(resources)
            if missed:
                missed(error)
            self.failed.emit(error)

        self._openers.run(
            lambda: connected(resources),
            lambda node: self._claim(node, resources, scratch, go),
            fail,
        )

    def adopt(self, node: Node, go: str | None) -> None:
        """Takes over a connection that was made elsewhere."""
        resources = ExitStack()
        resources.enter_context(node)
        self._claim(node, resources, False, go)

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
        self.absences.stop()
        for tasks in (self._openers, self.tasks):
            tasks.stop()
            tasks.join()
        for link in links:
            link.detach()
        with ThreadPoolExecutor(len(links) or 1) as closers:  # so that dead ones wait side by side
            list(closers.map(Link.close, links))
        while self._unclaimed:
            self._unclaimed.pop().close()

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

    def _claim(self, node: Node, resources: ExitStack, scratch: bool, go: str | None) -> None:
        link = next((each for each in self.links if each.node.location == node.location), None)
        if link:
            self._discard(resources)
        else:
            self._unclaimed.discard(resources)
            node.read_only = self.preferences.is_read_only(node)
            link = self._add(Link(node, resources, scratch, self))
        is_elsewhere = self.place or (self.absence and self.absence.location != node.location)
        if go is not None or not is_elsewhere:
            self.go(Place(link, address=go or None))
        self.absences.remove(node.location)

    def _discard(self, resources: ExitStack) -> None:
        self._unclaimed.discard(resources)
        self.tasks.run(resources.close)

    def _add(self, link: Link) -> Link:
        self.links.append(link)
        link.updated.connect(lambda update: self._take(link, update))
        link.failed.connect(self.failed)
        link.trouble_changed.connect(lambda: self._follow_trouble(link))
        link.transaction_changed.connect(self.transaction_changed)
        self.link_added.emit(link)
        return link

    def _follow_trouble(self, link: Link) -> None:
        if isinstance(error := link.trouble, FINAL):  # only a new connection can help
            location, was_here = link.node.location, self.link is link
            self.close(link)
            self.absences.add(location, link.name, None, error)
            if was_here:
                self.go(None, self.absences.all[location])
        self.reach_changed.emit()

    def _leave(self, absence: Absence) -> None:
        if absence is self.absence:
            self.go(Place(self.links[0]) if self.links else None)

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
