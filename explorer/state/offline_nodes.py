"""The nodes that belong in the tree but are not open, and the attempts to open them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from engine import MessagingError, Node
from engine.backends import is_remote, parse_url
from explorer.home import connect_to
from explorer.state.tasks import Tasks
from explorer.text.troubles import needs_the_user

RETRY_MILLISECONDS = 3000


class OfflineNode(QObject):
    """A node that has a row in the tree but is not open, and why not."""

    def __init__(self, url: str, name: str, go: str | None, parent: QObject) -> None:
        super().__init__(parent)
        self.url = url  # as it was given, so with any fingerprint
        self.remote = parse_url(url) if is_remote(url) else None
        self.location = str(self.remote or url)
        self.name = name or (self.remote.name if self.remote else Path(url).stem)
        self.go = go  # as for `Workspace.open_file`
        self.error: MessagingError | None = None  # None until an attempt has failed


class OfflineNodes(QObject):
    """Keeps trying to open the offline nodes, and passes each that opens to `found`."""

    added = Signal(object)
    changed = Signal(object)
    removed = Signal(object)

    def __init__(self, found: Callable[[Node, str | None], object], parent: QObject) -> None:
        super().__init__(parent)
        self.all: dict[str, OfflineNode] = {}
        self._found = found
        self._tasks = Tasks(None, self)  # so that none waits for another, nor quitting for any

    def add(self, url: str, name: str, go: str | None, error: MessagingError | None = None) -> None:
        """Adds a node. Without `error`, it is tried at once."""
        offline_node = OfflineNode(url, name, go, self)
        self.remove(offline_node.location)
        self.all[offline_node.location] = offline_node
        self.added.emit(offline_node)
        if error:
            self._fail(offline_node, error)
        else:
            self._try(offline_node)

    def remove(self, location: str) -> None:
        """Forgets the node at this location, if it is among them."""
        if offline_node := self.all.pop(location, None):
            self.removed.emit(offline_node)
            offline_node.deleteLater()

    def stop(self) -> None:
        """Makes no more attempts, and ignores those under way."""
        self._tasks.stop()

    def _try(self, offline_node: OfflineNode) -> None:
        def found(node: Node) -> None:
            self._found(node, offline_node.go)
            self.remove(offline_node.location)  # a file's path may have led to another

        url, failed = offline_node.url, partial(self._fail, offline_node)
        self._tasks.run(lambda: connect_to(url), found, failed, offline_node)

    def _fail(self, offline_node: OfflineNode, error: MessagingError) -> None:
        offline_node.error = error
        offline_node.go = None  # by the time that it is back, the user is elsewhere
        self.changed.emit(offline_node)
        if not needs_the_user(error):
            QTimer.singleShot(RETRY_MILLISECONDS, offline_node, lambda: self._try(offline_node))
