"""A message's own properties with their types, and then its headers."""

from typing import NamedTuple

from PySide6.QtGui import QGuiApplication

from engine import Acknowledge, Message, MessageClass
from explorer.typed_text import type_name, value_text
from explorer.widgets.table import Table
from explorer.widgets.table_model import Column, ListModel
from explorer.wording import duration_text, one_line, size_text, time_text

_LONGEST_SHOWN = 2000


class Entry(NamedTuple):
    name: str
    value: str
    kind: str


def entries(message: Message) -> list[Entry]:
    m = message
    asked = [flag.name or "" for flag in Acknowledge if flag in m.acknowledge]
    headers = {
        "Reason": m.reason,
        "Original queue": m.destination,
        "Label": m.label,
        "Id": m.id,
        "Correlation id": m.correlation_id,
        "Type": m.type,
        "Priority": str(m.priority),
        "Delivery": "express" if m.express else "recoverable",
        "Class": m.message_class.name
        + (f" (0x{m.message_class:04X})" if m.message_class is not MessageClass.NORMAL else ""),
        "Body": f"{m.kind}, {m.size:,} bytes"
        + (f" ({size_text(m.size)})" if m.size > 1023 else ""),
        "Content type": m.content_type,
        "Sent": time_text(m.sent_at),
        "Arrived": m.arrived_at and time_text(m.arrived_at),
        "Sender": m.sender,
        "Source node": m.source,
        "Delivery count": str(m.delivery_count),
        "Delay": m.delay and duration_text(m.delay),
        "Time to reach the queue": m.time_to_reach_queue and duration_text(m.time_to_reach_queue),
        "Time to be received": m.time_to_live and duration_text(m.time_to_live),
        "Expires": m.expires_at and time_text(m.expires_at),
        "Response queue": m.reply_to,
        "Administration queue": m.admin_queue,
        "Acknowledge": ", ".join(asked).lower().replace("_", " "),
        "Source journal": m.journal and "yes",
        "Dead-letter on failure": not m.dead_letter and "no",
        "Traced": m.trace and "yes",
        "App-specific": m.app_specific and str(m.app_specific),
        "Extension": m.extension.hex(" "),
        "Lookup key": m.key and str(m.key),
    }
    return [
        *(Entry(name, value_text(value), type_name(value)) for name, value in m.properties.items()),
        *(Entry(name, str(text), "header") for name, text in headers.items() if text),
    ]


def _cells(entry: Entry) -> tuple[str, str, str]:
    return one_line(entry.name[:_LONGEST_SHOWN]), entry.kind, one_line(entry.value[:_LONGEST_SHOWN])


class PropertyTable(Table):
    def __init__(self) -> None:
        columns = (Column("Name", 22), Column("Type", 9, muted=True), Column("Value", 0))
        self.entries = ListModel[Entry](columns, _cells, lambda entry: (entry.name, entry.kind))
        super().__init__(self.entries, "Properties")

    def copy_current(self) -> None:
        """The whole value, as it is."""
        if (row := self.currentIndex().row()) >= 0:
            QGuiApplication.clipboard().setText(self.entries.items[row].value)
