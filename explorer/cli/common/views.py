"""Messages and records as people read them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from engine import BodyKind, InvalidMessage, Message
from engine.model.typed_text import type_name, value_text
from explorer.cli.common.output import Output
from explorer.cli.common.records import header_record, message_record
from explorer.cli.common.tables import fields, table
from explorer.text.wording import size_text, time_text

_PREVIEWED_BYTES = 64 * 2**10
_PREVIEW_LENGTH = 60


def write_message(output: Output, message: Message) -> None:
    """Writes a message's body as it is, or the whole message as JSON."""
    if output.as_json:
        output.record(message_record(message))
    else:
        output.write(message.body)


def write_headers(output: Output, message: Message) -> None:
    """Prints a message's headers and properties."""
    record = header_record(message)
    if output.as_json:
        output.record(record)
        return
    del record["properties"]
    if message.signature:
        record["signature"] = f"{size_text(len(message.signature))}, not checked; --json has it"
    rows = [(name, type_name(each), value_text(each)) for name, each in message.properties.items()]
    output.lines(*record_lines(record), *table(("PROPERTY", "TYPE", "VALUE"), rows), "")


def record_lines(record: Mapping[str, Any]) -> list[str]:
    """A line for each field of a record that is not empty."""
    shown = {name: value for name, value in record.items() if value not in (None, "", [])}
    return fields({name.replace("_", " "): _text(name, value) for name, value in shown.items()})


def body_limit(output: Output, headers_only: bool) -> int | None:
    """The `max_body` for a list of messages: nothing, all for JSON, or enough for `preview`."""
    if headers_only:
        return 0
    return None if output.as_json else _PREVIEWED_BYTES


def preview(message: Message) -> str:
    """The start of the body, with a mark where it is cut."""
    if message.headers_only:
        return "…"
    text = message.body[:_PREVIEW_LENGTH].hex(" ")
    with suppress(InvalidMessage):
        structured = message.kind in (BodyKind.MAP, BodyKind.STREAM)
        text = value_text(message.value) if structured else message.text
    return text if len(text) <= _PREVIEW_LENGTH else f"{text[:_PREVIEW_LENGTH]}…"


def _text(name: str, value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(value)
        case float() if name.endswith("_at"):
            return time_text(value) if value else "unknown"
    return str(value)
