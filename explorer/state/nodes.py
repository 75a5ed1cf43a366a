"""Which nodes are open, and how they come and go."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from PySide6.QtCore import QObject, Signal

from engine import InvalidAddress, MessagingError, Node
from engine.backends import is_remote
from engine.network.remote.errors import FINAL
from explorer.home import connect_to
from explorer.state.offline_nodes import OfflineNodes
from explorer.state.open_node import OpenNode
from explorer.state.preferences import Preferences
from explorer.state.tasks import Failed, Tasks
from explorer.state.updates import Update


class OpenNodes(QObject):
    """Opens, keeps and closes the window's nodes.

    It knows nothing of the user's place, which `Workspace` adds.
    """

    open_node_added = Signal(object)
    open_node_removed = Signal(object)
    updated = Signal(object, object)  # an OpenNode and an Update
    mode_changed = Signal()  # a node has become read-only, or writable
    reach_changed = Signal()  # a node has gone offline, or is back
    transaction_changed = Signal()
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.open_nodes: list[OpenNode] = []
        self.offline_nodes = OfflineNodes(self.adopt, self)
        self.preferences = Preferences(self)
        self.tasks = Tasks(2, self)  # for what concerns no open node
        self.tasks.failed.connect(self.failed)
        self._openers = Tasks(1, self)
        self._unclaimed: set[ExitStack] = set()
        self._ranks: dict[str, int] = {}

    @property
    def opening(self) -> bool:
        """Whether a node file is still being opened."""
        return not self._openers.idle

    def for_each_open_node(self, adopt: Callable[[OpenNode], object]) -> None:
        """Calls `adopt` for each node that is open now, and for each that opens later."""
        for open_node in self.open_nodes:
            adopt(open_node)
        self.open_node_added.connect(adopt)

    def rank(self, location: str) -> int:
        """A node's place in the tree: the order of asking, whichever answers first."""
        return self._ranks.setdefault(location, len(self._ranks))

    def open_file(
        self, location: str, create: bool = False, go: str | None = "", name: str | None = None
    ) -> None:
        """Opens the node at a path or URL, in the background.

        `go` is the address to select, "" for the node itself, or None to stay.

        A remote node stays in the tree even if it cannot be opened, as does one with a `name`.
        """

        def connected(resources: ExitStack) -> Node:
            return resources.enter_context(connect_to(location, create))

        def missed(error: MessagingError) -> None:
            if name is not None:
                self.offline_nodes.add(location, name, None, error)

        if not is_remote(location):
            self.rank(location)
            self.open(connected, False, go, missed)
            return
        try:
            self.offline_nodes.add(location, name or "", go)
        except InvalidAddress as error:
            self.failed.emit(error)

    def open(
        self,
        connected: Callable[[ExitStack], Node],
        scratch: bool,
        go: str | None,
        missed: Failed | None = None,
    ) -> None:
        """Opens a node by calling `connected` on a worker. The stack is closed with the node."""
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

    def set_read_only(self, open_node: OpenNode, read_only: bool) -> None:
        """Makes a node read-only or writable, and remembers that."""
        open_node.node.read_only = read_only
        self.preferences.keep_mode(open_node.node)
        self.mode_changed.emit()

    def close(self, open_node: OpenNode) -> None:
        """Takes a node out of the window at once, and closes it in the background."""
        open_node.detach()
        self.open_nodes.remove(open_node)
        self._leave(open_node)
        self.open_node_removed.emit(open_node)
        self.tasks.run(open_node.close, lambda _: open_node.deleteLater())

    def shut_down(self) -> None:
        """Closes all nodes. It waits for changes under way, so hide the window first."""
        open_nodes, self.open_nodes = self.open_nodes, []
        self.offline_nodes.stop()
        for tasks in (self._openers, self.tasks):
            tasks.stop()
            tasks.join()
        for open_node in open_nodes:
            open_node.detach()
        # A thread for each, so that those that do not answer are waited for side by side.
        with ThreadPoolExecutor(len(open_nodes) or 1) as closers:
            list(closers.map(OpenNode.close, open_nodes))
        while self._unclaimed:
            self._unclaimed.pop().close()

    def _arrive(self, open_node: OpenNode, go: str | None) -> None:
        """Called when a node that was asked for is open, or was so already."""

    def _leave(self, open_node: OpenNode) -> None:
        """Called for a node that is closing, before anyone else is told."""

    def _take(self, open_node: OpenNode, update: Update) -> None:
        self.updated.emit(open_node, update)

    def _lose(self, open_node: OpenNode, error: MessagingError) -> None:
        """Makes an open node an offline one, since only a new connection can help."""
        self.close(open_node)
        self.offline_nodes.add(open_node.node.location, open_node.name, None, error)

    def _claim(self, node: Node, resources: ExitStack, scratch: bool, go: str | None) -> None:
        open_node = next(
            (each for each in self.open_nodes if each.node.location == node.location), None
        )
        if open_node:
            self._discard(resources)
        else:
            self._unclaimed.discard(resources)
            node.read_only = self.preferences.is_read_only(node)
            node.loads_by_itself = False
            open_node = self._add(OpenNode(node, resources, scratch, self).start())
        self._arrive(open_node, go)
        self.offline_nodes.remove(node.location)

    def _discard(self, resources: ExitStack) -> None:
        self._unclaimed.discard(resources)
        self.tasks.run(resources.close)

    def _add(self, open_node: OpenNode) -> OpenNode:
        self.open_nodes.append(open_node)
        open_node.updated.connect(lambda update: self._take(open_node, update))
        open_node.failed.connect(self.failed)
        open_node.trouble_changed.connect(lambda: self._follow_trouble(open_node))
        open_node.transaction_changed.connect(self.transaction_changed)
        self.open_node_added.emit(open_node)
        return open_node

    def _follow_trouble(self, open_node: OpenNode) -> None:
        if isinstance(open_node.trouble, FINAL):
            self._lose(open_node, open_node.trouble)
        self.reach_changed.emit()
