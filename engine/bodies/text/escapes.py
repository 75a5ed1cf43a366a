"""The ways in which JSON and XML write one character as several."""

import re
from bisect import bisect
from functools import lru_cache

JSON_ESCAPES = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))
XML_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
MOST_DIGITS = 8  # of a character reference
LONGEST_ESCAPE = 12

_HEX = "[0-9a-fA-F]"
_ESCAPE = re.compile(
    rf"""(\\(?:u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}|u{_HEX}{{4}}|["\\/bfnrt])"""
    rf"|&(?:{'|'.join(XML_ENTITIES)}|#[0-9]{{1,{MOST_DIGITS}}}|#x{_HEX}{{1,{MOST_DIGITS}}});"
    rf"|_x{_HEX}{{4}}_)"  # in XML names, as .NET writes them
)


def has_escapes(text: str) -> bool:
    """Whether a text may hold an escape. Much quicker than looking for one."""
    return "\\" in text or "&" in text or "_x" in text


def resolved(text: str) -> str:
    """The text with each escape replaced by the character that it stands for."""
    parts = _ESCAPE.split(text)
    parts[1::2] = map(_character, parts[1::2])
    return "".join(parts)


def written_spans(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where these spans of the resolved text lie in `text`."""
    ends, savings = [0], [0]
    for escape in _ESCAPE.finditer(text):
        savings.append(savings[-1] + len(escape[0]) - 1)
        ends.append(escape.end() - savings[-1])

    def place(at: int) -> int:
        return at + savings[bisect(ends, at) - 1]

    return [(place(start), place(end)) for start, end in spans]


@lru_cache(maxsize=2**14)
def _character(escape: str) -> str:
    if escape.startswith("\\u"):
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
    if escape.startswith("\\"):
        return JSON_ESCAPES[escape[1]]
    name = escape[1:-1]
    if name in XML_ENTITIES:
        return XML_ENTITIES[name]
    code = int(name.lstrip("#x"), 16 if "x" in name else 10)
    return chr(code) if code < 0x110000 else "\ufffd"
