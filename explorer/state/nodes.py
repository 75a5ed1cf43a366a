"""Which nodes are open, and how they come and go."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from PySide6.QtCore import QObject, Signal

from engine import InvalidAddress, MessagingError, Node
from engine.network.remote.errors import FINAL
from engine.urls import is_remote
from explorer.home import connect_to
from explorer.state.offline_nodes import Absences
from explorer.state.open_node import Link
from explorer.state.preferences import Preferences
from explorer.state.tasks import Failed, Tasks
from explorer.state.updates import Update


class OpenNodes(QObject):
    """It knows nothing of the user's place, which `Workspace` adds."""

    link_added = Signal(object)
    link_removed = Signal(object)
    updated = Signal(object, object)  # a Link and an Update
    mode_changed = Signal()  # a node has become read-only, or writable
    reach_changed = Signal()  # a node has gone offline, or is back
    transaction_changed = Signal()
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.links: list[Link] = []
        self.absences = Absences(self.adopt, self)
        self.preferences = Preferences(self)
        self.tasks = Tasks(2, self)  # for what concerns no open node
        self.tasks.failed.connect(self.failed)
        self._openers = Tasks(1, self)
        self._unclaimed: set[ExitStack] = set()
        self._ranks: dict[str, int] = {}

    @property
    def opening(self) -> bool:
        return not self._openers.idle

    def for_each_link(self, adopt: Callable[[Link], object]) -> None:
        """Those that are open now, and those that will be."""
        for link in self.links:
            adopt(link)
        self.link_added.connect(adopt)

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

    def set_read_only(self, link: Link, read_only: bool) -> None:
        link.node.read_only = read_only
        self.preferences.keep_mode(link.node)
        self.mode_changed.emit()

    def close(self, link: Link) -> None:
        link.detach()
        self.links.remove(link)
        self._leave(link)
        self.link_removed.emit(link)
        self.tasks.run(link.close, lambda _: link.deleteLater())

    def shut_down(self) -> None:
        """Waits for changes that are under way, so call it once the window is hidden."""
        links, self.links = self.links, []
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

    def _arrive(self, link: Link, go: str | None) -> None:
        """A node that was asked for is open, or was so already."""

    def _leave(self, link: Link) -> None:
        """Before anyone is told that it is closed."""

    def _take(self, link: Link, update: Update) -> None:
        self.updated.emit(link, update)

    def _lose(self, link: Link, error: MessagingError) -> None:
        """Only a new connection can help."""
        self.close(link)
        self.absences.add(link.node.location, link.name, None, error)

    def _claim(self, node: Node, resources: ExitStack, scratch: bool, go: str | None) -> None:
        link = next((each for each in self.links if each.node.location == node.location), None)
        if link:
            self._discard(resources)
        else:
            self._unclaimed.discard(resources)
            node.read_only = self.preferences.is_read_only(node)
            node.loads_by_itself = False
            link = self._add(Link(node, resources, scratch, self).start())
        self._arrive(link, go)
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
        if isinstance(link.trouble, FINAL):
            self._lose(link, link.trouble)
        self.reach_changed.emit()
