"""Who did what to a node."""

from collections.abc import Callable

from engine import Action
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line, recent_time_text
from explorer.widgets.basics import column
from explorer.widgets.table_model import Column, ListModel

_MOST_SHOWN = 2000


class LogPage(LiveList[Action]):
    """The Log tab: a node's latest actions, and who did each."""

    WHEN_EMPTY = ("journal", "Nothing has been done yet", "Changes to queues are listed here.")

    def __init__(self, workspace: Workspace) -> None:
        columns = (Column("When", 15, muted=True), Column("What", 0), Column("Who", 26, muted=True))
        super().__init__(workspace, ListModel(columns, _cells, lambda each: each.id), "Log")
        self.setLayout(column(self.table))

    def reader(self) -> tuple[OpenNode, Callable[[], list[Action]]] | None:
        open_node = self.workspace.open_node
        return (open_node, lambda: open_node.node.actions.log(_MOST_SHOWN)) if open_node else None


def _cells(action: Action) -> tuple[str, ...]:
    summary = one_line(action.summary)
    return recent_time_text(action.at), summary[0].upper() + summary[1:], one_line(action.who)
