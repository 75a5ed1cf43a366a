"""The name of one value of a message, as it is spelt in selectors, columns, sorting and exports."""

import json
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from functools import lru_cache
from types import EllipsisType

from msgspec import Struct

from engine.model.errors import InvalidSelector, InvalidSetting
from engine.model.headers import HeaderType
from engine.model.limits import MAX_DECODED_DEPTH
from engine.query.derived import HEADER_READERS, JMS_NAMES, STORED_NAMES

# One step of a path into a body: a name, a position, or ... for every position.
Step = str | int | EllipsisType
Steps = tuple[Step, ...]

KEYWORDS = frozenset(
    ["AND", "BETWEEN", "ESCAPE", "FALSE", "IN", "IS", "LIKE", "NOT", "NULL", "OR", "TRUE"]
)
NAME_START = {"Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "Sc", "Pc"}  # as in Java
NAME_REST = NAME_START | {"Nd", "Mn", "Mc"}

_BEFORE_NUMBERS = ("AND", "BETWEEN", "NOT", "OR")  # JMS allows `AND-1` and `AND.5`
# The numbers in `n-1.` and `n-1e+5`, of which a name would take in only a part.
_ODD_NUMBER = re.compile(r"-[0-9][0-9_]*+(?:(?:\.[0-9_]*+)?[eE]\+[0-9]|\.(?!\w))")
_PATH_START = ("$.", "$[")
_BRACKETED = re.compile(r"\[((?:[^\]]|\]\])++)\]")
# A hyphen before a digit subtracts, as in `$.total-1`.
_STEP_NAME = re.compile(r"text\(\)|@?\w++(?:(?::|-(?!\d))\w++)*+")
_STEP = re.compile(
    rf"""\.(?P<name>{_STEP_NAME.pattern})
    | \[(?: (?P<position>[0-9]{{1,9}}) | (?P<every>\*)
        | (?P<json>"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*+")
        | '(?P<quoted>(?:[^']|'')*+)' )\]""",
    re.VERBOSE,
)
_PATH_HINT = "Write a path like $.customer.name, $.lines[0], $.lines[*].sku or $['any name']"


class Origin(StrEnum):
    """The part of a message that a field is in."""

    HEADER = "header"
    PROPERTY = "property"
    BODY = "body"


class Field(Struct, frozen=True):
    """Names one header, property or field of the body. `str` spells it for `parse_field`."""

    origin: Origin
    name: str  # a header's without its @, a property's without brackets, or a whole path

    def __str__(self) -> str:
        if self.origin is Origin.HEADER and self.name not in JMS_NAMES:
            return f"@{self.name}"
        if self.origin is Origin.PROPERTY and not _is_plain(self.name):
            return "[{}]".format(self.name.replace("]", "]]"))
        return self.name

    @property
    def steps(self) -> Steps:
        """The steps of its path, if it is a field of the body."""
        return _steps(self.name) if self.origin is Origin.BODY else ()

    @property
    def reads_body(self) -> bool:
        """Whether its value needs the message's body."""
        return self.origin is Origin.BODY or self == BODY

    @property
    def is_stored(self) -> bool:
        """Whether its value is simply the attribute of `Message` that has its name."""
        return self.origin is Origin.HEADER and self.name in STORED_NAMES

    @property
    def is_time(self) -> bool:
        """Whether its value is a time in seconds since 1970."""
        header = HEADER_READERS.get(self.name) if self.origin is Origin.HEADER else None
        return bool(header and header.type is HeaderType.TIME and self.name not in JMS_NAMES)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The stored fields of `Message` that its value needs, apart from the body."""
        if self.reads_body:
            return ("content_type", "properties")
        if self.origin is Origin.PROPERTY:
            return ("properties",)
        return HEADER_READERS[self.name].attributes


BODY = Field(Origin.HEADER, "body")  # the whole text of a body
HEADER_FIELDS = (*(Field(Origin.HEADER, name) for name in HEADER_READERS), BODY)
_HEADERS = {str(field): field for field in HEADER_FIELDS}


def parse_field(text: str) -> Field:
    """The field that is spelt so, such as `qty`, `@label` or `$.total`. Raises `InvalidSetting`."""
    fields = parse_fields(text)
    if len(fields) > 1:
        raise InvalidSetting(f"“{text[:80]}” names several fields, where one is wanted.")
    return fields[0]


def parse_fields(text: str) -> list[Field]:
    """The fields in a list with commas between them. Raises `InvalidSetting`."""
    fields, rest = [], f",{text.strip()}"
    try:
        while rest.startswith(","):
            rest = rest[1:].lstrip()
            field, end = scan_field(rest, 0)
            fields.append(field)
            rest = rest[end:].lstrip()
    except InvalidSelector as error:
        raise InvalidSetting(f"“{text[:80]}” is not a field. {error.problem}.") from None
    if rest:
        hint = _PATH_HINT if field.reads_body else "Put an unusual name in brackets: [any name]"
        raise InvalidSetting(f"“{text[:80]}” is not a field. {hint}.")
    return fields


def body_field(steps: Iterable[Step]) -> Field:
    """The field of the body at the end of these steps."""
    return Field(Origin.BODY, "$" + "".join(map(_step_text, steps)))


def begins_field(text: str, at: int) -> bool:
    """Whether the character at this position can be the first of a field or a keyword."""
    return text[at] in "@[" or unicodedata.category(text[at]) in NAME_START


def scan_field(text: str, start: int) -> tuple[Field, int]:
    """The field that is spelt from `start`, and where it ends. Raises `InvalidSelector`."""
    if text.startswith(_PATH_START, start):
        steps, end = _scan_path(text, start)
        return body_field(steps), end
    if bracketed := _BRACKETED.match(text, start):
        return Field(Origin.PROPERTY, bracketed[1].replace("]]", "]")), bracketed.end()
    if text.startswith("@", start):
        end = _word_end(text, start + 1)
        return _header(text[start:end], start), end
    if start == len(text) or unicodedata.category(text[start]) not in NAME_START:
        raise InvalidSelector("Write a name like qty, [any name], @label or $.total", start)
    end = _name_end(text, start)
    name = text[start:end]
    return _HEADERS.get(name) or Field(Origin.PROPERTY, name), end


def is_keyword(word: str) -> bool:
    """Whether a word is one of the selector language's own, in any letter case."""
    return word.isascii() and word.upper() in KEYWORDS


def is_jms_name(spelling: str) -> bool:
    """Whether JMS too reads this spelling as one name."""
    return _word_end(spelling, 0) == len(spelling)


def _header(spelling: str, position: int) -> Field:
    if spelling in _HEADERS:
        return _HEADERS[spelling]
    [nearest] = get_close_matches(spelling.lower()[:50], _HEADERS, 1, cutoff=0)
    raise InvalidSelector(f"There is no header {spelling[:50]}; the nearest is {nearest}", position)


def _word_end(text: str, at: int) -> int:
    while at < len(text) and unicodedata.category(text[at]) in NAME_REST:
        at += 1
    return at


def _name_end(text: str, start: int) -> int:
    """Where a name ends, with all the words that hyphens and dots join to it."""
    end = _word_end(text, start)
    if text[start:end].upper() in _BEFORE_NUMBERS:
        return end
    while text.startswith(("-", "."), end) and (onward := _word_end(text, end + 1)) > end + 1:
        if text.startswith(_PATH_START, end + 1) or _ODD_NUMBER.match(text, end):
            break
        end = onward
    return end


def _is_plain(name: str) -> bool:
    """Whether a property's name needs no brackets."""
    if not name or unicodedata.category(name[0]) not in NAME_START:
        return False
    is_taken = name in _HEADERS or is_keyword(name) or name.startswith(_PATH_START)
    return not is_taken and _name_end(name, 0) == len(name)


@lru_cache(maxsize=1024)
def _steps(path: str) -> Steps:
    return _scan_path(path, 0)[0]


def _scan_path(text: str, start: int) -> tuple[Steps, int]:
    steps: list[Step] = []
    at = start + 1
    while text.startswith((".", "["), at):
        if len(steps) > 2 * MAX_DECODED_DEPTH:
            raise InvalidSelector("This path is longer than any body is deep", start)
        if not (found := _STEP.match(text, at)):
            raise InvalidSelector(_PATH_HINT, at)
        steps.append(_step(found))
        at = found.end()
    return tuple(steps), at


def _step(found: re.Match[str]) -> Step:
    if found["every"]:
        return ...
    if found["position"]:
        return int(found["position"])
    if found["json"]:
        return str(json.loads(found["json"], strict=False))
    return found["name"] or found["quoted"].replace("''", "'")


def _step_text(step: Step) -> str:
    if not isinstance(step, str):
        return "[*]" if step is ... else f"[{step}]"
    if _STEP_NAME.fullmatch(step):
        return f".{step}"
    return f"[{json.dumps(step, ensure_ascii=not step.isprintable())}]"
