"""The public queues and topics of linked nodes, to search and to send to."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine.service.channels.survey import Listed
from explorer.text.network import kind_text
from explorer.text.wording import one_line
from explorer.widgets.basics import button, column, row, search_box
from explorer.widgets.table_model import Column, ListModel
from explorer.widgets.tinted_table import TintedTable

_COLUMNS = (Column("Address", 30), Column("Kind", 18), Column("Label", 24), Column("Type", 0))


class Directory(QWidget):
    """The Directory tab of the Network page."""

    def __init__(self, send_to: Callable[[str], object]) -> None:
        super().__init__()
        self._all: tuple[Listed, ...] = ()
        self._writable = False
        self.search = search_box("Search by node, name, label or type")
        model = ListModel[Listed](_COLUMNS, _cells, lambda listed: listed.address)
        self.table = TintedTable(model, "Directory", 0, lambda _: None)
        self.send = button("Send…", lambda: [send_to(each.address) for each in self._selected()])
        self.search.textChanged.connect(self._fill)
        self.table.picked.connect(self._enable)
        self.table.opened.connect(self.send.click)
        top = row(self.search, self.send, margins=(12, 8, 12, 4))
        self.setLayout(column(top, self.table, spacing=0))

    def present(self, listed: tuple[Listed, ...], writable: bool) -> None:
        """Lists these queues and topics. Unless `writable`, nothing can be sent to them."""
        if (listed, writable) != (self._all, self._writable) or not listed:
            self._all, self._writable = listed, writable
            self._fill()

    def _selected(self) -> list[Listed]:
        return [self.table.list.items[row] for row in self.table.selected_rows()]

    def _fill(self) -> None:
        words = self.search.text()
        title = "Nothing matches" if self._all else "The directory is empty"
        hint = "It lists the public queues and topics of linked nodes, even while they are offline."
        self.table.present([e for e in self._all if e.matches(words)], "public", title, hint)
        self._enable()

    def _enable(self) -> None:
        self.send.setEnabled(self._writable and bool(self._selected()))


def _cells(listed: Listed) -> tuple[str, ...]:
    label, type = listed.listing.label, listed.listing.type
    return one_line(listed.address), kind_text(listed), one_line(label), str(type or "")
