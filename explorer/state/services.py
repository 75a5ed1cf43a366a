"""Runs the services of one open node, and keeps what they report."""

from collections import deque
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from engine import Node
from engine.service.alerts import Situation
from engine.service.bridges.model import Bridge
from engine.service.bridges.register import Bridges, Report
from engine.service.definitions.supervisor import Register, ServiceList, ServiceState
from engine.service.host import (
    AlertsChanged,
    BridgesChanged,
    ServiceEvent,
    ServiceHost,
    TriggersChanged,
)
from engine.service.triggers.model import TRIGGERS, Firing, Outcome, Trigger
from explorer.home import home
from explorer.state.tasks import Failed, Tasks
from explorer.widgets.basics import delay

KEPT_FIRINGS = 500
_FRAME_MILLISECONDS = 100


class Services(QObject):
    """Hosts a node's services in the window, and keeps their news for the window's thread."""

    triggers_changed = Signal()
    bridges_changed = Signal()
    alerts_changed = Signal()
    noticed = Signal(object)  # the Firings that the user is to be told of
    alerted = Signal(object)  # the Breaches that have just started

    def __init__(self, node: Node, changes: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.register = Register(node, TRIGGERS, home())
        self.service_list = ServiceList[Trigger]()
        self.firings: deque[Firing] = deque(maxlen=KEPT_FIRINGS)  # the newest first
        self.failures: dict[str, Firing] = {}  # of the triggers whose latest firing failed
        self.bridges = Bridges(node, home())
        self.bridge_service_list = ServiceList[Bridge]()
        self.reports: tuple[Report, ...] = ()  # of the bridges
        self.situation = Situation()
        self._changes = changes
        # A trigger may fire thousands of times a second, so firings are taken in by the frame.
        self._fresh: deque[Firing] = deque()
        self._awaited = False
        self._frame = delay(self, self._take_firings, _FRAME_MILLISECONDS)
        self.host = ServiceHost(node, home=home(), report=self._hear)

    @property
    def unattended(self) -> bool:
        """Whether the node has triggers that are on, but that no process is running."""
        return bool(self.service_list.having(ServiceState.ON)) and not self.service_list.runner

    def change(
        self,
        work: Callable[[], object],
        done: Callable[[object], object] | None = None,
        failed: Failed | None = None,
        owner: QObject | None = None,
    ) -> None:
        """Changes definitions or approvals on a worker, and puts the change into force."""

        def in_force() -> None:
            work()
            self.host.refresh()

        self._changes.run(in_force, done, failed, owner)

    def follow_mode(self) -> None:
        """Stops or starts the services, after the node has become read-only or writable."""
        self.change(lambda: None)

    def close(self) -> None:
        """Stops the services. It waits for them, so call it on a worker."""
        self.host.close()

    def _hear(self, event: ServiceEvent) -> None:
        """Passes an event from any thread to the window's."""
        if not isinstance(event, Firing):
            self._changes.post(None, self._take, event)
            return
        self._fresh.append(event)
        if not self._awaited:
            self._awaited = True
            self._changes.post(None, self._frame.start)

    def _take(self, event: ServiceEvent) -> None:
        match event:
            case TriggersChanged(service_list):
                self.service_list = service_list
                self.triggers_changed.emit()
            case BridgesChanged(bridge_service_list, reports):
                self.bridge_service_list, self.reports = bridge_service_list, reports
                self.bridges_changed.emit()
            case AlertsChanged(situation, started):
                self.situation = situation
                self.alerts_changed.emit()
                if started:
                    self.alerted.emit(started)

    def _take_firings(self) -> None:
        self._awaited = False
        news = []
        for firing in [self._fresh.popleft() for _ in range(len(self._fresh))]:
            self.firings.appendleft(firing)
            was_failing = self.failures.pop(firing.trigger, None)
            if firing.outcome is Outcome.FAILED:
                self.failures[firing.trigger] = firing
            if firing.outcome is Outcome.NOTICE or (
                firing.outcome is Outcome.FAILED and not was_failing
            ):
                news.append(firing)
        self.triggers_changed.emit()
        if news:
            self.noticed.emit(news)
