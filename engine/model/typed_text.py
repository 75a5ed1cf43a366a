"""Typed property values as text: how they are shown, and how people type them in."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from itertools import chain, repeat
from typing import Any
from uuid import UUID

from engine.model.errors import InvalidMessage, InvalidSetting
from engine.model.guids import parse_guid


def _boolean(text: str) -> bool:
    return {"true": True, "false": False}[text.strip().lower()]


def _null(text: str) -> None:
    return {"": None, "null": None}[text.strip().lower()]


def _time(text: str) -> datetime:
    moment = datetime.fromisoformat(text.strip())
    return moment if moment.tzinfo else moment.astimezone()


def _json_of(kind: type) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not isinstance(value := json.loads(text), kind):
            raise ValueError
        return value

    return parse


# For each type's name: the Python type, how to read it, and an example.
TYPES: dict[str, tuple[type, Callable[[str], Any], str]] = {
    "string": (str, str, "any text"),
    "integer": (int, int, "42"),
    "float": (float, float, "19.5"),
    "boolean": (bool, _boolean, "true or false"),
    "decimal": (Decimal, Decimal, "19.50"),
    "datetime": (datetime, _time, "2027-01-31 14:30"),
    "uuid": (UUID, parse_guid, "55ee8f32-cce9-11cf-b108-0020afd61ce9"),
    "bytes": (bytes, bytes.fromhex, "hex digits: 00 ff 1a"),
    "null": (type(None), _null, "nothing"),
    "list": (list, _json_of(list), 'JSON: [1, "two"]'),
    "map": (dict, _json_of(dict), 'JSON: {"a": 1}'),
}
_NAMES = {kind: name for name, (kind, _, _) in TYPES.items()}


def type_name(value: object) -> str:
    """The name that users know a value's type by, as in `TYPES`."""
    return _NAMES.get(type(value), type(value).__name__)


def value_text(value: object) -> str:
    """A value as it is shown: bytes in hex, and lists, maps, booleans and null as JSON."""
    match value:
        case bytes():
            return value.hex(" ")
        case None | bool() | list() | dict():
            return _json_text(value)
    return str(value)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Reads properties that are each typed as NAME=VALUE or NAME:TYPE=VALUE.

    Raises `InvalidSetting` for another form, and as `parse_value` does.
    """
    properties = {}
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        name, kind = target.rsplit(":", 1) if ":" in target else (target, "string")
        if not equals:
            raise InvalidSetting(f"“{assignment}” is not a property such as qty:integer=3.")
        if kind not in TYPES:
            raise InvalidSetting(f"“{kind}” is not one of the types {', '.join(TYPES)}.")
        if name in properties:
            raise InvalidSetting(f"The property “{name}” is given twice.")
        properties[name] = parse_value(kind, value, f"The property “{name}”")
    return properties


def parse_value(kind: str, text: str, what: str) -> Any:
    """Reads text as a value of the type `kind`. Raises `InvalidMessage`, calling it `what`."""
    _, parse, example = TYPES[kind]
    try:
        return parse(text)
    except (ValueError, KeyError, ArithmeticError, RecursionError):
        raise InvalidMessage(
            f"{what} is not a valid {kind}. Write it like this: {example}."
        ) from None


def with_old_types(new: Any, old: Any) -> Any:
    """Gives the unchanged items of a list or map that was edited as JSON their old types back."""
    if _json_text(new) == _json_text(old):
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: with_old_types(each, old.get(name)) for name, each in new.items()}
    if isinstance(new, list) and isinstance(old, list):
        same: dict[str, list[Any]] = {}
        for each in old:
            same.setdefault(_json_text(each), []).append(each)
        return [
            equal.pop(0) if (equal := same.get(_json_text(each))) else with_old_types(each, was)
            for each, was in zip(new, chain(old, repeat(None)), strict=False)
        ]
    return new


def _json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=value_text)
