"""A node's Alerts tab."""

from collections import Counter

from engine.model.wording import counted
from engine.service.alerts import ALERTS, Alert, Breach, Measure
from engine.service.definitions.kinds import Stored
from explorer.features.automation.alert_editor import AlertEditor
from explorer.shared.definition_page import DefinitionPage
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Place, Workspace
from explorer.text.automation import breach_text, limit_text
from explorer.text.wording import one_line, recent_time_text
from explorer.widgets.dialog import Dialog
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (Column("Alert", 24), Column("State", 16), Column("Queue", 16), Column("When it has", 0))
_BREACH_COLUMNS = (Column("Since", 15, muted=True), Column("Alert", 25), Column("What", 0))
_QUIET, _UNKNOWN = "Quiet", "Unknown"


class AlertPage(DefinitionPage[Stored[Alert]]):
    """The Alerts tab: a node's alerts, above the queues that are past a limit now."""

    NOUN = "alert"

    def __init__(self, workspace: Workspace) -> None:
        model = ListModel[Stored[Alert]](_COLUMNS, self._cells, lambda stored: stored.name)
        super().__init__(workspace, TintedTable(model, "Alerts", 1, self._tint))
        self._raised = Counter[str]()  # by name: for how many queues
        self._without_queue = frozenset[str]()
        self._is_unknown = False
        self.breaches = TintedTable[Breach](
            ListModel(_BREACH_COLUMNS, _breach_cells, lambda breach: breach),
            "Raised now",
            2,
            lambda _: "danger",
        )
        self.breaches.opened.connect(self._open)
        self.lay_out((), "Raised now", self.breaches)

    def listen(self, open_node: OpenNode) -> None:
        open_node.services.alerts_changed.connect(self.refresh)
        open_node.trouble_changed.connect(self.refresh)

    def fill(self, open_node: OpenNode) -> None:
        situation = open_node.services.situation
        self._is_unknown = bool(open_node.trouble)
        breaches = () if self._is_unknown else situation.breaches
        self._raised = Counter(breach.name for breach in breaches)
        self._without_queue = situation.without_queue
        queues = len({breach.queue for breach in breaches})
        self.summary.setText(f"Raised for {counted(queues, 'queue')}." if queues else "")
        hint = "An alert tells you when a queue grows deep, falls behind or has dead letters."
        self.table.present(situation.alerts, "alert", "No alerts yet", hint)
        if self._is_unknown:
            self.breaches.present((), "alert", _UNKNOWN, "The node is out of reach.")
        else:
            newest_first = sorted(breaches, key=lambda breach: -breach.since)
            self.breaches.present(
                newest_first, "check", "All is quiet", "No queue is past a limit."
            )

    def editor(self, open_node: OpenNode, stored: Stored[Alert] | None) -> Dialog:
        return AlertEditor(self, open_node, stored)

    def remove(self, open_node: OpenNode, name: str) -> None:
        ALERTS.remove(open_node.node, name)

    def _cells(self, stored: Stored[Alert]) -> tuple[str, ...]:
        name, state, alert = one_line(stored.name), self._state(stored), stored.value
        if alert is None:
            return name, state, "", one_line(stored.problem)
        return name, state, one_line(alert.queue or "Every queue"), limit_text(alert)

    def _state(self, stored: Stored[Alert]) -> str:
        if stored.value is None:
            return "Malformed"
        if self._is_unknown:
            return _UNKNOWN
        if stored.name in self._without_queue:
            return "No such queue"
        count = self._raised[stored.name]
        if count > 1:
            return f"Raised for {count:,}"
        return "Raised" if count else _QUIET

    def _tint(self, stored: Stored[Alert]) -> str:
        return "muted" if self._state(stored) in (_QUIET, _UNKNOWN) else "danger"

    def _open(self, row: int) -> None:
        breach = self.breaches.list.items[row]
        is_dead = breach.alert.measure is Measure.DEAD_LETTERS
        address = f"{breach.queue.partition(';')[0]};deadletter" if is_dead else breach.queue
        if open_node := self.workspace.open_node:
            self.workspace.go(Place(open_node, address=address))


def _breach_cells(breach: Breach) -> tuple[str, ...]:
    return recent_time_text(breach.since), one_line(breach.name), breach_text(breach)
