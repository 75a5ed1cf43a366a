"""The window's own server for one open node."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from engine import MessagingError
from engine.api.backend import DEFAULT_PORT
from engine.api.clients import SERVER_CLAIM
from engine.service.serving_state import Endpoint, served_at
from engine.service.users import User, Users
from explorer.home import home
from explorer.state.open_node import OpenNode

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class ServerStatus:
    """Where a node is served, by whom, and who may log in."""

    endpoint: Endpoint | None = None
    other: str | None = None  # who serves the node, if not this window
    users: dict[str, User] = field(default_factory=dict)


class Host(QObject):
    """Serves one open node from this window.

    It starts and stops among the node's changes, which run in order and before it closes.
    """

    changed = Signal()

    def __init__(self, open_node: OpenNode) -> None:
        super().__init__(open_node)
        self.address = LOOPBACK, DEFAULT_PORT  # the last that was asked for
        self.wanted = False
        self.problem = ""
        self._open_node = open_node
        self._stop: Callable[[], None] | None = None
        open_node.closing.connect(self.stop)

    def start(self, host: str, port: int) -> None:
        """Starts to serve, and emits `changed` once that has worked or failed."""
        self.address, self.wanted, self.problem = (host, port), True, ""
        self._open_node.changes.run(lambda: self._serve(host, port), self._done, self._fail, self)

    def stop(self) -> None:
        """Stops serving, if it was started."""
        if self.wanted:
            self.wanted = False
            self._open_node.changes.run(self._end, self._done, self._fail, self)

    def status(self) -> ServerStatus:
        """Reads how the node is served now, on a worker."""
        node = self._open_node.node
        other = None if self._stop or self.wanted else node.claimant(SERVER_CLAIM)
        return ServerStatus(served_at(node), other, Users(node, home()).all())

    def _serve(self, host: str, port: int) -> None:
        from engine.service.serving import Serving  # the window opens sooner without it

        self._stop = Serving(self._open_node.node, home(), host, port).close

    def _end(self) -> None:
        if self._stop:
            self._stop()
        self._stop = None

    def _done(self, _: None) -> None:
        self.changed.emit()

    def _fail(self, error: MessagingError) -> None:
        self.stop()
        self.problem = str(error)
        self.changed.emit()
