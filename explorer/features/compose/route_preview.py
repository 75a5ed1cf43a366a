"""Shows where a message to an exchange will go, while it is being written."""

import time
from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from engine.api.routes import Properties, Route, route
from engine.api.routing import Topology
from explorer.shared.route_table import RouteTable
from explorer.state.open_node import OpenNode
from explorer.text.brokers import route_text
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, column

Question = tuple[
    str, str, Properties | None
]  # an exchange, a key, and properties if they are valid

_GLANCE_MILLISECONDS = 100
_FRESH_SECONDS = 5.0  # of the topology


class RoutePreview(QWidget):
    """The queues that a draft reaches, above each binding with why it matches or misses.

    `question` reads the draft. It is called often while the preview is in view.
    """

    def __init__(self, open_node: OpenNode, question: Callable[[], Question]) -> None:
        super().__init__()
        self._open_node, self._question = open_node, question
        self._topology, self._read_at = Topology({}), -_FRESH_SECONDS
        self._asked = ""
        self._is_working = False
        self.summary = ElidedLabel("strong")
        self.table = RouteTable()
        self.table.setFixedHeight(9 * self.fontMetrics().height())
        self.setLayout(column(self.summary, self.table, spacing=6))
        self._clock = QTimer(self)
        self._clock.timeout.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start(_GLANCE_MILLISECONDS)

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _follow(self) -> None:
        question, is_stale = self._question(), time.monotonic() - self._read_at > _FRESH_SECONDS
        if self._is_working or (repr(question) == self._asked and not is_stale):
            return
        self._asked, self._is_working = repr(question), True  # as text, 1 and True differ
        if is_stale:
            self._read_at = time.monotonic()

        def work() -> Route:
            if is_stale:
                self._topology = self._open_node.node.routing.topology()
            self._topology.check_publishable(question[0])
            return route(self._topology, *question)

        self._open_node.queries.run(work, self._show, self._fail, self)

    def _show(self, found: Route) -> None:
        self._is_working = False
        self.summary.setText(one_line(route_text(found)))
        self.table.show_steps(sorted(found.steps, key=lambda step: step.matches is False))

    def _fail(self, error: Exception) -> None:
        self._is_working = False
        self.summary.setText(one_line(str(error)))
        self.table.show_steps([])
