"""Lists messages by fields of the user's choice."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from engine import Message
from engine.operations.files.records import typed
from engine.query.fields import Field, Origin
from engine.query.values import Several, field_text, values_of
from explorer.cli.common.output import Output
from explorer.cli.common.tables import table
from explorer.text.wording import time_text

_LONGEST_CELL = 200


def write_columns(output: Output, messages: Iterable[Message], fields: Sequence[Field]) -> None:
    """Prints these fields of each message, as a table or as JSON."""
    names = list(map(str, fields))
    rows = (values_of(message, fields) for message in messages)
    if output.as_json:
        for row in rows:
            output.record(dict(zip(names, map(json_value, fields, row), strict=True)))
        return
    for line in table(names, (list(map(_cell, fields, row)) for row in rows)):
        output.lines(line)


def json_value(field: Field, value: Any) -> object:
    """A value as an export has it, except that a body's fraction is a plain number if it can be."""
    if isinstance(value, Several):
        return [json_value(field, each) for each in value]
    is_fraction = field.origin is Origin.BODY and isinstance(value, Decimal) and value.is_finite()
    return typed(float(value) if is_fraction and Decimal(str(float(value))) == value else value)


def _cell(field: Field, value: Any) -> str:
    if field.is_time:
        return time_text(value) if value else ""
    text = field_text(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
