"""Tells a selector, even a faulty one, from plain words."""

import re

from engine.query.derived import JMS_NAMES

_BRACKETS = r"\[(?:[^\]]|\]\])++\]"
_PATH = rf"\$(?:\.(?:text\(\)|[\w@:-]++)|{_BRACKETS})++"
# Roughly the spelling of a field, as a regular expression.
FIELD = rf"(?:{_PATH}|{_BRACKETS}|(?:[^\W\d]|[$@])[\w$.-]*+)"
_OPERAND = rf"(?:{FIELD}|[-+]?[\d.]++|'[^']*+')"
_OPENING = r"\s*+(?:\(\s*+|(?i:NOT)\b\s*+)*+"
_SUM = rf"{_OPERAND}(?:[\s()]*+[-+*/][\s(]*+{_OPERAND})*+[\s)]*+"
_TEST = r"""(?:
    [=>] | <(?!/) | != | (?<!\w)(?:
        (?:NOT\s+)?(?:LIKE|BETWEEN)\b | (?:NOT\s+)?IN\s*(?:[('\d]|$) | IS(?:\s+N[OU]|\s*$)
        | (?i:(?:not\s+)?(?:like\s*['"%]|in\s*\(|between\s+[-+.\d]) | is\s+(?:not\s+)?null\b)
    )
)"""
_JOINED = rf"(?:{FIELD}[\s)]*+(?:(?i:AND|OR)\b{_OPENING}))"
_ATTEMPT = re.compile(
    rf"""{_OPENING}(?:
        {_JOINED}*{_SUM}{_TEST}
        | {FIELD}[\s)]++(?:AND|OR)\b
        | \$(?:\.(?!\d)|\[)
        | (?:{"|".join(JMS_NAMES)})\b
    ) | [\s(]*+NOT\s+[a-z_]\w*[\s)]*$""",
    re.VERBOSE,
)


def looks_like_selector(text: str) -> bool:
    """Whether the text is an attempt at a selector.

    A lone name is a valid selector too, but far more often meant as a word.
    """
    return bool(_ATTEMPT.match(text))
