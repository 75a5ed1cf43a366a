"""The virtual hosts of a RabbitMQ broker. Each opens as a node of its own."""

from engine.api.routing import Routing
from engine.model.wording import counted
from explorer.features.brokers.routing_page import Change, RoutingPage
from explorer.state.workspace import Workspace
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.fields import Text
from explorer.widgets.table_model import Column, ListModel

Host = tuple[str, str]  # its name and its URL


class VirtualHostPage(RoutingPage[Host]):
    """The Virtual Hosts tab, which creates, opens and deletes them."""

    WHEN_EMPTY = ("node", "No virtual hosts", "This user may see none.")

    def __init__(self, workspace: Workspace) -> None:
        columns = (Column("Virtual host", 22), Column("URL", 0, muted=True))
        model = ListModel[Host](columns, lambda host: (one_line(host[0]), host[1]), tuple)
        super().__init__(workspace, model, "Virtual hosts")
        self._total = ElidedLabel("muted")
        self.open = button("Open as a Node", self._open)
        self.new = button("New Virtual Host…", self._create)
        self.delete = button("Delete…", self._delete)
        bar = row(self._total, self.open, self.new, self.delete, spacing=4, margins=(14, 8, 12, 4))
        self.setLayout(column(bar, self.table, spacing=0))
        self.table.picked.connect(self.describe)
        self.table.opened.connect(self._open)

    def read(self, routing: Routing) -> list[Host]:
        return sorted(routing.virtual_hosts().items())

    def describe(self) -> None:
        host, open_node = self.selected, self.workspace.open_node
        is_another = bool(host and open_node and host[1] != open_node.node.location)
        count = len(self.model.items)
        self._total.setText(counted(count, "virtual host") if count else "")
        self.open.setEnabled(is_another)
        self.new.setEnabled(self.workspace.is_writable)
        self.delete.setEnabled(self.workspace.is_writable and is_another)

    def _open(self) -> None:
        if host := self.selected:
            self.workspace.open_file(host[1])

    def _create(self) -> None:
        name = Text()

        def read() -> tuple[Change, str]:
            typed = name.text()
            return lambda r: r.create_virtual_host(typed), f"Created the virtual host “{typed}”."

        self.ask("New Virtual Host", "Create", [("&Name", name)], read)

    def _delete(self) -> None:
        if host := self.selected:
            name = host[0]
            self.confirm(
                "Delete",
                f"Delete the virtual host “{name}”?",
                "This is final. Its exchanges, policies and permissions go with it. "
                "One that has queues is refused.",
                lambda routing: routing.delete_virtual_host(name),
                f"Deleted the virtual host “{name}”.",
            )
