"""The fields for every header that a sender can set."""

from collections.abc import Collection
from typing import Any

from PySide6.QtWidgets import QWidget

from engine import Acknowledge, Capability, Message
from engine.model.headers import HEADERS, SENDER_HEADERS, Header, HeaderType
from engine.model.limits import MAX_PRIORITY
from engine.model.typed_text import parse_value, value_text
from explorer.widgets.basics import row
from explorer.widgets.dialog import form_page
from explorer.widgets.fields import SECONDS, Amount, Dropdown, Switch, Text, Whole

# Each of these is set in a way of its own.
_WITHOUT_A_FIELD = ("content_type", "acknowledge", "signature", "exchange")
# What a field says while it is empty, or a switch beside it. Otherwise that is its meaning.
_HINTS = {
    "label": "Shown in lists",
    "correlation_id": "In a reply, the request's id",
    "type": "Any name, such as order",
    "routing_key": "Such as orders.eu",
    "reply_to": "Where replies should go",
    "app_specific": "A number for your own use",
    "extension": "Bytes for your own use, in hex",
    "delay": "None",
    "time_to_live": "For ever",
    "time_to_reach_queue": "For ever",
    "dead_letter": "Keep it as a dead letter if it fails",
    "admin_queue": "Where acknowledgements go",
    "journal": "Keep a copy in the node's journal",
    "trace": "Record its history",
}
_DELIVERY_MODES = {
    "Recoverable: on disk before the send returns": False,
    "Express: faster, but a power cut may lose it": True,
}
_NEEDS = {
    "delay": Capability.DELAYS,
    "time_to_reach_queue": Capability.TRACING,
    "dead_letter": Capability.TRACING,
}


class HeaderFields:
    """The widgets in which the user edits a message's headers. `addresses` are suggested."""

    def __init__(self, addresses: Collection[str]) -> None:
        self.fields: dict[str, Any] = {
            header.name: _field(header, addresses)
            for header in SENDER_HEADERS
            if header.name not in _WITHOUT_A_FIELD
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
        """The dialog's pages by title, without the rows that such a node would not act on."""
        field, switches = self.fields, list(self.acknowledge.values())
        pages = {
            "Headers": form_page(
                ("Correlation &id", field["correlation_id"]),
                ("T&ype", field["type"]),
                ("&Response queue", field["reply_to"]),
                ("Routing &key", field["routing_key"]),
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
        """Shows the headers of a message in the fields."""
        self._was_signed = bool(message.signature)
        for name, field in self.fields.items():
            _show(field, getattr(message, name))
        for flag, box in self.acknowledge.items():
            box.setChecked(bool(message.acknowledge & flag))
        self._loaded = {name: (read, getattr(message, name)) for name, read in self._read().items()}

    def values(self) -> dict[str, Any]:
        """The headers as keywords of `Message`.

        One that was not edited is exact, even an empty text that its field takes for none.
        """
        values = self._read()
        values |= {name: own for name, (read, own) in self._loaded.items() if values[name] == read}
        if self._was_signed:  # its signer has not seen the edits
            values["signature"] = None
        return {
            name: HEADERS[name].default if each is None else each for name, each in values.items()
        }

    def _read(self) -> dict[str, Any]:
        values = {name: field.value() for name, field in self.fields.items()}
        values["extension"] = parse_value("bytes", values["extension"], "The extension")
        asked = (flag for flag, box in self.acknowledge.items() if box.value())
        return values | {"acknowledge": Acknowledge(sum(asked))}


def _field(header: Header, addresses: Collection[str]) -> QWidget:
    if header.name == "priority":
        return Whole(header.default, 0, MAX_PRIORITY)
    if header.name == "express":
        return Dropdown(_DELIVERY_MODES)
    hint = _HINTS.get(header.name, header.meaning)
    match header.type:
        case HeaderType.FLAG:
            return Switch(hint, on=header.default)
        case HeaderType.NUMBER:
            return Amount(header.title, None, hint)
        case HeaderType.SECONDS:
            return Amount(f"The {header.title.lower()}", None, hint, SECONDS)
        case HeaderType.ADDRESS:
            return Text(hint=hint, blank=None, choices=addresses)
    return Text(hint=hint, blank=None if header.default is None else "")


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
        case Dropdown():
            field.setCurrentIndex(int(value))
