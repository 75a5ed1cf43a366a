"""The form for one alert."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine import Capability, InvalidSetting, QueueKind
from engine.service.alerts import ALERTS, Alert, Measure
from engine.service.definitions.kinds import Stored
from explorer.shared.definition_editor import DefinitionEditor, whole
from explorer.state.open_node import OpenNode
from explorer.widgets.dialog import form
from explorer.widgets.fields import SECONDS, Amount, Dropdown

_MEASURES = {
    "Depth": Measure.DEPTH,
    "Age of the oldest message": Measure.AGE,
    "Dead letters": Measure.DEAD_LETTERS,
}


class AlertEditor(DefinitionEditor):
    """Creates or changes an alert: a queue, a measure and its limit."""

    def __init__(self, parent: QWidget, open_node: OpenNode, stored: Stored[Alert] | None) -> None:
        super().__init__(parent, open_node, "Alert", stored)
        alert = (stored.value if stored else None) or Alert(Measure.DEPTH, 1000)
        is_age = alert.measure is Measure.AGE
        self.queue = self.queue_field(alert.queue, "Every queue")
        measures = _MEASURES if open_node.can(Capability.TRACING) else {"Depth": Measure.DEPTH}
        self.measure = Dropdown(measures, alert.measure)
        self.count = Amount("The limit", 1 if is_age else whole(alert.limit), "")
        self.age = Amount("The limit", whole(alert.limit) if is_age else 300, "", SECONDS)
        self._form = form(
            ("&Queue", self.queue),
            ("&When its", self.measure),
            ("&Reaches", self.count),
            ("R&eaches", self.age),
            ("&Name", self.name),
        )
        self.lay_out(self._form, None)
        self.setMinimumWidth(440)
        self.measure.currentIndexChanged.connect(self._offer_fields)
        self._offer_fields()
        self.queue.setFocus()

    def saving(self) -> Callable[[], object]:
        measure, queue = self.measure.value(), self.queue.text().strip() or None
        limit = (self.age if measure is Measure.AGE else self.count).value()
        alert = Alert(measure, limit or 0, queue)
        name = self.chosen_name(f"{measure.capitalize()} of {queue or 'any queue'}")
        node, replacing = self.open_node.node, self.replacing

        def save() -> None:
            if queue and node.open(queue).info().kind is QueueKind.TOPIC:
                raise InvalidSetting("A topic keeps no messages. Use one of its subscriptions.")
            ALERTS.save(node, name, alert, replacing)

        return save

    def _offer_fields(self) -> None:
        is_age = self.measure.value() is Measure.AGE
        self._form.setRowVisible(self.age, is_age)
        self._form.setRowVisible(self.count, not is_age)
        self.fit()
