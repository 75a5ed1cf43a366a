"""Messages from CSV, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from engine.api.progress import Progress
from engine.bodies import charsets
from engine.model.errors import InvalidMessage
from engine.model.limits import MAX_PROPERTIES
from engine.operations.exchange import csv_columns
from engine.operations.exchange.csv_cells import from_cell, unguarded
from engine.operations.exchange.csv_columns import BODIES, HEADERS, SKIP, Target
from engine.operations.exchange.records import Record, from_record
from engine.operations.exchange.text import LONGEST_LINE, TOO_LONG, Entry, TextFile, fault

ENDINGS = (".csv", ".tsv")

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

_DELIMITERS = ",;\t|"
_JUDGED_LINES = 30
_JUDGED_CHARACTERS = 2**16
_MOST_COLUMNS = MAX_PROPERTIES + len(HEADERS) + len(BODIES)
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\s]|\t)"?\s*', re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,3}|\(.+\)|\[.+\]")
_CAUSES = {
    "field larger": TOO_LONG,
    "end of data": "A quote is opened here and never closed.",
    "expected after": 'Text follows a closing quote. Within a quoted cell, write a quote as "".',
}


class Sheet:
    def __init__(self, path: Path, encoding: str | None, mapping: Mapping[str, str]) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self.path = path
        self.text = TextFile(path, encoding, charsets.detect)
        sample = [line[:_JUDGED_CHARACTERS] for line in islice(self.text.lines(), _JUDGED_LINES)]
        self.delimiter, self.heading_line = _layout(sample)
        self._heading_cells = next(self._rows(self.heading_line), (0, []))[1]
        if len(headings := _headings(self._heading_cells)) > _MOST_COLUMNS:
            cause = f"There are {len(headings):,} columns; a message has at most 1,000 properties."
            raise fault(path, self.heading_line, cause)
        self.columns = csv_columns.targets(headings, mapping)
        self._has_body = any(Target(name) in self.columns.values() for name in BODIES)
        self._is_guessed = not mapping

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Those below the headings, which files that were joined together repeat."""
        for line, cells in islice(self._rows(self.heading_line, progress), 1, None):
            if len(cells) == 1 or cells != self._heading_cells:
                yield line, cells

    def read(self, progress: Progress | None = None) -> Iterator[Entry]:
        csv_columns.check_distinct(self.columns)
        # A file without headings would otherwise lose its first row, and all its bodies.
        if self._is_guessed and self.columns and not self._has_body:
            cause = f"No column is headed “body”. {csv_columns.listed([*self.columns])}"
            raise fault(self.path, self.heading_line, f"{cause} Map one of them to the body.")
        for number, (line, cells) in enumerate(self.rows(progress)):
            try:
                record = _record(cells, self.columns)
                if self._has_body and record.keys().isdisjoint((*BODIES, "id")):
                    _refuse_remark(cells, is_first=number == 0)
                message = from_record(record)
            except InvalidMessage as error:
                raise fault(self.path, line, error) from None
            yield self.path, line, message

    def _rows(self, first: int, progress: Progress | None = None) -> Iterator[Row]:
        lines = islice(self.text.lines(progress), first - 1, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = first
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            causes = (cause for words, cause in _CAUSES.items() if words in str(error))
            raise fault(self.path, line, next(causes, error)) from None


def _layout(sample: list[str]) -> tuple[str, int]:
    """The delimiter, and the line of the headings."""
    declared = _SEPARATOR_LINE.fullmatch(sample[0]) if sample else None
    lines = ["", *sample[1:]] if declared else sample
    candidates = [
        (merit, delimiter, line)
        for delimiter in (declared[1] if declared else _DELIMITERS)
        for merit, line in _possible_headings(lines, delimiter)
    ]
    best = max(candidates, key=lambda each: each[0], default=((), ",", len(sample) + 1))
    return best[1], best[2]


def _possible_headings(lines: list[str], delimiter: str) -> Iterator[tuple[tuple[int, ...], int]]:
    """Only titles and notes stand above the headings, and those fill fewer cells."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(cells, reader.line_num) for cells in reader]
    widths = [len(cells) for cells, _ in rows]
    line, fullest = 1, 0
    for cells, last_line in rows:
        if len(filled := [cell.strip() for cell in cells if cell.strip()]) > fullest:
            fullest, has_body = len(filled), any(map(csv_columns.names_body, filled))
            yield (has_body, fullest > 1, widths.count(len(cells)), fullest > 2), line
        line = last_line + 1


def _headings(cells: Iterable[str]) -> list[str]:
    """Each is unique, and not empty."""
    texts = [unguarded(cell) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    headings: dict[str, None] = {}
    for number, text in enumerate(texts, 1):
        heading = text or f"column {number}"
        while heading in headings:
            heading += f" ({number})"
        headings[heading] = None
    return [*headings]


def _record(cells: list[str], columns: Mapping[str, Target]) -> Record:
    if len(cells) < len(columns):
        raise InvalidMessage(f"It has cells for only {len(cells)} of the {len(columns)} columns.")
    if any(map(str.strip, cells[len(columns) :])):
        raise InvalidMessage("It has more cells than there are headings. Is a quote missing?")
    record: Record = {}
    properties: Record = {}
    for cell, (heading, target) in zip(cells, columns.items(), strict=False):
        name, kind = target
        if not cell or target == SKIP:
            if target == ("content_type", ""):
                record[name] = None
        elif target == ("body", ""):
            record[name] = unguarded(cell, trim=False)
        elif not cell.strip(" "):
            continue
        elif kind:
            if name in properties:
                raise InvalidMessage(f"Two columns give the property “{name}”.")
            properties[name] = from_cell(kind, unguarded(cell), heading)
        else:
            record[name] = _header(name, unguarded(cell), heading)
    record["properties"] = properties | record.get("properties", {})
    return record


def _refuse_remark(cells: list[str], is_first: bool) -> None:
    """For a row without a body, which may be no message at all."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_units = is_first and all(map(_UNIT.fullmatch, filled))
    if is_units or _TOTAL.fullmatch(filled[0]):
        raise InvalidMessage(
            f"It looks like a row of {'units' if is_units else 'totals'}. Remove it, "
            "or put an apostrophe in its empty body to show that it is a message."
        )


def _header(name: str, text: str, heading: str) -> object:
    if name in ("properties", "route"):
        return from_cell("list" if name == "route" else "map", text, heading)
    if name == "sent_at" and not text.replace(".", "", 1).isdigit():
        return from_cell("datetime", text, heading).timestamp()
    return text
