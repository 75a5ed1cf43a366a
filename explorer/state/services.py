"""The triggers, bridges and alerts of one open node: runs them, and keeps what they report."""

from collections import deque
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from engine import Capability, Node
from engine.service.alerts import AlertWatch, Breach, Situation
from engine.service.bridges.model import Bridge
from engine.service.bridges.register import Bridges, Report
from engine.service.bridges.running import BridgeSupervisor
from engine.service.definitions.supervisor import Register, ServiceList, ServiceState
from engine.service.poller import NodePoller
from engine.service.triggers.model import TRIGGERS, Firing, Outcome, Trigger
from engine.service.triggers.running import trigger_duty
from explorer.home import home
from explorer.state.tasks import Failed, Tasks
from explorer.widgets.basics import delay

KEPT_FIRINGS = 500
_FRAME_MILLISECONDS = 100


class Services(QObject):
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
        self._patrols: list[NodePoller] = [
            AlertWatch(node, lambda *news: changes.post(None, self._alert, *news))
        ]
        if Capability.HOSTING in node.capabilities:
            staff = partial(changes.post, None, self._staff)
            self._patrols.append(trigger_duty(node, home(), staff, self._fired))
            self._patrols.append(
                BridgeSupervisor(node, home(), partial(changes.post, None, self._bridged))
            )
        for patrol in self._patrols:
            patrol.start()

    @property
    def unattended(self) -> bool:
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
            for patrol in self._patrols:
                patrol.refresh()

        self._changes.run(in_force, done, failed, owner)

    def follow_mode(self) -> None:
        self.change(lambda: None)

    def close(self) -> None:
        """Off the window's thread."""
        for patrol in self._patrols:
            patrol.close()

    def _staff(self, service_list: ServiceList[Trigger]) -> None:
        self.service_list = service_list
        self.triggers_changed.emit()

    def _bridged(self, service_list: ServiceList[Bridge], reports: tuple[Report, ...]) -> None:
        self.bridge_service_list, self.reports = service_list, reports
        self.bridges_changed.emit()

    def _fired(self, firing: Firing) -> None:
        """On any thread."""
        self._fresh.append(firing)
        if not self._awaited:
            self._awaited = True
            self._changes.post(None, self._frame.start)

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

    def _alert(self, situation: Situation, started: list[Breach]) -> None:
        self.situation = situation
        self.alerts_changed.emit()
        if started:
            self.alerted.emit(started)
