"""Colours a page of text. It must be quick, and must bear a page that is cut anywhere."""

import re

from engine.bodies import Syntax

# A span of the page, and the name of its colour in the theme.
Span = tuple[int, int, str]

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_NUMBER = r"(?<!\w)-?\d[\d.eE+-]*+"
_MARKUP = re.compile(
    r"""(?P<muted><!--.*?(?:-->|\Z)|<[?!][^[>]*+>?) | (?P<string><!\[CDATA\[.*?(?:\]\]>|\Z))
    | (?P<name></?[^\s<>/]++|/>|>) | (?<=\s)(?P<word>[^\s<>="']++)(?==["'])
    | (?<==)(?P<string_>"[^"<]*+"|'[^'<]*+') | (?P<number>&\#?\w{1,32};)""",
    re.VERBOSE | re.DOTALL,
)
_PATTERNS = {
    Syntax.JSON: re.compile(
        rf"(?P<name>{_STRING})(?=\s*+:)|(?P<string>{_STRING})|(?P<number>{_NUMBER})"
        r"|(?P<word>true|false|null)"
    ),
    Syntax.XML: _MARKUP,
    Syntax.HTML: _MARKUP,
    Syntax.OUTLINE: re.compile(
        rf"""^\ *+(?:(?P<muted>\[\d++\])|(?P<name>[^"(\n][^\n]{{0,200}}?):(?=\ |$))
        | (?P<string>{_STRING}) | (?<!\S)(?P<number>{_NUMBER})(?=\ \ \(|$)
        | (?<!\S)(?P<muted_>\([^\n]*+) | (?<!\S)(?P<word>(?:true|false|null)\b|→\ \S++)""",
        re.VERBOSE | re.MULTILINE,
    ),
    Syntax.HEX: re.compile(r"^(?P<muted>\w++)", re.MULTILINE),
}


def spans(page: str, syntax: Syntax) -> list[Span]:
    """The coloured stretches of a page, in order. The page may be cut anywhere."""
    if syntax not in _PATTERNS:
        return []
    found = _PATTERNS[syntax].finditer(page)
    return [(*each.span(each.lastindex or 0), (each.lastgroup or "").rstrip("_")) for each in found]
