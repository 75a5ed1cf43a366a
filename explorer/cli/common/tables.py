"""Text in aligned columns."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from explorer.text.wording import one_line

_MEASURED_ROWS = 1000  # later rows keep these widths, so that a long table starts at once


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """The lines of a table. Whole numbers are set to the right, and no rows mean no headings."""
    rows = iter(rows)
    if not (first := list(islice(rows, _MEASURED_ROWS))):
        return
    columns = zip(headings, *first, strict=True)
    widths = [max(_width(_text(cell)) for cell in column) for column in columns]
    to_right = [isinstance(cell, int) for cell in first[0]]
    for row in chain([headings], first, rows):
        yield "  ".join(map(_padded, map(_text, row), widths, to_right)).rstrip()


def fields(values: Mapping[str, str]) -> list[str]:
    """Aligned lines, each with a name and its value."""
    width = max(map(len, values), default=0)
    return [f"{name:{width}}  {value}".rstrip() for name, value in values.items()]


def _text(cell: object) -> str:
    return f"{cell:,}" if isinstance(cell, int) else one_line(str(cell))


def _padded(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_right else text + padding


def _width(text: str) -> int:
    """The width of a text in a terminal's cells."""
    if text.isascii():
        return len(text)
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)
