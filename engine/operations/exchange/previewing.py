"""How a file would be imported, judged by its first messages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from engine.bodies import charsets
from engine.model.errors import MessagingError
from engine.model.message import Message
from engine.operations.exchange.csv_cells import unguarded
from engine.operations.exchange.csv_columns import Target
from engine.operations.exchange.csv_reading import Sheet
from engine.operations.exchange.records import typed
from engine.operations.exchange.sources import Source, entries_of, open_source
from engine.operations.exchange.text import TextFile

_MESSAGES = 20
_BODY_BYTES = 16 * 2**10
_DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs"}


@dataclass
class Preview:
    description: str = ""
    columns: dict[str, Target] = field(default_factory=dict)  # only CSV has them
    examples: dict[str, str] = field(default_factory=dict)  # the first row, by heading
    messages: list[Message] = field(default_factory=list)  # long bodies are left out
    problem: str = ""  # what would stop the import this early


def preview(
    path: Path, mapping: Mapping[str, str] | None = None, encoding: str | None = None
) -> Preview:
    found = Preview()
    try:
        source = open_source(Path(path), mapping or {}, encoding)
        found.description = _description(source)
        if isinstance(source, Sheet):
            found.columns = source.columns
            for _, cells in islice(source.rows(), 1):
                texts = (unguarded(cell[:_BODY_BYTES]) for cell in cells)
                found.examples = dict(zip(source.columns, texts, strict=False))
        for _, _, message in islice(entries_of(source, None), _MESSAGES):
            size = len(message.body)
            if size > _BODY_BYTES:
                message = replace(message, body=b"", headers_only=True)
            found.messages.append(replace(message, size=size))
    except MessagingError as error:
        found.problem = str(error)
    return found


def properties_text(message: Message) -> str:
    """In a form that shows each value's type."""
    return ", ".join(
        f"{name} = {msgspec.json.encode(typed(value)).decode()}"
        for name, value in message.properties.items()
    )


def _description(source: Source) -> str:
    if isinstance(source, Path):
        return "A folder, with one body in each file"
    if isinstance(source, TextFile):
        return f"JSON Lines in {charsets.title(source.encoding)}"
    separators = _DELIMITER_NAMES.get(source.delimiter, f"“{source.delimiter}”")
    return (
        f"CSV in {charsets.title(source.text.encoding)}, separated by {separators}, "
        f"with headings on line {source.heading_line}"
    )
