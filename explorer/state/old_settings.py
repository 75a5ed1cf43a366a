"""Reads the columns and filters that were saved before fields had one spelling."""

from contextlib import suppress
from typing import Any

from engine import Acknowledge, InvalidMessage, Message, MessageClass
from engine.model.typed_text import TYPES, parse_value
from engine.query.fields import Field, Origin, Step, body_field
from engine.query.selectors.writing import selector_for
from engine.query.values import number, values_of

_WORDS = {"true": True, "false": False, "null": None}


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A JSON object of the settings in today's form. It is an `object_hook`."""
    if stored.get("origin") == Origin.BODY and isinstance(stored.get("path"), list):
        name, title = _path(stored["name"], stored["path"]).name, stored["name"].removeprefix("$.")
        return {"origin": Origin.BODY, "name": name, "title": title}
    if isinstance(widths := stored.get("widths"), dict):  # which are by a column's title
        for column in stored.get("columns", ()):
            if (width := widths.get(column.get("title", column["name"]))) is not None:
                widths.setdefault(str(_field(column)), width)
    if "equal" in stored and isinstance(stored["equal"], list):
        stored["conditions"] = [_condition(field, *value) for field, value in stored.pop("equal")]
    return stored


def _path(text: str, path: list[tuple[str, int]]) -> Field:
    """From each name on the way, with the number of its namesakes before it."""
    steps: list[Step] = []
    for name, skipped in path[1:] if path[0][0] == "$" else path:
        steps.append(int(name) if name.isdecimal() and f"[{name}]" in text else name)
        if skipped:
            steps.append(skipped)
    return body_field(steps)


def _field(stored: dict[str, Any]) -> Field:
    return Field(Origin(stored["origin"]), stored["name"])


def _condition(stored: dict[str, Any], text: str, kind: str) -> tuple[dict[str, Any], str]:
    field = _field(stored)
    return stored, selector_for(field, _value(field, text, kind))


def _value(field: Field, text: str, kind: str) -> Any:
    match kind:
        case "number" if number(text) is not None:
            return number(text)
        case "other":
            return _WORDS.get(text, text)
        case "MessageClass":
            return values_of(Message(message_class=MessageClass(int(text))), [field])[0]
        case "Acknowledge":
            return values_of(Message(acknowledge=Acknowledge(int(text))), [field])[0]
    with suppress(InvalidMessage):
        return parse_value(kind, text, "It") if kind in TYPES else text
    return text
