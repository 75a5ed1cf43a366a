"""Indents JSON a piece at a time. Only white space between tokens changes, even in a bad text."""

import re
from typing import NamedTuple

from engine.model.limits import MAX_DECODED_DEPTH

_REST_OF_STRING = r'(?:[^"\\]++|\\.)*+(?:"|\\?\Z)'
_SPACE = r"[ \t\r\n]*+"
_STRING_END = re.compile(_REST_OF_STRING, re.DOTALL)
_TOKEN = re.compile(
    rf'"{_REST_OF_STRING}|{_SPACE}(\{{{_SPACE}\}}|\[{_SPACE}\]|[][{{}}:,]){_SPACE}|[ \t\r\n]++',
    re.DOTALL,
)
_NO_BRACKET_OR_QUOTE = bytes(set(range(256)) - set(b'[]{}"'))
_BREAKS = ["\n" + "  " * depth for depth in range(MAX_DECODED_DEPTH + 1)]


class Nesting(NamedTuple):
    """The state of a JSON text where a piece begins: how deep, and whether within a string."""

    depth: int = 0
    in_string: bool = False
    escaped: bool = False

    def after(self, piece: str) -> "Nesting":
        """The state at the end of `piece`.

        It is many times as fast as `indent`, so the end of a long text is soon reached.
        """
        if not piece:
            return self
        marks = (piece[1:] if self.escaped else piece).encode(errors="surrogatepass")
        if b"\\" in marks:
            marks = marks.replace(b"\\\\", b"").replace(b'\\"', b"")
        escaped = marks.endswith(b"\\")
        parts = marks.translate(None, _NO_BRACKET_OR_QUOTE).replace(b'""', b"").split(b'"')
        outside = b"".join(parts[1::2] if self.in_string else parts[::2])
        opened = outside.count(b"[") + outside.count(b"{")
        in_string = self.in_string != (len(parts) % 2 == 0)
        return Nesting(self.depth + 2 * opened - len(outside), in_string, escaped and in_string)


def indent(piece: str, start: Nesting) -> str:
    """Indents one piece of a JSON text, which begins in the state `start`."""
    depth, skipped = start.depth, 0
    if start.in_string and (end := _STRING_END.match(piece, 1 if start.escaped else 0)):
        skipped = end.end()

    def spaced(token: re.Match[str]) -> str:
        nonlocal depth
        mark = token[1]
        if mark is None:
            return token[0]
        if mark == ":":
            return ": "
        if mark in "[{":
            depth += 1
        elif mark in "]}":
            depth -= 1
        line = _BREAKS[depth] if 0 <= depth <= MAX_DECODED_DEPTH else ""
        if mark in ",[{":
            return mark + line
        closed = line + mark if len(mark) == 1 else mark[0] + mark[-1]
        return closed if depth else closed + "\n"

    return piece[:skipped] + _TOKEN.sub(spaced, piece[skipped:])


def unindent(text: str, space: str = "") -> str:
    """Puts a JSON text on one line, with `space` after each comma and colon."""

    def packed(token: re.Match[str]) -> str:
        mark = token[1]
        if mark is None:
            return token[0]
        return mark + space if mark in ",:" else "".join(mark.split())

    return _TOKEN.sub(packed, text)
