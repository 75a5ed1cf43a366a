"""The fields for a queue's settings, for creating it and for changing it."""

from collections.abc import Collection
from typing import Any

from PySide6.QtWidgets import QTabWidget, QWidget

from engine import QueueSettings
from engine.model.queues import NO_GUID
from explorer.widgets.dialog import form_page
from explorer.widgets.fields import BYTES, Amount, Switch, Text, Whole

_PAGES = {
    "General": {
        "label": "La&bel",
        "target": "Alias &of",
        "selector": "&Selector",
        "transactional": "",
        "journal": "",
        "trace": "",
    },
    "Limits": {
        "max_messages": "Most &messages",
        "max_bytes": "Most &bytes",
        "max_deliveries": "Most &deliveries",
        "journal_max_messages": "&Journal messages",
        "journal_max_bytes": "Journal b&ytes",
    },
    "Advanced": {
        "type_guid": "&Type GUID",
        "base_priority": "Base &priority",
        "send_paused": "",
        "receive_paused": "",
    },
    "Security": {"require_signature": "", "require_encryption": ""},
}


class QueueForm(QTabWidget):
    """Tabs with a field for each setting of a queue. `offer` chooses which are shown."""

    def __init__(self, settings: QueueSettings, addresses: Collection[str]) -> None:
        super().__init__()
        s, endless = settings, "No limit"
        type_guid = "" if s.type_guid == NO_GUID else str(s.type_guid)
        self.fields: dict[str, Any] = {
            "label": Text(s.label, "A description, to find it by"),
            "target": Text(s.target, "The queue or topic that it stands for", "", addresses),
            "selector": Text(s.selector, "All messages, or such as region = 'EU'", None),
            "transactional": Switch(
                "Transactional: strict order, always recoverable", s.transactional
            ),
            "journal": Switch("Keep a copy of each received message in a journal", s.journal),
            "trace": Switch("Record the history of every message", s.trace),
            "max_messages": Amount("Most messages", s.max_messages, endless),
            "max_bytes": Amount("Most bytes", s.max_bytes, endless, BYTES),
            "max_deliveries": Amount(
                "Most deliveries",
                s.max_deliveries,
                "No limit; past one, a message is dead-lettered",
            ),
            "journal_max_messages": Amount("Journal messages", s.journal_max_messages, endless),
            "journal_max_bytes": Amount("Journal bytes", s.journal_max_bytes, endless, BYTES),
            "type_guid": Text(type_guid, "Marks queues of one kind, to find them by", NO_GUID),
            "base_priority": Whole(s.base_priority, -(2**15), 2**15 - 1),
            "send_paused": Switch("Pause sending", s.send_paused),
            "receive_paused": Switch("Pause receiving", s.receive_paused),
            "require_signature": Switch(
                "Take only messages signed with a certificate that the node trusts",
                s.require_signature,
            ),
            "require_encryption": Switch(
                "Let messages cross the network only over TLS", s.require_encryption
            ),
        }
        self._offered: Collection[str] = ()
        self._pages: dict[str, QWidget] = {}
        for title, captions in _PAGES.items():
            page = form_page(*((caption, self.fields[name]) for name, caption in captions.items()))
            self._pages[title] = page
            self.addTab(page, title)

    def offer(self, names: Collection[str]) -> None:
        """Shows only the settings that apply."""
        self._offered = names
        for title, page in self._pages.items():
            layout: Any = page.layout()
            own = _PAGES[title]
            for name in own:
                layout.setRowVisible(self.fields[name], name in names)
            self.setTabVisible(self.indexOf(page), any(name in names for name in own))

    def extend(self, title: str, widget: QWidget) -> None:
        """Adds to a page, which is then shown even if none of its settings was offered."""
        layout: Any = self._pages[title].layout()
        layout.addRow(widget)
        self.setTabVisible(self.indexOf(self._pages[title]), True)

    def values(self) -> dict[str, Any]:
        """The offered settings by name. Raises `InvalidSetting` for a number that is not one."""
        return {name: self.fields[name].value() for name in self._offered}
