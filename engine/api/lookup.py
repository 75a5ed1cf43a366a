"""MSMQ's queue lookup: criteria with relational operators."""

import operator
from collections.abc import Callable
from datetime import datetime
from typing import Any
from uuid import UUID

from engine.model.address import fold
from engine.model.errors import InvalidSetting
from engine.model.guids import parse_guid
from engine.model.queues import QueueInfo
from engine.query.selectors.operations import COMPARISONS

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    **COMPARISONS,
    "contains": operator.contains,
}


def _guid(value: object) -> UUID:
    return parse_guid(str(value))


def _time(value: float | datetime) -> float:
    return value.timestamp() if isinstance(value, datetime) else float(value)


# For each criterion: where a queue keeps it, and the form in which both sides compare.
_FIELDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "name": ("name", fold),
    "label": ("label", fold),
    "guid": ("guid", _guid),
    "type_guid": ("settings.type_guid", _guid),
    "created_at": ("created_at", _time),
    "modified_at": ("modified_at", _time),
}


def criteria(given: dict[str, Any]) -> list[Callable[[QueueInfo], bool]]:
    """The tests that the keywords of `Node.find_queues` stand for.

    Each value is a plain value, a (relation, value) pair, or a list of such pairs.
    """
    return [
        _criterion(field, *(test if isinstance(test, tuple) and len(test) == 2 else ("=", test)))
        for field, tests in given.items()
        for test in (tests if isinstance(tests, list) else [tests])
    ]


def _criterion(field: str, relation: str, value: object) -> Callable[[QueueInfo], bool]:
    if field not in _FIELDS:
        raise InvalidSetting(f"Queues are found by {', '.join(_FIELDS)}; not by “{field}”.")
    attribute, comparable = _FIELDS[field]
    if relation not in RELATIONS or (relation == "contains" and comparable is not fold):
        raise InvalidSetting(f"“{relation}” is not a relation that applies to {field}.")
    try:
        wanted = comparable(value)
    except (TypeError, ValueError):
        raise InvalidSetting(f"{value!r} is not a valid {field.replace('_', ' ')}.") from None
    read, holds = operator.attrgetter(attribute), RELATIONS[relation]
    return lambda info: holds(comparable(read(info)), wanted)
