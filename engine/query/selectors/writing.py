"""Writes selectors."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from engine.model.errors import InvalidSelector
from engine.model.typed_text import value_text
from engine.query.fields import Field
from engine.query.selectors.tokens import CONVERTING, tokenize
from engine.query.values import Several


def selector_for(field: Field, value: Any) -> str:
    """The selector for the messages in which a field has this value, or is missing for None."""
    if type(value) is Several:
        return " AND ".join(selector_for(field, each) for each in value)
    return f"{field} IS NULL" if value is None else f"{field} = {literal(value)}"


def all_of(selectors: Iterable[str]) -> str:
    """The selector for the messages that match all of these. Blank ones are left out."""
    given = [each for each in selectors if each.strip()]
    if len(given) == 1:
        return given[0]
    mark = CONVERTING if any(each.startswith(CONVERTING) for each in given) else ""
    return mark + " AND ".join(f"({each.removeprefix(CONVERTING)})" for each in given)


def renamed(selector: str, names: Mapping[Field, Field | str]) -> str:
    """A selector with other fields in place of some. A malformed one is left as it is."""
    with suppress(InvalidSelector):
        for _, word, at, field in reversed(list(tokenize(selector))):
            if field in names:
                selector = f"{selector[:at]}{names[field]}{selector[at + len(word) :]}"
    return selector


def literal(value: Any) -> str:
    """A value as it is written in a selector. The types that JMS lacks are written as text."""
    match value:
        case bool():
            return str(value).upper()
        case float() if not math.isfinite(value):
            return "0.0 / 0" if math.isnan(value) else f"{math.copysign(1, value)} / 0"
        case int() | float():
            return repr(value)
        case Decimal() if value.is_finite() and abs(value.adjusted()) < 100:
            digits = f"{value:f}"
            return digits if "." in digits else f"{digits}.0"
        case datetime():
            return f"'{value.isoformat()}'"
    return "'{}'".format(value_text(value).replace("'", "''"))
