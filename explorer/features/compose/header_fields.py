"""The fields for every header that a sender can set."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import asdict
from PySide6.QtWidgets import QWidget

from engine import Acknowledge, Capability, Message
from engine.model.limits import MAX_PRIORITY
from engine.model.typed_text import parse_value, value_text
from explorer.widgets.basics import row
from explorer.widgets.dialog import form_page
from explorer.widgets.fields import SECONDS, Amount, Choice, Switch, Text, Whole

_DEFAULTS = asdict(Message())
_NEEDS = {
    "delay": Capability.DELAYS,
    "time_to_reach_queue": Capability.TRACING,
    "dead_letter": Capability.TRACING,
}


class HeaderFields:
    def __init__(self, addresses: Collection[str]) -> None:
        delivery = {
            "Recoverable: on disk before the send returns": False,
            "Express: faster, but a power cut may lose it": True,
        }
        self.fields: dict[str, Any] = {
            "label": Text(hint="Shown in lists"),
            "priority": Whole(4, 0, MAX_PRIORITY),
            "correlation_id": Text(hint="In a reply, the request's id", blank=None),
            "type": Text(hint="Any name, such as order", blank=None),
            "reply_to": Text(hint="Where replies should go", blank=None, choices=addresses),
            "app_specific": Amount("App-specific", None, "A number for your own use"),
            "extension": Text(hint="Bytes for your own use, in hex"),
            "express": Choice(delivery),
            "delay": Amount("The delay", None, "None", SECONDS),
            "time_to_live": Amount("The time to be received", None, "For ever", SECONDS),
            "time_to_reach_queue": Amount("The time to reach the queue", None, "For ever", SECONDS),
            "dead_letter": Switch("Keep it as a dead letter if it fails", on=True),
            "admin_queue": Text(hint="Where acknowledgements go", blank=None, choices=addresses),
            "journal": Switch("Keep a copy in the node's journal"),
            "trace": Switch("Record its history"),
        }
        self.fields["priority"].setToolTip("9 is received first, 0 last")
        self.acknowledge = {
            Acknowledge.ARRIVAL: Switch("It arrived"),
            Acknowledge.RECEIVE: Switch("It was received"),
            Acknowledge.NOT_ARRIVED: Switch("It did not arrive"),
            Acknowledge.NOT_RECEIVED: Switch("It was not received"),
        }
        self._was_signed = False
        self._loaded: dict[str, tuple[Any, Any]] = {}  # as its field read then, and as it was

    def pages(self, capabilities: Collection[Capability]) -> dict[str, QWidget]:
        field, switches = self.fields, list(self.acknowledge.values())
        pages = {
            "Headers": form_page(
                ("Correlation &id", field["correlation_id"]),
                ("T&ype", field["type"]),
                ("&Response queue", field["reply_to"]),
                ("&App-specific", field["app_specific"]),
                ("E&xtension", field["extension"]),
            ),
            "Delivery": form_page(
                ("&Mode", field["express"]),
                ("&Delay", field["delay"]),
                ("Time to be &received", field["time_to_live"]),
                ("Time to reach the &queue", field["time_to_reach_queue"]),
                ("", field["dead_letter"]),
            ),
            "Reports": form_page(
                ("&Administration queue", field["admin_queue"]),
                ("Acknowledge that", row(*switches[:2])),
                ("", row(*switches[2:])),
                ("Also", field["journal"]),
                ("", field["trace"]),
            ),
        }
        delivery: Any = pages["Delivery"].layout()
        for name, needs in _NEEDS.items():
            delivery.setRowVisible(field[name], needs in capabilities)
        return pages

    def load(self, message: Message) -> None:
        self._was_signed = bool(message.signature)
        for name, field in self.fields.items():
            _show(field, getattr(message, name))
        for flag, box in self.acknowledge.items():
            box.setChecked(bool(message.acknowledge & flag))
        self._loaded = {name: (read, getattr(message, name)) for name, read in self._read().items()}

    def values(self) -> dict[str, Any]:
        """What is as it was loaded is exact, even an empty text that a field takes for none."""
        values = self._read()
        values |= {name: own for name, (read, own) in self._loaded.items() if values[name] == read}
        if self._was_signed:  # its signer has not seen the edits
            values["signature"] = None
        return {name: _DEFAULTS[name] if each is None else each for name, each in values.items()}

    def _read(self) -> dict[str, Any]:
        values = {name: field.value() for name, field in self.fields.items()}
        values["extension"] = parse_value("bytes", values["extension"], "The extension")
        asked = (flag for flag, box in self.acknowledge.items() if box.value())
        return values | {"acknowledge": Acknowledge(sum(asked))}


def _show(field: QWidget, value: Any) -> None:
    match field:
        case Text():
            field.setText(value_text(value or ""))
            field.setCursorPosition(0)
        case Amount():
            field.number.setText(str(value or "").removesuffix(".0"))
            field.unit.setCurrentIndex(0)
        case Whole():
            field.setValue(value)
        case Switch():
            field.setChecked(value)
        case Choice():
            field.setCurrentIndex(int(value))
