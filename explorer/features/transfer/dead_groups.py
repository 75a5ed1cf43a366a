"""A queue's dead letters by reason and origin."""

from array import array
from collections.abc import Callable, Sequence

from engine.model.wording import counted
from engine.operations.dead_letters import DeadLetterGroups, Group
from engine.query.fields import Field, Origin
from explorer.features.transfer.actions import replay
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.selection import Selection
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line, recent_time_text
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.table_model import Column, ListModel


class DeadGroups(LiveList[Group]):
    """The By Reason tab, which shows or replays a whole group of dead letters."""

    WHEN_EMPTY = (
        "deadletter",
        "No dead letters",
        "They are grouped here by why and where they died.",
    )

    def __init__(self, workspace: Workspace) -> None:
        columns = (
            Column("Messages", 9, numeric=True),
            Column("Reason", 0),
            Column("Died in", 14),
            Column("Latest", 15, muted=True),
        )
        self._grouping = DeadLetterGroups()
        model = ListModel[Group](columns, _cells, lambda each: (each.reason, each.origin))
        super().__init__(workspace, model, "Dead letters by reason")
        self._total = ElidedLabel("muted")
        self.inspect = button("Show Messages", self._narrow)
        self.replay = button(
            "Replay Group…", lambda: self._replay(self.selected_items()), "primary"
        )
        self.replay_all = button("Replay All…", lambda: self._replay(self.model.items))
        buttons = row(self.inspect, self.replay, self.replay_all, spacing=4)
        self.setLayout(
            column(row(self._total, buttons, margins=(14, 8, 12, 4)), self.table, spacing=0)
        )
        self.table.picked.connect(self.describe)
        self.table.opened.connect(self._narrow)

    def restart(self) -> None:
        self._grouping = DeadLetterGroups()
        super().restart()

    def reader(self) -> tuple[OpenNode, Callable[[], list[Group]]] | None:
        open_node, info, grouping = self.workspace.open_node, self.workspace.info, self._grouping
        if not (open_node and info):
            return None
        # On a broker, any queue may hold dead letters among other messages.
        return open_node, lambda: [
            g
            for g in grouping.groups(open_node.listed(info))
            if g.origin or open_node.has_live_lists
        ]

    def describe(self) -> None:
        groups, writable = self.model.items, self.workspace.is_writable
        count = sum(len(each.keys) for each in groups)
        self._total.setText(f"{counted(count, 'dead letter')} in {counted(len(groups), 'group')}")
        self.inspect.setEnabled(bool(self.selected_items()))
        self.replay.setEnabled(writable and bool(self.selected_items()))
        self.replay_all.setEnabled(writable and bool(groups))

    def _narrow(self) -> None:
        for group in self.selected_items():
            for name, text in (("destination", group.origin), ("reason", group.reason)):
                self.workspace.narrowing.emit(Field(Origin.HEADER, name), text or None)
            self.workspace.page_asked.emit("Messages")

    def _replay(self, groups: Sequence[Group]) -> None:
        open_node, info, keys = self.workspace.open_node, self.workspace.info, array("q")
        for group in groups:
            keys += group.keys
        if open_node and info:
            replay(self, self.workspace, Selection(open_node, info, keys))


def _cells(group: Group) -> tuple[str, ...]:
    return (
        f"{len(group.keys):,}",
        one_line(group.reason),
        group.origin,
        "unknown" if group.last_at is None else recent_time_text(group.last_at),
    )
