"""Who is connected to a node, or who uses one of its queues."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from engine import Client, Node
from engine.model.wording import counted
from explorer.shared.live_list import LiveList
from explorer.state.open_node import OpenNode
from explorer.state.workspace import Workspace
from explorer.text import clients as text
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, button, column, label, row
from explorer.widgets.dialog import Confirmation
from explorer.widgets.fields import Text
from explorer.widgets.table_model import Column, ListModel

_BROKER_REST_SECONDS = 2.0
_NUMERIC = (text.HEADINGS.age, text.HEADINGS.prefetch, text.HEADINGS.unacknowledged)
_MUTED = (text.HEADINGS.host, text.HEADINGS.by, text.HEADINGS.age, text.HEADINGS.notes)
_WIDEST = 22  # in digits


class ClientRow(NamedTuple):
    """A client with one of its subscriptions, as it is shown and as it is searched."""

    client: Client
    number: int
    cells: text.ClientCells
    folded: str


class _Reading(list[ClientRow]):
    """The rows that a worker has read, with all else that takes time to work out."""

    def __init__(self, node: Node, queue: str | None) -> None:
        clients = node.clients(queue)
        super().__init__(
            ClientRow(client, number, cells, " ".join(cells).casefold())
            for client in text.in_order(clients)
            for number, cells in enumerate(text.client_cells(client))
        )
        self.caveat = one_line(clients.caveat)
        self.total = counted(len(clients), "client")
        cells = [each.cells for each in self]
        self.widths = {
            position: min(max(len(each[position]) for each in (text.HEADINGS, *cells)), _WIDEST)
            for position in text.used_columns(cells, queue)
        }


class ClientList(LiveList[ClientRow]):
    """The node's Clients tab or, if `narrowed`, the tab of those who use the selected queue."""

    def __init__(self, workspace: Workspace, narrowed: bool) -> None:
        model = ListModel[ClientRow]((), self._cells, lambda each: (each.client.id, each.number))
        super().__init__(workspace, model, "Clients")
        self._narrowed = narrowed
        self._reading: _Reading | None = None
        self._widths: dict[int, int] = {}
        self.total = ElidedLabel("muted")
        self.caveat = label(role="muted", wrap=True)
        self.caveat.setContentsMargins(14, 6, 14, 8)
        self.filter = Text(hint="Filter")
        self.filter.setAccessibleName("Filter the clients")
        self.filter.setMaximumWidth(200)
        self.dismiss = button("Close…", self._ask_to_close)
        top = row(self.total, self.filter, self.dismiss, margins=(14, 8, 12, 4))
        self.setLayout(column(top, self.table, self.caveat, spacing=0))
        self.table.picked.connect(self.describe)
        self.filter.textChanged.connect(self._show)
        workspace.reach_changed.connect(self._follow_reach)

    def reader(self) -> tuple[OpenNode, Callable[[], list[ClientRow]]] | None:
        open_node, info = self.workspace.open_node, self.workspace.info
        if not open_node or (self._narrowed and not info):
            return None
        self.least_rest = 0 if open_node.has_live_lists else _BROKER_REST_SECONDS
        queue = info.address if info and self._narrowed else None
        return open_node, partial(_Reading, open_node.node, queue)

    def restart(self) -> None:
        self._forget()
        self._widths = dict.fromkeys(self._widths, 0)
        self.table.empty.hide()
        super().restart()

    def present(self, items: list[ClientRow]) -> None:
        assert isinstance(items, _Reading)
        self._reading = items
        # A column never shrinks, so that the table stays still while clients come and go.
        widths = {at: max(width, self._widths.get(at, 0)) for at, width in items.widths.items()}
        if widths != self._widths:
            self._widths = widths
            self.table.set_columns([_column(*each) for each in widths.items()])
        self._show()

    def describe(self) -> None:
        client = self.selected.client if self.selected else None
        if not self.workspace.is_writable:
            hindrance = "The node is open as read-only."
        elif client and not client.can_close:
            hindrance = "This program uses the node's file, so it has no connection to close."
        else:
            hindrance = ""
        self.dismiss.setEnabled(bool(client) and not hindrance)
        self.dismiss.setToolTip(hindrance or "End the selected client's connection")

    def report(self, error: Exception) -> None:
        self._forget()
        self.table.empty.say("alert", "The clients are unknown", one_line(str(error)))

    def _follow_reach(self) -> None:
        if (open_node := self.workspace.open_node) and open_node.trouble:
            self.report(open_node.trouble)

    def _forget(self) -> None:
        self._reading = None
        self.model.set_items([])
        self.total.setText("")
        self.caveat.hide()

    def _cells(self, item: ClientRow) -> list[str]:
        return [item.cells[position] for position in self._widths]

    def _show(self) -> None:
        if (reading := self._reading) is None:
            return
        wanted, say = self.filter.text().strip().casefold(), self.table.empty.say
        self.model.set_items([each for each in reading if wanted in each.folded])
        self.total.setText(reading.total if reading else "")
        self.caveat.setText(reading.caveat)
        self.caveat.setVisible(bool(reading and reading.caveat))
        if self.model.items:
            self.table.empty.hide()
        elif reading:
            say("search", "No client matches", "Change or clear the filter.")
        elif reading.caveat:
            say("client", "The clients are unknown", reading.caveat)
        elif self._narrowed:
            say("client", "Nobody uses this queue now", "Its consumers are listed here.")
        else:
            say("client", "Nobody is connected", "Programs, windows and linked nodes show here.")
        self.describe()

    def _ask_to_close(self) -> None:
        selected, open_node = self.selected, self.workspace.open_node
        if not (selected and open_node):
            return
        client, node = selected.client, open_node.node

        def done(was_there: bool) -> None:
            self.workspace.said.emit(text.closed_text(client, was_there))

        prompt = Confirmation(
            self,
            "Close Connection",
            lambda: open_node.changes.run(partial(node.close_client, client), done),
        )
        held = None if self._narrowed else client.unacknowledged  # it may use other queues too
        question = f"Close the connection of {one_line(client.title)}?"
        prompt.ask(question, text.closing_text(node, held))
        prompt.open()


def _column(position: int, width: int) -> Column:
    title = text.HEADINGS[position]
    return Column(title, width + 1, title in _NUMERIC, title in _MUTED)
