"""Far addresses, offered where a destination is typed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter

from engine.service.channels.survey import Listed, directory
from explorer.state.link import Link
from explorer.widgets.fields import Text


def offer_far_addresses(link: Link, field: Text) -> None:
    def offer(found: tuple[Listed, ...]) -> None:
        if found:
            addresses = sorted({*link.destinations(), *(each.address for each in found)})
            completer = QCompleter(addresses, field)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            field.setCompleter(completer)

    # Where the directory may not be read, the node's own queues are still offered.
    link.queries.run(lambda: directory(link.node), offer, lambda _: None, field)
