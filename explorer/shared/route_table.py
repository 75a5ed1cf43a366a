"""The steps of a message's route through RabbitMQ's exchanges."""

from collections.abc import Sequence

from engine.api.routes import RouteStep
from explorer.text.brokers import step_cells
from explorer.text.wording import one_line
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (
    Column("Exchange", 12, muted=True),
    Column("To", 18),
    Column("By", 16),
    Column("Matches", 9),
    Column("Why", 0),
)
_TINTS = {True: "accent", False: "muted", None: "second_series"}


class RouteTable(TintedTable[RouteStep]):
    """A row for each binding, with why it matches or misses."""

    def __init__(self) -> None:
        model = ListModel[RouteStep](_COLUMNS, lambda step: list(map(one_line, step_cells(step))))
        super().__init__(model, "Route", 3, lambda step: _TINTS[step.matches])

    def show_steps(self, steps: Sequence[RouteStep]) -> None:
        """Lists these steps. If they are as before, the user's place stays."""
        if list(steps) != self.list.items:
            self.list.set_items(steps)
