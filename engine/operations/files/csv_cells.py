"""Values in a spreadsheet's cells. An apostrophe in front keeps a cell as text."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from engine.model.errors import InvalidMessage
from engine.model.typed_text import TYPES, parse_value, value_text
from engine.operations.files.records import typed, untyped

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet would run, or turn into a number, a date or a truth value.
_AT_RISK = re.compile(
    rf"""'*+(?: \Z | [^\w{{\[<"] | \d | (?:true|false)\Z | (?:{_MONTHS})[a-z]*+\W*+\d )""",
    re.IGNORECASE | re.VERBOSE,
)
_EXACT_WHOLE_NUMBERS = range(-(10**11) + 1, 10**11)  # longer ones are shown, and saved, rounded
_WHOLE_FLOAT = re.compile(r"-?\d{1,15}[.,]0")  # more zeros may be thousands


def guarded(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run or alter it."""
    return f"'{text}" if _needs_guard(text) else text


def unguarded(cell: str, trim: bool = True) -> str:
    """Undoes `guarded`, for a cell of our own export."""
    if cell.startswith("'") and _needs_guard(cell[1:]):
        return cell[1:]
    return cell.strip(" ") if trim else cell


def to_cell(value: object) -> str:
    """The cell for a header's or a property's value."""
    if isinstance(value, list | dict):
        return msgspec.json.encode(typed(value)).decode()
    if isinstance(value, int) and value in _EXACT_WHOLE_NUMBERS:
        return str(value).lower()
    return guarded(value_text(value))


def from_cell(kind: str, text: str, name: str) -> Any:
    """Reads a cell of the column `name` as a value of the type `kind`."""
    what = f"“{text:.40}” in the column “{name}”"
    if kind not in ("list", "map"):
        return parse_value(kind, whole_number(text) if kind == "integer" else text, what)
    try:
        if isinstance(value := untyped(msgspec.json.decode(text), name), TYPES[kind][0]):
            return value
    except (msgspec.DecodeError, RecursionError):
        pass
    raise InvalidMessage(f"{what} is not a {kind} in JSON.")


def whole_number(text: str) -> str:
    """The text without the ".0" that pandas adds to the integers of a column with gaps."""
    return text[:-2] if text[-1:] == "0" and _WHOLE_FLOAT.fullmatch(text) else text


def time_cell(timestamp: float) -> str:
    """The cell for a time in seconds since 1970, in UTC."""
    return to_cell(datetime.fromtimestamp(timestamp, UTC))


def _needs_guard(text: str) -> bool:
    return bool(_AT_RISK.match(text)) or text.endswith(" ")
