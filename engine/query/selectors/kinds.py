"""How values of different types are brought to one, so that they can be compared or added."""

import json
from collections.abc import Callable
from datetime import datetime
from decimal import Context, Decimal
from functools import cache
from typing import Any, Self
from uuid import UUID

from engine.model.typed_text import TYPES, value_text
from engine.query.values import Untyped, number

Convert = Callable[[Any], Any]  # raises one of `UNREADABLE`

UNREADABLE = (ValueError, ArithmeticError, RecursionError, OSError)
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}  # as in XML Schema
DECIMALS = Context(prec=200, traps=[])


class Written(float):
    """A fraction in a selector: a float among floats, and its very digits among decimals."""

    exact: Decimal

    def __new__(cls, near: float, exact: Decimal) -> Self:
        number = super().__new__(cls, near)
        number.exact = exact
        return number

    def __neg__(self) -> "Written":
        return Written(-float(self), self.exact.copy_negate())


class Timestamp(int):
    """Milliseconds since 1970: a number among numbers, and a time among times."""


class EpochSeconds(float):
    """Seconds since 1970, which compare as a `Timestamp` does."""


INTEGERS = frozenset({int, Timestamp})
NUMBERS = INTEGERS | {float, Written, EpochSeconds, Decimal}
JMS_TYPES = (NUMBERS - {Decimal}) | {str, bool}


def decimal(value: Any) -> Decimal:
    """A number or its text as a decimal. A float is the digits that it is shown as."""
    return value.exact if type(value) is Written else Decimal(str(value), DECIMALS)


def moment(value: datetime | Timestamp | EpochSeconds | str) -> datetime:
    """A time, also from its text. Without a zone, that is local time."""
    if isinstance(value, Timestamp):
        return datetime.fromtimestamp(value / 1000).astimezone()
    if isinstance(value, EpochSeconds):
        return datetime.fromtimestamp(value).astimezone()
    return value if isinstance(value, datetime) else TYPES["datetime"][1](value)


def spelt(value: Any, other: Any) -> Any:
    """What untyped text spells, of the kind that it is compared with. None if it spells none."""
    if type(value) is not Untyped:
        return value
    if type(other) is bool:
        return _BOOLEANS.get(value.strip().lower())
    if type(other) is Untyped and None not in (number(value), number(other)):
        return number(value)
    if type(other) in (Timestamp, EpochSeconds):
        return number(value) or str(value)
    return number(value) if type(other) in NUMBERS else str(value)


@cache
def common_type(left: type, right: type, ordered: bool, converting: bool) -> Convert | None:
    """What makes values of these two types alike, or None if nothing does.

    Text stands for the types that have no literal, and when `converting` for any type.
    """
    kinds = {left, right}
    others = kinds - {str}
    if kinds <= NUMBERS - {Decimal}:
        return int if kinds <= INTEGERS else float  # as Java promotes an integer
    if others and others <= NUMBERS and (Decimal in kinds or converting):
        return decimal
    if others and others <= {datetime, Timestamp, EpochSeconds}:
        return moment
    if ordered or len(others) > 1:
        return None
    if others == {bool} and str in kinds:
        return (lambda value: str(value).lower() == "true") if converting else None
    if others in ({list}, {dict}):
        return lambda value: json.loads(value_text(value))
    if others in ({UUID}, {bytes}):
        parse = TYPES["uuid" if UUID in kinds else "bytes"][1]
        return lambda value: parse(value) if type(value) is str else value
    return left if left is right else None


def texts_of(value: Any) -> list[str]:
    """The ways to write a value of a type that JMS lacks, for LIKE."""
    if value is None or type(value) in JMS_TYPES:
        return []
    text = value_text(value)
    if isinstance(value, datetime):
        return [text, value.isoformat()]
    return [text, text.upper()] if isinstance(value, UUID | bytes) else [text]
