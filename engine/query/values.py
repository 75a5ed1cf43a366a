"""The values of a message's fields.

A value is what a property could hold, and None where the message has none. A path with `[*]` gives
`Several`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from engine.model.typed_text import value_text
from engine.model.values import INT64
from engine.query.derived import HEADER_READERS
from engine.query.fields import Field, Origin, parse_field

if TYPE_CHECKING:
    from engine.bodies import Choice

_NUMERAL = re.compile(r"\s*([-+]?(?:\d++(\.\d*+)?|(\.\d++))([eE][-+]?\d++)?)\s*", re.ASCII)
_LONGEST_INTEGER = 20  # characters


class Several(tuple[Any, ...]):
    """The values at a path with `[*]`, one for each item."""


class Untyped(str):
    """Text from a format without types, such as XML. It compares as whatever it spells."""


def number(text: str) -> int | Decimal | None:
    """The number that a text spells, to the last digit, or None."""
    if not (found := _NUMERAL.fullmatch(text)):
        return None
    is_whole = not any(found.groups()[1:]) and len(found[1]) <= _LONGEST_INTEGER
    try:
        return int(found[1]) if is_whole and int(found[1]) in INT64 else Decimal(found[1])
    except ArithmeticError:  # its exponent is beyond even a decimal
        return None


def header_reader(field: Field) -> Callable[[Any], Any]:
    """What reads a header or a property from anything that has the field's `attributes`."""
    if field.origin is Origin.HEADER:
        return HEADER_READERS[field.name].read
    name = field.name
    return lambda message: message.properties.get(name)


def plain(value: Any) -> Any:
    """A value from a body, without the marks that only selectors need."""
    if type(value) is Several:
        return Several(plain(each) for each in value if each is not None) or None
    return str(value) if type(value) is Untyped else value


def field_text(value: Any) -> str:
    """A field's value as a cell shows it. A missing one is empty."""
    if type(value) is Several:
        return ", ".join(map(field_text, value))
    return "" if value is None else value_text(value)


class Values:
    """Some fields of one message. Its body is decoded when first needed, and only once."""

    def __init__(self, message: Any, fields: Sequence[Field], choice: Choice | None = None) -> None:
        self.message = message
        self.item = 0  # of the list that a selector is going through for `[*]`
        self._fields = fields
        self._choice = choice

    def __getattr__(self, name: str) -> Any:
        """The message's headers, so that a selector reads this as it reads a message."""
        return getattr(self.message, name)

    def get(self, field: Field) -> Any:
        """The value of one of the fields, or None if the message does not have it."""
        if field.reads_body:
            return plain(self.in_body[field]) if self.in_body else None
        return header_reader(field)(self.message)

    @cached_property
    def in_body(self) -> dict[Field, Any] | None:
        """The values of the fields of the body, or None if that cannot be read whole."""
        from engine.query.paths import read_body  # the decoders take long to import

        return read_body(self.message, self._fields, self._choice)


def field_value(message: Any, field: str) -> Any:
    """The value of a field, such as `qty`, `@label` or `$.total`, or None if a message lacks it."""
    return values_of(message, [parse_field(field)])[0]


def values_of(message: Any, fields: Sequence[Field], choice: Choice | None = None) -> list[Any]:
    """The value of each of the fields in one message, with its body read as `choice` says."""
    return list(map(Values(message, fields, choice).get, fields))
