"""Messages from CSV, as people and spreadsheets save it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

from engine.api.progress import Progress
from engine.bodies.formats.csv import (
    JUDGED_CHARACTERS,
    Layout,
    csv_parser,
    find_layout,
    has_headings,
)
from engine.bodies.text.charsets import BOM
from engine.model.errors import InvalidMessage
from engine.model.limits import MAX_PROPERTIES
from engine.operations.files import csv_columns
from engine.operations.files.csv_cells import from_cell, unguarded, whole_number
from engine.operations.files.csv_columns import BODIES, HEADERS, SKIP, Target
from engine.operations.files.records import Record, from_record, key_for
from engine.operations.files.text import LONGEST_LINE, TOO_LONG, Entry, TextFile, fault

ENDINGS = (".csv", ".tsv")

Row = tuple[int, list[str]]  # the line on which it starts, and its cells
Reader = Callable[[str, bool], str]  # gives a cell's text, trimmed or not

_NO_DELIMITER = "\udc00"  # which no valid text holds
_FREE_TEXT = frozenset({"label", "correlation_id", "type", "exchange", "routing_key"})
_MOST_COLUMNS = MAX_PROPERTIES + len(HEADERS) + len(BODIES)
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,3}|\(.+\)|\[.+\]")
_CAUSES = {
    "field larger": TOO_LONG,
    "end of data": "A quote is opened here and never closed.",
    "expected after": 'Text follows a closing quote. Within a quoted cell, write a quote as "".',
}


class Sheet:
    """A CSV file with headings, and what each of its columns becomes."""

    def __init__(self, path: Path, encoding: str | None, mapping: Mapping[str, str]) -> None:
        self.path = path
        self.text = TextFile(path, encoding)
        layout = _layout(self.text, mapping)
        self.heading_line, others = layout.line, layout.headings[1:]
        self.delimiter = layout.delimiter if others else None
        # Spaces are a part of a value, unless the headings show that they only space the cells.
        self._is_spaced = any(others) and all(cell[0] == " " for cell in others if cell)
        self._heading_cells = next(self._rows(), (0, 0, layout.headings))[2]
        self._is_export = csv_columns.is_export(self._heading_cells)
        # Only in our own exports is an apostrophe in front a guard.
        self.value: Reader = unguarded if self._is_export else _plain
        headings = _headings(self.value(cell, True) for cell in self._heading_cells)
        if len(headings) > _MOST_COLUMNS:
            cause = f"There are {len(headings):,} columns; a message has at most 1,000 properties."
            raise fault(path, self.heading_line, cause)
        self.columns = csv_columns.targets(headings, mapping)
        self._has_body = any(Target(name) in self.columns.values() for name in BODIES)
        self._is_guessed = not mapping
        # "text" or "data" may as well be a value in the first row of a file without headings.
        rows = [layout.headings, *layout.rows]
        is_named = any(key_for(heading) in BODIES for heading in headings)
        self._is_doubtful = len(rows) > 1 and not is_named and not has_headings(rows)

    def rows(self, progress: Progress) -> Iterator[Row]:
        """The rows that hold a message. `progress` learns which others were left out."""
        leave_out, headings = partial(self.text.leave_out, progress), self._heading_cells
        for number, line in enumerate(islice(self.text.lines(), self.heading_line - 1), 1):
            if line.strip():
                leave_out("above the headings", number, number)
        rest = headings[1:]
        for first, last, cells in islice(self._rows(progress), 1, None):
            if not any(map(str.strip, cells)):
                leave_out("empty cells", first, last)
            # Files that were joined together repeat their headings, and their byte-order marks.
            elif rest and cells[1:] == rest and cells[0].strip(BOM + '"') == headings[0]:
                leave_out("the headings again", first, last)
            else:
                yield first, cells

    def read(self, progress: Progress) -> Iterator[Entry]:
        """The message of each row. Raises `InvalidMessage`, with the line, at the first fault."""
        csv_columns.check_distinct(self.columns)
        # A file without headings would otherwise lose its first row, and all its bodies.
        if self._is_guessed and self.columns and not self._has_body:
            cause = f"No column is headed “body”. {csv_columns.listed([*self.columns])}"
            raise fault(self.path, self.heading_line, f"{cause} Map one of them to the body.")
        if self._is_guessed and self._is_doubtful:
            cause = f"It looks like data. {csv_columns.listed([*self.columns])}"
            advice = "Add a row of headings, or map a column to the body if these are right."
            raise fault(self.path, self.heading_line, f"{cause} {advice}")
        progress.columns = {heading: str(target) for heading, target in self.columns.items()}
        value, is_padded = self.value, self._is_spaced or self._is_export
        for number, (line, cells) in enumerate(self.rows(progress)):
            try:
                record = _record(cells, self.columns, value, is_padded)
                if self._has_body and record.keys().isdisjoint((*BODIES, "id")):
                    _refuse_remark(cells, is_first=number == 0)
                message = from_record(record)
            except InvalidMessage as error:
                raise fault(self.path, line, error) from None
            yield self.path, line, message

    def _rows(self, progress: Progress | None = None) -> Iterator[tuple[int, int, list[str]]]:
        """The rows from the headings on, each with its first and last line."""
        csv, above = csv_parser(LONGEST_LINE), self.heading_line - 1
        reader = csv.reader(
            islice(self.text.lines(progress), above, None),
            delimiter=self.delimiter or _NO_DELIMITER,
            skipinitialspace=self._is_spaced,
            strict=True,
        )
        line = above + 1
        try:
            for cells in reader:
                last = above + reader.line_num
                if cells:
                    yield line, last, cells
                line = last + 1
        except csv.Error as error:
            causes = (cause for words, cause in _CAUSES.items() if words in str(error))
            raise fault(self.path, line, next(causes, error)) from None


def _layout(text: TextFile, mapping: Mapping[str, str]) -> Layout:
    sample, size = [], 0
    for line in text.lines():
        sample.append(line[: JUDGED_CHARACTERS + 1])
        if (size := size + len(line)) > JUDGED_CHARACTERS:
            break
    hint = partial(csv_columns.rate_headings, mapped=mapping)
    return find_layout("".join(sample), whole=size <= JUDGED_CHARACTERS, hint=hint)


def _plain(cell: str, trim: bool) -> str:
    return cell.strip(" ") if trim else cell


def _headings(cells: Iterable[str]) -> list[str]:
    """The headings in these cells, made unique and not empty."""
    texts = list(cells)
    while texts and not texts[-1]:
        texts.pop()
    headings: dict[str, None] = {}
    for number, text in enumerate(texts, 1):
        heading = text or f"column {number}"
        while heading in headings:
            heading += f" ({number})"
        headings[heading] = None
    return [*headings]


def _record(
    cells: list[str],
    columns: Mapping[str, Target],
    value: Reader,
    is_padded: bool,
) -> Record:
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
            record[name] = value(cell, False)
        elif not cell.strip(" "):
            continue
        elif kind:
            if name in properties:
                raise InvalidMessage(f"Two columns give the property “{name}”.")
            properties[name] = from_cell(kind, value(cell, is_padded or kind != "string"), heading)
        else:
            text = value(cell, is_padded or name not in _FREE_TEXT)
            record[name] = _header(name, text, heading)
    if others := record.get("properties"):
        if twice := properties.keys() & others.keys():
            raise InvalidMessage(f"Two columns give the property “{min(twice)}”.")
        properties |= others
    record["properties"] = properties
    return record


def _refuse_remark(cells: list[str], is_first: bool) -> None:
    """Raises if a row without a body looks like units or totals rather than a message."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_units = is_first and all(map(_UNIT.fullmatch, filled))
    if is_units or _TOTAL.fullmatch(filled[0]):
        kind = "units" if is_units else "totals"
        raise InvalidMessage(f"It looks like a row of {kind}. Remove it, or give it a body.")


def _header(name: str, text: str, heading: str) -> object:
    if name in ("properties", "route"):
        return from_cell("list" if name == "route" else "map", text, heading)
    if name == "sent_at" and not text.replace(".", "", 1).isdigit():
        return from_cell("datetime", text, heading).timestamp()
    return whole_number(text) if name == "priority" else text
