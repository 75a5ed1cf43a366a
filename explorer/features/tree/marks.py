"""What the tree says of a node's reach, alarms, alerts, services and unroutable messages."""

from collections import defaultdict
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from engine import MessagingError
from engine.api.routing import Exchange, Unrouted
from engine.model.wording import counted
from engine.service.alerts import Breach
from engine.service.bridges.model import BridgeState
from engine.service.definitions.supervisor import ServiceState
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Folder, Place
from explorer.text.automation import breach_text, runner_text
from explorer.text.clients import alarms_text
from explorer.text.flows import unrouted_text
from explorer.text.troubles import needs_the_user, state_text
from explorer.text.wording import one_line

_MOST_EXPLAINED = 8
_BRIDGE_WORDS = {
    BridgeState.STUCK: ("stuck", "danger"),
    BridgeState.MALFORMED: ("malformed", "danger"),
    BridgeState.WAITING: ("waiting", "second_series"),
    BridgeState.STOPPED: ("not running", "second_series"),
    BridgeState.UNAPPROVED: ("to approve", "second_series"),
}


class Concern(NamedTuple):
    """A warning on a row of the tree."""

    icon: str
    badge: str
    color: str  # a field of the theme's colours
    explanation: str


def reach_concern(error: MessagingError | None) -> Concern:
    """The warning for a node that is not reached: for that reason, or with None not yet."""
    if error is None:
        return Concern("node", state_text(error), "muted", "Connecting…")
    color = "danger" if needs_the_user(error) else "second_series"
    return Concern("alert", state_text(error), color, str(error))


class NodeMarks(QObject):
    """The warnings of one open node, worked out as they change so that painting is quick."""

    changed = Signal()

    def __init__(self, open_node: OpenNode) -> None:
        super().__init__(open_node)
        self._open_node = open_node
        self._own: dict[Place, list[Breach]] = {}
        self._within: dict[Place, list[Breach]] = {}  # its own, and those of all below it
        self._of_triggers: list[Concern] = []
        self._of_bridges: list[Concern] = []
        self._unrouted: dict[Place, Concern] = {}
        self._unplaced = False  # an alert has outrun the news of its queue
        open_node.services.alerts_changed.connect(self._follow_alerts)
        open_node.services.triggers_changed.connect(self._follow_triggers)
        open_node.services.bridges_changed.connect(self._follow_bridges)
        open_node.trouble_changed.connect(self.changed)
        open_node.alarms.changed.connect(self.changed)
        open_node.updated.connect(self._catch_up)

    def of(self, place: Place, expanded: bool) -> list[Concern]:
        """The warnings on a row, the most pressing first.

        A collapsed row has those below it too.
        """
        concerns, trouble = [], self._open_node.trouble
        if trouble:  # and so nothing is known of the rest
            return [] if place.folder or place.address else [reach_concern(trouble)]
        if breaches := (self._own if expanded else self._within).get(place):
            badge = counted(len(breaches), "alert") if len(breaches) > 1 else "alert"
            lines = map(breach_text, breaches[:_MOST_EXPLAINED])
            concerns.append(Concern("alert", badge, "danger", "\n".join(lines)))
        if place in self._unrouted and (place.folder or not expanded):
            concerns.append(self._unrouted[place])
        if place.folder or place.address:
            return concerns
        if alarms := self._open_node.alarms.raised:
            concerns.insert(0, Concern("alert", "blocked", "danger", alarms_text(alarms)))
        return concerns + self._of_triggers + self._of_bridges

    def set_unrouted(self, unrouted: Unrouted | None, exchanges: list[Exchange]) -> None:
        """Marks the exchanges' folder once any message was unroutable, and those that leak now."""
        self._unrouted, open_node = {}, self._open_node
        if unrouted and unrouted.count:
            explanation = one_line(unrouted_text(unrouted, exchanges))
            color = "danger" if unrouted.rate else "second_series"
            names = (None, *unrouted.leaks(exchanges))
            places = (Place(open_node, Folder.EXCHANGES, exchange=name) for name in names)
            concern = Concern("alert", "unroutable", color, explanation)
            self._unrouted = dict.fromkeys((Place(open_node), *places), concern)
        self.changed.emit()

    def _catch_up(self) -> None:
        if self._unplaced:
            self._follow_alerts()

    def _follow_alerts(self) -> None:
        self._own, self._within = defaultdict(list), defaultdict(list)
        breaches = self._open_node.services.situation.breaches
        self._unplaced = any(each.queue not in self._open_node.infos for each in breaches)
        for breach in breaches:
            self._own[Place(self._open_node, address=breach.queue)].append(breach)
            for place in self._way_up(breach.queue):
                self._within[place].append(breach)
        self.changed.emit()

    def _follow_triggers(self) -> None:
        services = self._open_node.services
        service_list = services.service_list
        waiting = len(service_list.having(ServiceState.UNAPPROVED))
        broken = [entry.name for entry in service_list.having(ServiceState.MALFORMED)] + [
            *services.failures
        ]
        self._of_triggers = []
        if services.unattended:
            self._warn("triggers not running", "second_series", runner_text(service_list))
        if waiting:
            words = f"{counted(waiting, 'trigger')} to approve"
            self._warn(words, "second_series", f"{words}, on the node's Triggers tab.")
        if broken:
            words = f"{counted(len(broken), 'trigger')} failing"
            self._warn(words, "danger", f"{words}: {one_line(', '.join(broken))}.")
        self.changed.emit()

    def _follow_bridges(self) -> None:
        self._of_bridges, reports = [], self._open_node.services.reports
        for state, (words, color) in _BRIDGE_WORDS.items():
            if names := [each.name for each in reports if each.status.state is state]:
                badge = f"{counted(len(names), 'bridge')} {words}"
                explanation = f"{badge}: {one_line(', '.join(names))}. See the node's Bridges tab."
                self._of_bridges.append(Concern("bridge", badge, color, explanation))
        self.changed.emit()

    def _warn(self, badge: str, color: str, explanation: str) -> None:
        self._of_triggers.append(Concern("trigger", badge, color, explanation))

    def _way_up(self, address: str) -> list[Place]:
        open_node, places = self._open_node, []
        info = open_node.infos.get(address)
        while info:
            places.append(Place(open_node, address=info.address))
            if folder := Folder.of(info):
                places.append(Place(open_node, folder))
            info = open_node.infos.get(info.parent or "")
        return [*places, Place(open_node)]
