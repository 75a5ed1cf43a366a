"""What could come next in a selector: keywords, headers, and what the queue's messages have."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine import Message, Queue
from engine.query.derived import JMS
from engine.query.fields import HEADER_FIELDS, KEYWORDS

HEADERS = {each.name: each.read for each in JMS}
AT_HEADERS = [name for name in map(str, HEADER_FIELDS) if name not in HEADERS]

_SAMPLED_MESSAGES = 500
_MOST_NAMES = 2000
_MOST_VALUES = 500  # of one name
_LONGEST_VALUE = 200
_MOST_OFFERS = 100
_NAME = r"(?:[^\W\d]|[$@])[\w$]*+"
_TEXT = r"'(?:[^']|'')*+'"
_BEGUN_VALUE = re.compile(
    rf"""(?<![\w$@])(?P<name>{_NAME})
    (?: \s*(?:<>|[<>]?=|[<>]) | \s+(?:NOT\s+)?(?:LIKE\b|IN\s*\((?:\s*{_TEXT}\s*,)*) )
    \s*(?P<begun>'(?:[^']|'')*+|[\w.+-]*+)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_BEGUN_NAME = re.compile(r"@?[\w$]*+\Z")
_AFTER_AN_OPERAND = re.compile(r"(?:(?P<word>[\w$]++)|['\)])\s*\Z")
_TESTS = ("AND", "OR", "BETWEEN", "IN", "IS NULL", "IS NOT NULL", "LIKE", "NOT", "ESCAPE")
_LOOKED_AT = 1000  # characters before the cursor


class Offer(NamedTuple):
    """The completions for one place in a selector."""

    begun: str  # what a choice replaces
    choices: list[str]


class Vocabulary:
    """The names and values of some messages' headers and properties, to complete from."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self._values: dict[str, Counter[str]] = defaultdict(Counter)  # as literals, by name
        for message in messages:
            headers = {name: read(message) for name, read in HEADERS.items()}
            if message.routing_key is not None:
                headers |= {"@exchange": message.exchange, "@routing_key": message.routing_key}
            for name, value in (message.properties | headers).items():
                self._note(name, value)

    def clear(self) -> None:
        """Forgets all names and values."""
        self._values.clear()

    def add(self, other: "Vocabulary") -> None:
        """Takes in another's names, keeping the commonest values of each."""
        for name, values in other._values.items():
            self._values[name] = Counter(
                dict((self._values[name] | values).most_common(_MOST_VALUES))
            )

    def offer(self, before: str, with_keywords: bool) -> Offer:
        """The completions for a cursor that stands behind the text `before`."""
        is_in_text, before = before.count("'") % 2, before[-_LOOKED_AT:]
        choices: Iterable[str]
        if value := _BEGUN_VALUE.search(before):
            begun = value["begun"]
            choices = (each for each, _ in self._values.get(value["name"], Counter()).most_common())
        elif (name := _BEGUN_NAME.search(before)) and not is_in_text:
            begun, choices = name[0], self._words(before[: name.start()], with_keywords)
            if begun.startswith("@"):
                choices = sorted(AT_HEADERS)
        else:
            return Offer("", [])
        start = begun.lstrip("'").casefold()
        fitting = [each for each in choices if each.lstrip("'").casefold().startswith(start)]
        return Offer(begun, fitting[:_MOST_OFFERS] if fitting != [begun] else [])

    def _words(self, before: str, with_keywords: bool) -> Sequence[str]:
        last = _AFTER_AN_OPERAND.search(before)
        word = (last["word"] or "").upper() if last else ""
        if word == "IS":
            return ("NULL", "NOT NULL") if with_keywords else ()
        if last and word not in KEYWORDS - {"TRUE", "FALSE", "NULL"}:
            return _TESTS if with_keywords else ()
        names = [*sorted(self._values.keys() - HEADERS, key=str.casefold), *HEADERS]
        keywords = ("NULL", "BETWEEN", "IN", "LIKE") if word == "NOT" else ("NOT",)
        return [*names, *keywords] if with_keywords else names

    def _note(self, name: str, value: object) -> None:
        is_usable = re.fullmatch(_NAME, name) and name.upper() not in KEYWORDS
        if is_usable and (name in self._values or len(self._values) < _MOST_NAMES):
            self._values[name].update(filter(None, [_literal(value)]))


def sample(queue: Queue, keys: Sequence[int] = (), count: int = _SAMPLED_MESSAGES) -> Vocabulary:
    """Learns a vocabulary from the head of a queue, and from evenly among these keys."""
    spread = keys[:: len(keys) // count + 1]
    return Vocabulary([*queue.browse(limit=count, max_body=0), *queue.fetch(spread, max_body=0)])


def _literal(value: object) -> str | None:
    match value:
        case bool():
            return str(value).upper()
        case int() | float() if math.isfinite(value):
            return str(value)
        case str() if len(value) <= _LONGEST_VALUE and value.isprintable():
            return "'{}'".format(value.replace("'", "''"))
    return None
