"""From a path to the reader of its format."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from engine.api.progress import Progress
from engine.files import opened, reading_errors
from engine.model.errors import InvalidSetting
from engine.operations.files import csv_reading, folders, json_lines
from engine.operations.files.csv_reading import Sheet
from engine.operations.files.text import Entry, TextFile, fault

Source = Sheet | TextFile | Path  # CSV, JSON Lines or a folder


def open_source(path: Path, mapping: Mapping[str, str], encoding: str | None) -> Source:
    """The reader for a file or folder, chosen by the name's ending."""
    with reading_errors(path):
        ending = None if path.is_dir() else path.suffix.lower()
    if ending in csv_reading.ENDINGS:
        return Sheet(path, encoding, mapping)
    if mapping:
        raise InvalidSetting("Only a CSV file has columns to map.")
    if ending is None:
        return path
    if ending not in (*json_lines.ENDINGS, ".json"):
        with opened(path):  # first, since a missing file is the plainer fault
            cause = "Messages are imported from a .jsonl, .json or .csv file, or a folder."
            raise fault(path, 0, cause)
    return TextFile(path, encoding)


def entries_of(source: Source, progress: Progress, encoding: str | None = None) -> Iterator[Entry]:
    """The messages of a source. `encoding` is that of a folder's side file."""
    if isinstance(source, Sheet):
        return source.read(progress)
    if isinstance(source, TextFile):
        return json_lines.read(source, progress)
    return folders.read(source, progress, encoding)
