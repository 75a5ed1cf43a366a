"""Who is connected to the node, and what each has subscribed to."""

import time
from collections.abc import Callable
from functools import partial

from engine import Capability
from engine.model.wording import counted
from engine.service.connections import Connection, connections, disconnect
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text.wording import duration_text, one_line
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.table_model import Column, ListModel

# A connection, with the number of the subscription that the row shows.
ConnectionRow = tuple[Connection, int]


class ConnectionList(LiveList[ConnectionRow]):
    """The Connections tab of the Server page, with a row for each subscription."""

    WHEN_EMPTY = ("queue", "Nobody is connected", "Programs, windows and linked nodes show here.")

    def __init__(self, workspace: Workspace) -> None:
        columns = (
            Column("User", 9),
            Column("From", 15, muted=True),
            Column("By", 10, muted=True),
            Column("For", 7, numeric=True, muted=True),
            Column("Subscription", 0),
        )
        model = ListModel[ConnectionRow](columns, _cells, lambda item: (item[0].id, item[1]))
        super().__init__(workspace, model, "Connections")
        self.total = ElidedLabel("muted")
        self.dismiss = button("Disconnect", self._disconnect)
        top = row(self.total, self.dismiss, margins=(14, 8, 12, 4))
        self.setLayout(column(top, self.table, spacing=0))
        self.table.picked.connect(self.describe)

    def reader(self) -> tuple[OpenNode, Callable[[], list[ConnectionRow]]] | None:
        open_node = self.workspace.open_node
        if not (open_node and Capability.HOSTING in open_node.node.capabilities):
            return None
        return open_node, lambda: [
            (each, number)
            for each in connections(open_node.node)
            for number in range(len(each.subscriptions) or 1)
        ]

    def describe(self) -> None:
        firsts = [each for each, number in self.model.items if number == 0]
        subscriptions = counted(sum(len(each.subscriptions) for each in firsts), "subscription")
        self.total.setText(f"{counted(len(firsts), 'connection')}, {subscriptions}")
        self.dismiss.setEnabled(self.workspace.is_writable and bool(self._selected()))

    def _selected(self) -> set[Connection]:
        return {connection for connection, _ in self.selected_items()}

    def _disconnect(self) -> None:
        if open_node := self.workspace.open_node:
            for connection in self._selected():
                open_node.changes.run(partial(disconnect, open_node.node, connection))


def _cells(item: ConnectionRow) -> tuple[str, ...]:
    connection, number = item
    subscription = one_line(connection.subscriptions[number]) if connection.subscriptions else ""
    if number:
        return "", "", "", "", subscription
    kind = f"{connection.kind}, TLS" if connection.encrypted else connection.kind
    age = duration_text(max(0, round(time.time() - connection.since)))
    return one_line(connection.user), connection.peer, kind, age, subscription
