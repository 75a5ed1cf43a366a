"""Messages as CSV, with a column for each header and property that is in use."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from engine.model.message import Message
from engine.model.typed_text import type_name
from engine.operations.files.csv_cells import guarded, time_cell, to_cell
from engine.operations.files.csv_columns import BODIES, HEADERS, Target
from engine.operations.files.records import Record, body_record, brief_record
from engine.query.fields import Field
from engine.query.values import field_text

_ALWAYS = ("id", "sent_at", "label", "priority", "content_type")
_PATH = re.compile(r"\$(?:\[|\.[^\W\d])")
_SAFE_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]{1,15})?|true|false")
_MOST_PROPERTY_COLUMNS = 200  # any further properties share one column, as JSON


def write(path: Path, headers: Iterable[Message], steps: Iterable[list[Message]]) -> None:
    """Writes messages to a CSV file. `headers` are the same ones, read ahead for the columns."""
    names, properties = _columns(headers)
    places = {target: place for place, target in enumerate(properties)}
    # Without the byte-order mark, Excel would not take it for UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow([*names, *(guarded(str(each)) for each in properties), *BODIES])
        for messages in steps:
            writer.writerows(_row(message, names, places) for message in messages)


def write_table(path: Path, fields: Sequence[Field], rows: Iterable[list[Any]]) -> None:
    """Writes rows of values to a CSV file, under the spellings of their fields."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow([heading(str(field)) for field in fields])
        writer.writerows(map(table_cell, row) for row in rows)


def heading(title: str) -> str:
    """A column's heading. No spreadsheet takes a path for money, so scripts find it as it is."""
    return title if _PATH.match(title) else guarded(title)


def table_cell(value: Any) -> str:
    """A value's cell. A number is left for the spreadsheet, unless it would lose digits there."""
    text = field_text(value)
    return text if not text or _SAFE_NUMBER.fullmatch(text) else guarded(text)


def _columns(messages: Iterable[Message]) -> tuple[list[str], list[Target]]:
    used: set[str] = set()
    properties: dict[Target, None] = {}
    overflows = False
    for message in messages:
        used.update(brief_record(message))
        for name, value in message.properties.items():
            target = Target(name, type_name(value))
            if len(properties) < _MOST_PROPERTY_COLUMNS:
                properties[target] = None
            overflows |= target not in properties
    if not overflows:
        used.discard("properties")
    return [*_ALWAYS, *(name for name in HEADERS if name in used - {*_ALWAYS})], [*properties]


def _row(message: Message, names: list[str], places: dict[Target, int]) -> list[str]:
    cells = [""] * len(places)
    others: Record = {}
    for name, value in message.properties.items():
        if (place := places.get(Target(name, type_name(value)))) is None:
            others[name] = value
        else:
            cells[place] = to_cell(value)
    record = brief_record(message) | {"priority": message.priority, "properties": others or None}
    body = body_record(message)
    headers = (_header_cell(name, record.get(name)) for name in names)
    return [*headers, *cells, *(guarded(body[name]) if body.get(name) else "" for name in BODIES)]


def _header_cell(name: str, value: object) -> str:
    if name == "sent_at" and isinstance(value, float):
        return time_cell(value)
    if name == "acknowledge" and isinstance(value, list):
        return " ".join(value)
    return "" if value is None else to_cell(value)
