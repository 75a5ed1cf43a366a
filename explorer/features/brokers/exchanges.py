"""A RabbitMQ virtual host's exchanges, and the bindings of the selected one."""

from PySide6.QtWidgets import QLayout, QWidget

from engine.api.routing import EXCHANGE_TYPES, Binding, Exchange, Routing
from engine.model.wording import counted
from explorer.features.brokers.routing_page import Change, RoutingPage
from explorer.state.workspace import Folder, Place, Workspace
from explorer.text.brokers import (
    arguments_text,
    destination_text,
    exchange_name,
    exchange_rates,
    target_text,
)
from explorer.text.flows import unrouted_text
from explorer.text.wording import one_line
from explorer.widgets.basics import ElidedLabel, button, column, row
from explorer.widgets.fields import Dropdown, Text
from explorer.widgets.notices import Banner
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.value_table import ValueTable

_COLUMNS = (
    Column("Exchange", 0),
    Column("Type", 12),
    Column("Lasts", 18, muted=True),
    Column("Bindings", 10, numeric=True),
    Column("In/s", 8, numeric=True),
    Column("Out/s", 8, numeric=True),
)
_BINDING_COLUMNS = (Column("To", 28), Column("Key", 24), Column("Arguments", 0, muted=True))
_BAR = (14, 8, 12, 4)
_ANY_HEIGHT = 2**24 - 1  # Qt's own limit


class ExchangePage(RoutingPage[Exchange]):
    """The Exchanges tab, which creates, deletes, binds and unbinds exchanges.

    While an exchange is selected in the tree, it lists only that one.
    """

    WHEN_EMPTY = ("exchange", "No exchanges", "An exchange hands messages to the queues it binds.")

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, ListModel(_COLUMNS, _cells, lambda e: e.name), "Exchanges")
        self._bindings = ListModel[Binding](_BINDING_COLUMNS, _binding_cells, repr)
        self.bindings = Table(self._bindings, "Bindings")
        self._total, self._subject = ElidedLabel("muted"), ElidedLabel("strong")
        self.unrouted = Banner("note")
        self._unrouted_text = ""  # as the last read left it
        self.new = button("New Exchange…", self._create)
        self.delete = button("Delete…", self._delete)
        self.bind = button("Bind…", self._bind)
        self.unbind = button("Unbind…", self._unbind)
        layout = column(
            self.unrouted,
            row(self._total, self.new, self.delete, spacing=4, margins=_BAR),
            self.table,
            row(self._subject, self.bind, self.unbind, spacing=4, margins=_BAR),
            self.bindings,
            spacing=0,
        )
        layout.setStretch(2, 3)
        layout.setStretch(4, 2)
        self.setLayout(layout)
        self.table.picked.connect(self.describe)
        self.bindings.picked.connect(self._enable)
        self.bindings.opened.connect(self._open)
        self.restart()

    def read(self, routing: Routing) -> list[Exchange]:
        exchanges = routing.exchanges()
        self._unrouted_text = unrouted_text(routing.unrouted(by_publisher=True), exchanges)
        listed = (each for each in exchanges if self._only in (None, each.name))
        return sorted(listed, key=lambda each: (each.is_built_in, each.name.casefold()))

    def restart(self) -> None:
        self._only = self.workspace.exchange
        one_row = (
            self.table.horizontalHeader().sizeHint().height() + 2 * self.fontMetrics().height()
        )
        self.table.setMaximumHeight(_ANY_HEIGHT if self._only is None else one_row)
        super().restart()

    def describe(self) -> None:
        count = len(self.model.items)
        self.unrouted.say(one_line(self._unrouted_text) if count else "")
        if self._only is not None and count and not self.selected:
            self.table.choose(0)
        exchange, empty = self.selected, self.bindings.empty
        self._total.setText(counted(count, "exchange") if count and self._only is None else "")
        name = one_line(exchange_name(exchange.name)) if exchange else ""
        subject = f"Bindings of {name}" if name else "Bindings"
        if exchange and exchange.alternate:
            subject += f". What none matches goes to {one_line(exchange.alternate)}"
        self._subject.setText(subject)
        self._bindings.set_items(exchange.bindings if exchange else ())
        if exchange is None:
            empty.say("exchange", "No exchange selected", "Select one to see where it routes.")
        elif exchange.bindings:
            empty.hide()
        else:
            empty.say("exchange", "No bindings", "A binding leads its messages to a queue.")
        self._enable()

    def _enable(self) -> None:
        exchange = self.selected if self.workspace.is_writable else None
        self.new.setEnabled(self.workspace.is_writable)
        self.delete.setEnabled(bool(exchange and not exchange.is_built_in))
        self.bind.setEnabled(bool(exchange and exchange.name))
        self.unbind.setEnabled(bool(exchange and exchange.name and self.bindings.selected_rows()))

    def _open(self, row: int) -> None:
        binding, open_node = self._bindings.items[row], self.workspace.open_node
        names = [each.name for each in self.model.items]
        if binding.to_exchange and binding.destination in names:
            self.table.choose(names.index(binding.destination))
        elif open_node and binding.to_exchange:
            self.workspace.go(Place(open_node, Folder.EXCHANGES, exchange=binding.destination))
        elif open_node:
            self.workspace.go(Place(open_node, address=binding.destination))

    def _create(self) -> None:
        name, kind = Text(), Dropdown({each: each for each in EXCHANGE_TYPES})

        def read() -> tuple[Change, str]:
            typed, chosen = name.text(), kind.value()
            return lambda r: r.create_exchange(typed, chosen), f"Created the exchange “{typed}”."

        self.ask("New Exchange", "Create", [("&Name", name), ("&Type", kind)], read)

    def _delete(self) -> None:
        if exchange := self.selected:
            name, bindings = exchange.name, counted(len(exchange.bindings), "binding")
            self.confirm(
                "Delete",
                f"Delete the exchange “{name}” with {bindings}?",
                "This is final, and programs that publish to it will fail. Queues are not touched.",
                lambda routing: routing.delete_exchange(name),
                f"Deleted the exchange “{name}”.",
            )

    def _bind(self) -> None:
        exchange, open_node = self.selected, self.workspace.open_node
        if not (exchange and open_node):
            return
        names = [*open_node.destinations(), *(each.name for each in self.model.items if each.name)]
        to, kind = Text(choices=names), Dropdown({"A queue": False, "An exchange": True})
        key = Text(hint="Such as orders.*.eu" if exchange.type == "topic" else "")
        rows: list[tuple[str, QWidget | QLayout]] = [("&To", to), ("&Which is", kind)]
        arguments = ValueTable("header") if exchange.type == "headers" else None
        rows.append(("&Match", arguments) if arguments else ("Routing &key", key))

        def read() -> tuple[Change, str]:
            matched = arguments.as_dict() if arguments else {}
            binding = Binding(exchange.name, to.text(), key.text(), kind.value(), matched)
            return lambda r: r.bind(binding), f"Bound {target_text(binding)} to “{exchange.name}”."

        self.ask(f"Bind to {exchange.name}", "Bind", rows, read)

    def _unbind(self) -> None:
        binding = self._bindings.items[self.bindings.selected_rows()[0]]
        what = f"{target_text(binding)} from “{binding.exchange}”"
        key = f" for the key “{binding.key}”" if binding.key else ""
        self.confirm(
            "Unbind",
            f"Unbind {what}{key}?",
            "RabbitMQ drops what no other binding matches. To undo this, bind it again.",
            lambda routing: routing.unbind(binding),
            f"Unbound {what}.",
        )


def _cells(exchange: Exchange) -> tuple[str, ...]:
    lasts = "durable" if exchange.durable else "until a restart"
    count = f"{len(exchange.bindings):,}"
    name = one_line(exchange_name(exchange.name))
    return name, one_line(exchange.type), lasts, count, *exchange_rates(exchange)


def _binding_cells(binding: Binding) -> tuple[str, ...]:
    return tuple(map(one_line, (destination_text(binding), binding.key, arguments_text(binding))))
