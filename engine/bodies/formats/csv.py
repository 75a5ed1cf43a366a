"""Values separated by commas, semicolons, tabs or pipes."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, module_from_spec
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from engine.bodies.builder import Builder
from engine.bodies.format import Format, Match, Source, Syntax, View
from engine.bodies.problems import Cut
from engine.bodies.tree import TOP, Shape
from engine.model.limits import MAX_PARSED_BYTES

Hint = Callable[[list[str]], int]  # how surely a row is the headings; 0 if nothing says so

JUDGED_CHARACTERS = 2**16
_DELIMITERS = "\t;|,"  # the comma is last, since it also occurs within numbers and texts
_JUDGED_ROWS = 30
_MOST_TITLES = 5
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?(?:\r\n?|\n)', re.IGNORECASE)
# With a leading zero, digits are a code.
_NUMBER = re.compile(r" *+[-+]?(?:0|[1-9][0-9]*+)(?:[.,][0-9]++)?(?:[eE][-+]?[0-9]++)? *+")
_LABEL = re.compile(
    r" ?[\w#%$€£@][\w#%$€£@°&/.'?:-]*+(?: [^\s,;|=<>{}]++){0,3}| ?\w++[(\[]\S+[)\]]"
)
_DIGITS = re.compile(r"\d+")
_MEDIA_TYPES = (
    "*/csv",
    "*/x-csv",
    "*/comma-separated-values",
    "*/x-comma-separated-values",
    "*/tsv",
    "*/tab-separated-values",
)


class Layout(NamedTuple):
    """What the first rows say of a text."""

    delimiter: str
    titles: list[str]
    headings: list[str]
    rows: list[list[str]]  # the judged ones that follow
    width: int
    regularity: float  # the share of rows that have this width
    line: int  # of the headings, or else of the first row


@cache
def csv_parser(longest_value: int) -> Any:
    """A private copy of `csv`'s core module, whose field size limit is otherwise global."""
    spec = find_spec("_csv")
    assert spec
    assert spec.loader
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(longest_value)
    return parser


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    csv, lines, start = csv_parser(MAX_PARSED_BYTES), io.StringIO(text, newline=""), 0
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while start < len(text):
        line = reader.line_num + 1
        try:
            if row := next(reader):
                yield line, row
        except csv.Error as error:
            record = io.StringIO(text[start : lines.tell()], newline="")
            if "end of data" in str(error):
                yield from enumerate(csv.reader(record, delimiter=delimiter), line)
                raise Cut(f"line {reader.line_num:,}") from None
            # Quotes that do not enclose a value are a part of it.
            rows = csv.reader(record, delimiter=delimiter, quoting=csv.QUOTE_NONE)
            yield from filter(itemgetter(1), enumerate(rows, line))
        start = lines.tell()


def find_layout(text: str, whole: bool, content_type: str = "", hint: Hint | None = None) -> Layout:
    """The delimiter and the headings of a text, judged by its first rows.

    With a `hint`, the text is known to have headings, and the row that it rates highest wins.
    """
    is_whole = whole and len(text) <= JUDGED_CHARACTERS
    text = text[:JUDGED_CHARACTERS].rstrip("\0")
    declared = _SEPARATOR_LINE.match(text)
    present = [each for each in _DELIMITERS if each in text or hint]
    layouts: list[Layout] = []
    delimiters = [declared[1]] if declared else present or [","]
    skipped = 1 if declared else 0  # the line that declares the delimiter
    for delimiter in delimiters:
        numbered: list[tuple[int, list[str]]] = []
        with suppress(Cut):
            numbered += islice(_rows(text, delimiter), skipped, _JUDGED_ROWS)
        if not is_whole and len(numbered) > 2:
            numbered.pop()  # which may be cut
        by_line = dict(numbered) or {1 + skipped: []}
        if hint:
            layouts += _layouts_with_headings(by_line, delimiter, is_whole)
        else:
            layouts.append(_guessed_layout(by_line, delimiter, content_type.lower()))
    return max(layouts, key=lambda each: (hint(each.headings) if hint else 0, _rank(each)))


def _layout(source: Source) -> Layout:
    return find_layout(source.text, source.whole, source.content_type)


def _guessed_layout(by_line: dict[int, list[str]], delimiter: str, content_type: str) -> Layout:
    """The layout that one delimiter gives, with the titles and headings guessed."""
    lines, rows = list(by_line), list(by_line.values())
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, fitting = widths.most_common(1)[0] if widths else (1, len(rows))
    count = next((at for at, row in enumerate(rows) if not _is_title(row, width)), 0)
    if count <= _MOST_TITLES and has_headings(rows[count:], content_type):
        titles, headings, below = [row[0] for row in rows[:count]], rows[count], rows[count + 1 :]
        regularity = min(fitting / (len(rows) - count), 1)
        return Layout(delimiter, titles, headings, below, width, regularity, lines[count])
    return Layout(delimiter, [], [], rows, width, fitting / len(rows), lines[0])


def _layouts_with_headings(
    by_line: dict[int, list[str]], delimiter: str, is_whole: bool
) -> Iterator[Layout]:
    """A layout for each row that may be the headings: the first, and any that is wider."""
    filled = {line: row for line, row in by_line.items() if _filled_width(row)} or by_line
    rows, widest = list(filled.values()), -1
    for at, (line, headings) in enumerate(filled.items()):
        if (width := _filled_width(headings)) <= widest:
            continue
        widest, below = width, rows[at + 1 :]
        fitting = sum(_filled_width(row) <= width <= len(row) for row in below)
        is_table = 2 * fitting >= max(len(below), 1) or (not is_whole and len(below) < 2)
        if at == 0 or is_table:
            titles, regularity = [row[0] for row in rows[:at]], (fitting + 1) / (len(below) + 1)
            yield Layout(delimiter, titles, headings, below, width, regularity, line)


def _filled_width(row: list[str]) -> int:
    """The number of a row's last cell that is not blank."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _rank(layout: Layout) -> tuple[bool, float, int]:
    """A sort key by which the likeliest layout is the greatest."""
    stray_quotes = sum('"' in value for row in layout.rows for value in row)
    return layout.width > 1, layout.regularity, -stray_quotes


def _is_title(row: list[str], width: int) -> bool:
    """Whether a row is a title above the table. A spreadsheet pads one to the table's width."""
    return len(row) == 1 < width or (width > 2 and any(row) and not any(row[1:]))


def has_headings(rows: list[list[str]], content_type: str = "") -> bool:
    """Whether the first row is headings: not if a value is a number, or like the one below it."""
    if "header=" in content_type:
        return "present" in content_type.partition("header=")[2][:9]
    if len(rows) < 2 or 2 * rows[0].count("") > len(rows[0]):
        return False
    return not any(map(_NUMBER.fullmatch, rows[0])) and not any(
        first and _DIGITS.sub("0", first) == _DIGITS.sub("0", second)
        for first, second in zip(rows[0], rows[1], strict=False)
    )


def _sniff(sample: Source) -> Match:
    if not sample.is_text:
        return Match.NO
    is_sure = _SEPARATOR_LINE.match(sample.text) or _is_plainly_a_table(_layout(sample))
    return Match.SURE if is_sure else Match.POSSIBLE


def _is_plainly_a_table(layout: Layout) -> bool:
    rows = [row for row in layout.rows if len(row) == layout.width]
    columns = [values for column in zip(*rows, strict=True) if (values := [*filter(None, column)])]
    if len(columns) < 2 or layout.regularity < 0.75:
        return False
    has_numbers = any(all(map(_NUMBER.fullmatch, column)) for column in columns)
    is_spaced = any(all(value[0] == " " for value in column) for column in columns)  # as prose is
    if not layout.headings:
        return has_numbers and not is_spaced and len(columns) > 2 and len(rows) > 1
    signs = (has_numbers, not is_spaced, len(columns) > 2 or len(rows) > 1)
    return sum(signs) >= 2 and all(_LABEL.fullmatch(each) for each in layout.headings if each)


def _read(source: Source, builder: Builder) -> None:
    text, layout = source.text.rstrip("\0"), _layout(source)
    every_row = map(itemgetter(1), _rows(text, layout.delimiter))
    rows = islice(every_row, 1 if _SEPARATOR_LINE.match(text) else 0, None)
    for title in islice(rows, len(layout.titles)):
        builder.text("title", title[0])
    names: list[str] = []
    spans: list[range] = []
    builder.open(None, "rows", Shape.LIST)
    try:
        if layout.headings:
            names = [each or f"Column {at}" for at, each in enumerate(next(rows, []), 1)]
        for row in rows:
            names += (f"Column {at + 1}" for at in range(len(names), len(row)))
            first = builder.open(None, "row") + 1
            for name, value in zip(names, row, strict=False):
                if _NUMBER.fullmatch(value):
                    builder.number(name, value)
                else:
                    builder.text(name, value)
            builder.close()
            spans.append(range(first, first + len(row)))
        builder.close()
    finally:
        cells = ([*span, *[TOP] * (len(names) - len(span))] for span in spans)
        builder.table(layout.titles[0] if layout.titles else "rows", names, cells)


CSV = Format(
    "csv", "CSV", _MEDIA_TYPES, _sniff, _read, View.TABLE, Syntax.PLAIN, is_text=True, is_guess=True
)
