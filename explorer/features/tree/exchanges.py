"""Keeps a virtual host's exchanges and unroutable traffic current for the tree."""

import time

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from engine.api.routing import Exchange, Unrouted
from explorer.features.tree.marks import NodeMarks
from explorer.state.open_node import OpenNode
from explorer.state.tasks import Task

_PERIOD_SECONDS = 5.0  # that of the broker's statistics
_REST_PER_SECOND_OF_READING = 20  # so that a host with many bindings is asked less often


class ExchangeWatch(QObject):
    """Reads the exchanges that are worth a row, again and again while they are wanted.

    It always reads the unroutable traffic, for the node's marks.
    """

    read = Signal(object, object)  # the OpenNode, and a list of Exchange

    def __init__(self, open_node: OpenNode, marks: NodeMarks) -> None:
        super().__init__(open_node)
        self._open_node = open_node
        self._marks = marks
        self._is_wanted = True
        self._asked_at = 0.0
        self._exchanges: list[Exchange] = []
        self._task: Task | None = None
        self._rest = QTimer(self)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self.refresh)

    def set_wanted(self, is_wanted: bool) -> None:
        """Starts or stops reading the exchanges."""
        self._is_wanted = is_wanted
        self.refresh()

    def refresh(self) -> None:
        """Reads them now, in place of any read that is under way."""
        open_node = self._open_node
        if self._task:
            self._task.cancel()
        if open_node.is_closing:
            return
        self._asked_at = time.monotonic()
        is_wanted = self._is_wanted

        def read() -> tuple[Unrouted | None, list[Exchange]]:
            routing = open_node.node.routing
            return routing.unrouted(), routing.exchanges() if is_wanted else []

        self._task = open_node.queries.run(read, lambda both: self._take(*both), self._fail, self)

    def _take(self, unrouted: Unrouted | None, exchanges: list[Exchange]) -> None:
        self._marks.set_unrouted(unrouted, exchanges)
        if self._is_wanted:
            self._exchanges = [each for each in exchanges if _is_worth_a_row(each)]
            self.read.emit(self._open_node, self._exchanges)
        spent = time.monotonic() - self._asked_at
        self._rest.start(round(1000 * max(_PERIOD_SECONDS, spent * _REST_PER_SECOND_OF_READING)))

    def _fail(self, error: Exception) -> None:
        """Keeps the rows without their rates. The Exchanges tab gives the reason."""
        stale = [replace(each, rate_in=None, rate_out=None) for each in self._exchanges]
        self._marks.set_unrouted(None, [])
        self.read.emit(self._open_node, stale)
        self._rest.start(round(1000 * _PERIOD_SECONDS))


def _is_worth_a_row(exchange: Exchange) -> bool:
    """Whether an exchange gets a row. Those named amq.… do once they are in use."""
    return not exchange.name.startswith("amq.") or bool(exchange.bindings or exchange.rate_in)
