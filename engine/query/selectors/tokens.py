"""Splits a selector into tokens. Literals and identifiers follow Java's syntax."""

import math
import re
import struct
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from engine.model.errors import InvalidSelector
from engine.query.fields import NAME_REST, Field, begins_field, is_keyword, scan_field
from engine.query.selectors.kinds import DECIMALS, Written

# ActiveMQ's mark before a selector whose comparisons read text as numbers and booleans.
CONVERTING = "convert_string_expressions:"

_DIGITS = r"[0-9](?:[0-9_]*[0-9])?"
_EXPONENT = rf"[eE][+-]?{_DIGITS}"
_TOKEN = re.compile(
    rf"""(?P<space>[ \t\f\r\n]+)
    | (?P<string>'(?:[^']|'')*+')
    | (?P<float>(?:{_DIGITS}\.(?:{_DIGITS})?|\.{_DIGITS})(?:{_EXPONENT})?[fFdD]?
        | {_DIGITS}(?:{_EXPONENT}[fFdD]?|[fFdD]))
    | (?P<integer>(?:0[xX][0-9a-fA-F_]+|0[bB][01_]+|{_DIGITS})[lL]?)
    | (?P<symbol><>|<=|>=|(?!==|=>|=<)[-+*/=<>(),])""",
    re.VERBOSE,
)
_HINTS = {
    "'": "This text has no closing quote",
    '"': "Text goes in 'single quotes'",
    "!": "Write <> for “not equal”, and NOT for “not”",
    "&": "Write AND",
    "|": "Write OR",
    "=": "The comparisons are =, <>, <, <=, > and >=",
}


class Token(NamedTuple):
    """One name, literal, keyword or symbol of a selector."""

    kind: str  # name, string, number or end; or else the keyword or symbol itself
    value: Any
    position: int
    field: Field | None = None  # that a name stands for


def tokenize(text: str) -> Iterator[Token]:
    """The tokens of a selector, and then one of the kind "end". Raises `InvalidSelector`."""
    at = len(CONVERTING) if text.startswith(CONVERTING) else 0
    while at < len(text):
        found = _TOKEN.match(text, at)
        field, end = (None, found.end()) if found else _field(text, at)
        word = text[at:end]
        match found.lastgroup if found else None:
            case "string":
                yield Token("string", word[1:-1].replace("''", "'"), at)
            case "float" | "integer" as kind:
                yield Token("number", _number(kind, word, text[end : end + 1], at), at)
            case "symbol":
                yield Token(word, word, at)
            case None if is_keyword(word):
                yield Token(word.upper(), word, at)
            case None:
                yield Token("name", word, at, field)
        at = end
    yield Token("end", "", len(text))


def _field(text: str, start: int) -> tuple[Field, int]:
    if not begins_field(text, start):
        problem = _HINTS.get(text[start], f"{text[start]!r} has no meaning here")
        raise InvalidSelector(problem, start)
    return scan_field(text, start)


def subtracted(word: str) -> list[Token]:
    """The names and numbers that JMS reads in a name with hyphens. Empty if it reads none."""
    tokens: list[Token] = []
    at = 0
    try:
        while at < len(word):
            found = _TOKEN.match(word, at)
            piece = found[0] if found else word[at:].partition("-")[0]
            token, _ = tokenize(piece)
            at += len(piece) + 1
            if token.kind not in ("name", "number") or word[at - 1 : at] not in ("-", ""):
                return []
            tokens.append(token)
    except (InvalidSelector, ValueError):
        return []
    return tokens


def _number(kind: str, word: str, following: str, position: int) -> int | float:
    try:
        if following and (following == "." or unicodedata.category(following) in NAME_REST):
            raise ValueError
        return _float(word) if kind == "float" else _integer(word.rstrip("lL"))
    except ValueError:
        raise InvalidSelector("This is not a valid number", position) from None
    except OverflowError:
        raise InvalidSelector("This number is too large", position) from None


def _float(word: str) -> float:
    digits = word.rstrip("fFdD")
    value = float(digits)
    if word[-1] in "fF":
        value = struct.unpack("<f", struct.pack("<f", value))[0]
    if math.isinf(value):
        raise OverflowError
    return Written(value, Decimal(digits, DECIMALS))


def _integer(word: str) -> int:
    decimal = word[0] != "0"
    value = int(word, 0 if decimal or word[1:2].isalpha() else 8)
    # 2**63 is allowed through for the parser, which accepts it only after a minus sign.
    if value > (2**63 if decimal else 2**64 - 1):
        raise OverflowError
    return value if decimal or value < 2**63 else value - 2**64
