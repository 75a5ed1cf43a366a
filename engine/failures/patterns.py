"""The pattern of a text: what is left of it without its numbers, ids and times."""

import re

PLACEHOLDER = "#"
_READ_CHARACTERS = 2000
_KEPT_CHARACTERS = 300

_GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_MAIL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
_WITH_A_DIGIT = r"(?!(?:u?int|utf|float|sha|base|ipv)\d{1,3}\b)[a-z]*+\d[a-z\d]*+"
_HEX = r"[a-f]{8,}+(?![a-z])"
_CALENDAR = r"(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ONE = rf"(?:{_GUID}|{_MAIL}|(?:{_CALENDAR},? +){{0,2}}{_WITH_A_DIGIT}|{_HEX})(?: [ap]m\b)?"
# Neighbours join, so that a time, a decimal or a list of any length is one placeholder.
_VARYING = re.compile(
    rf"(?<![a-z\d])(?:#|(?<!\w)-)?{_ONE}(?:[-+:.,/ ]{{1,2}}{_ONE})*", re.IGNORECASE | re.ASCII
)


def pattern_of(text: str) -> str:
    """The text on one line, with # for each number, id or time: “Order # is missing”."""
    masked = _VARYING.sub(PLACEHOLDER, text[:_READ_CHARACTERS])
    return " ".join(masked.split())[:_KEPT_CHARACTERS]
