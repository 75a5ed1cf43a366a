"""The alarms of a broker, kept current."""

from PySide6.QtCore import QObject, Signal

from engine import Alarm, Node
from explorer.state.tasks import Tasks
from explorer.widgets.basics import delay

PERIOD_SECONDS = 3.0


class Alarms(QObject):
    """Asks a broker for its alarms from `start` on, with a rest after each answer."""

    changed = Signal()

    def __init__(self, node: Node, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.raised: list[Alarm] | None = []  # None if the broker did not say
        self._node = node
        self._tasks = tasks
        self._rest = delay(self, self.start, round(PERIOD_SECONDS * 1000))

    def start(self) -> None:
        """Asks now, and so on until the tasks are stopped."""
        self._tasks.run(self._node.alarms, self._take, lambda _: self._take(None), self)

    def _take(self, raised: list[Alarm] | None) -> None:
        self._rest.start()
        if raised != self.raised:
            self.raised = raised
            self.changed.emit()
