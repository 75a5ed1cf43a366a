"""One page of text, coloured and broken into rows that fit the view."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from PySide6.QtGui import QColor, QFont, QTextLayout, QTextOption

from engine.bodies import Syntax
from engine.bodies.text.marks import mark
from explorer.widgets.theme import THEME

_TAB = "    "
_UNUSUAL = re.compile("[^ -~]")
_UNEVEN = re.compile("\r(?!\n)|[^ -~\r\n\xa1-\xac\xae-\u02ff\u0370-\u052f]")  # not one column wide

# A span of the page, and the name of its colour in the theme.
ColorSpan = tuple[int, int, str]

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


def color_spans(page: str, syntax: Syntax) -> list[ColorSpan]:
    """The coloured stretches of a page, in order. The page may be cut anywhere."""
    if syntax not in _PATTERNS:
        return []
    found = _PATTERNS[syntax].finditer(page)
    return [(*each.span(each.lastindex or 0), (each.lastgroup or "").rstrip("_")) for each in found]


class TextStyle(NamedTuple):
    """How a page is laid out: its colouring, its width, and whether invisible characters show."""

    syntax: Syntax
    columns: int
    revealing: bool


@lru_cache(maxsize=4096)
def _shown(character: str, revealing: bool) -> str:
    sign = mark(character, revealing)
    return sign.strip("\t").ljust(len(_TAB)) if character == "\t" else sign.strip("\n")


@lru_cache(maxsize=4096)
def _columns(character: str, revealing: bool) -> int:
    return sum(
        2 if unicodedata.east_asian_width(each) in "WF" else 1
        for each in _shown(character, revealing)
    )


class TextRow:
    """One row, laid out for painting. Offsets count the page's characters, not their signs."""

    def __init__(self, page: "WrappedPage", number: int, font: QFont) -> None:
        self.start, self.end = page.starts[number], page.starts[number + 1]
        text, revealing = page.text[self.start : self.end], page.style.revealing
        if not revealing and text.endswith("\n"):
            text = text.removesuffix("\n").removesuffix("\r")
        colors = page.colors(self.start, self.end)
        self._positions: list[int] | range = range(len(text) + 1)
        if revealing or _UNUSUAL.search(text):
            signs = [_shown(each, revealing) for each in text]
            colors += [
                (at, at + 1, "faint" if character in " \t\r\n" else "danger")
                for at, (character, sign) in enumerate(zip(text, signs, strict=True), self.start)
                if sign != character
            ]
            units = (len(sign.encode("utf-16-le")) // 2 for sign in signs)
            self._positions, text = list(accumulate(units, initial=0)), "".join(signs)
        self.layout = QTextLayout(text, font)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.NoWrap)
        self.layout.setTextOption(option)
        self.layout.setFormats([self._range(*each) for each in colors])
        self.layout.beginLayout()
        self._line = self.layout.createLine()
        self.layout.endLayout()

    def x(self, offset: int) -> float:
        """How many pixels from the row's left the character at `offset` begins."""
        found: Any = self._line.cursorToX(self._position(offset))
        return float(found[0])

    def offset(self, x: float) -> int:
        """The offset of the character boundary that is nearest to `x`."""
        return self.start + bisect_left(self._positions, self._line.xToCursor(x))

    def _position(self, offset: int) -> int:
        return self._positions[max(0, min(offset - self.start, len(self._positions) - 1))]

    def _range(self, start: int, end: int, color: str) -> Any:
        colored: Any = QTextLayout.FormatRange()
        colored.start = self._position(start)
        colored.length = self._position(end) - colored.start
        colored.format.setForeground(QColor(getattr(THEME.colors, color)))
        return colored


class WrappedPage:
    """A page's text, with the offset at which each of its rows starts."""

    def __init__(self, text: str, style: TextStyle) -> None:
        self.text = text
        self.style = style
        self.starts = [0, *self._row_ends()] if text else [0, 0]
        self.row_count = len(self.starts) - 1

    def row_at(self, offset: int) -> int:
        """The number of the row that holds this offset."""
        return min(bisect_right(self.starts, offset), self.row_count) - 1

    def colors(self, start: int, end: int) -> list[ColorSpan]:
        """The coloured stretches that overlap this range of offsets."""
        first = bisect_right(self._spans, start, key=lambda span: span[1])
        return self._spans[first : bisect_left(self._spans, end, key=lambda span: span[0])]

    @cached_property
    def _spans(self) -> list[ColorSpan]:
        return color_spans(self.text, self.style.syntax)

    def _row_ends(self) -> Iterator[int]:
        """Where each row ends. A long line breaks after a space if there is one near the edge."""
        text, (_, most, revealing) = self.text, self.style
        edges: Sequence[int] = range(len(text) + 1)  # in columns
        if _UNEVEN.search(text):
            edges = list(accumulate((_columns(each, revealing) for each in text), initial=0))
        elif max(map(len, lines := text.splitlines(keepends=True))) <= most:
            yield from accumulate(map(len, lines))
            return
        end = 0
        while (start := end) < len(text):
            limit = max(bisect_right(edges, edges[start] + most) - 1, start + 1)
            end = text.find("\n", start, limit + 1) + 1
            if not end and limit < len(text):
                end = text.rfind(" ", start + (limit - start) * 2 // 3, limit) + 1
            end = end or limit
            yield end
