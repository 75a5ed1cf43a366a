"""What could come next in a selector: keywords, headers, and what the queue's messages have."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from engine import InvalidSetting
from engine.operations.field_names import FieldSample
from engine.query.fields import HEADER_FIELDS, KEYWORDS, body_field, parse_field
from engine.query.selectors.guessing import FIELD

_MOST_OFFERS = 100
_HEADER_NAMES = sorted(map(str, HEADER_FIELDS), key=lambda name: (name[0] != "@", name))
_TEXT = r"'(?:[^']|'')*+'"
_BEGUN_VALUE = re.compile(
    rf"""(?<![\w$@.])(?P<name>{FIELD})
    (?: \s*(?:<>|[<>]?=|[<>]) | \s+(?:NOT\s+)?(?:LIKE\b|IN\s*\((?:\s*{_TEXT}\s*,)*) )
    \s*(?P<begun>'(?:[^']|'')*+|[\w.+-]*+)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_BEGUN_NAME = re.compile(r"(?:\$[.\[][\w.@:*\[\]-]*+|\[[^\]]*+|@?[\w$][\w$.-]*+|@|)\Z")
_AFTER_AN_OPERAND = re.compile(r"(?:(?P<word>[\w$]++)|['\)\]])\s*\Z")
_TESTS = ("AND", "OR", "BETWEEN", "IN", "IS NULL", "IS NOT NULL", "LIKE", "NOT", "ESCAPE")
_LOOKED_AT = 1000  # characters before the cursor


class Offer(NamedTuple):
    """The completions for one place in a selector."""

    begun: str  # what a choice replaces
    choices: list[str]


class Vocabulary:
    """The fields of some messages and their values, to complete from."""

    def __init__(self) -> None:
        self._sample = FieldSample()

    def clear(self) -> None:
        """Forgets all names and values."""
        self._sample = FieldSample()

    def add(self, sample: FieldSample) -> None:
        """Takes in more names and values."""
        self._sample.add(sample)

    def names(self) -> list[str]:
        """The spellings of the known properties and body paths, and then of all headers."""
        return [*self._sample.own_names(), *_HEADER_NAMES]

    def offer(self, before: str, with_keywords: bool) -> Offer:
        """The completions for a cursor that stands behind the text `before`."""
        is_in_text, before = before.count("'") % 2, before[-_LOOKED_AT:]
        if value := _BEGUN_VALUE.search(before):
            begun = value["begun"]
            start = begun.lstrip("'").casefold()
            choices = self._values(value["name"])
            fitting = [each for each in choices if each.lstrip("'").casefold().startswith(start)]
        elif (name := _BEGUN_NAME.search(before)) and not is_in_text:
            begun = name[0]
            fitting = _fitting(self._words(before[: name.start()], with_keywords), begun)
        else:
            return Offer("", [])
        return Offer(begun, fitting[:_MOST_OFFERS] if fitting != [begun] else [])

    def _values(self, name: str) -> Iterable[str]:
        with suppress(InvalidSetting):
            field = parse_field(name)
            any_item = body_field(... if type(step) is int else step for step in field.steps)
            if values := self._sample.values.get(any_item if field.steps else field):
                return (each for each, _ in values.most_common())
        return ()

    def _words(self, before: str, with_keywords: bool) -> Sequence[str]:
        last = _AFTER_AN_OPERAND.search(before)
        word = (last["word"] or "").upper() if last else ""
        if word == "IS":
            return ("NULL", "NOT NULL") if with_keywords else ()
        if last and word not in KEYWORDS - {"TRUE", "FALSE", "NULL"}:
            return _TESTS if with_keywords else ()
        keywords = ("NULL", "BETWEEN", "IN", "LIKE") if word == "NOT" else ("NOT",)
        return [*self.names(), *keywords] if with_keywords else self.names()


def _fitting(choices: Sequence[str], begun: str) -> list[str]:
    """Those that begin so, and then those with a later word that does: `$.total` for `tot`."""
    start = begun.casefold()
    first = [each for each in choices if each.casefold().startswith(start)]
    inside = re.compile(rf"[\W_]{re.escape(start)}")
    later = (each for each in choices if each[0] != "@" and inside.search(each.casefold()))
    return list(dict.fromkeys([*first, *later]))
