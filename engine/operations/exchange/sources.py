"""From a path to the reader of its format."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from engine.api.progress import Progress
from engine.files import reading_errors
from engine.model.errors import InvalidSetting
from engine.operations.exchange import csv_reading, folders, json_lines
from engine.operations.exchange.csv_reading import Sheet
from engine.operations.exchange.text import Entry, TextFile, fault

Source = Sheet | TextFile | Path  # CSV, JSON Lines or a folder


def open_source(path: Path, mapping: Mapping[str, str], encoding: str | None) -> Source:
    with reading_errors(path):
        ending = None if path.is_dir() else path.suffix.lower()
    if ending in csv_reading.ENDINGS:
        return Sheet(path, encoding, mapping)
    if mapping:
        raise InvalidSetting("Only a CSV file has columns to map.")
    if ending is None:
        return path
    text = TextFile(path, encoding)  # first, since a missing file is the plainer fault
    if ending not in (*json_lines.ENDINGS, ".json"):
        raise fault(path, 0, "Messages are imported from a .jsonl file, a .csv file or a folder.")
    return text


def entries_of(source: Source, progress: Progress | None) -> Iterator[Entry]:
    if isinstance(source, Sheet):
        return source.read(progress)
    if isinstance(source, TextFile):
        return json_lines.read(source, progress)
    return folders.read(source, progress)
