"""How a file would be imported, judged by its first messages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from engine.api.progress import LeftOut, Progress
from engine.bodies.text import charsets
from engine.model.errors import MessagingError
from engine.model.message import Message
from engine.operations.files.csv_columns import Target
from engine.operations.files.csv_reading import Sheet
from engine.operations.files.records import typed
from engine.operations.files.sources import Source, entries_of, open_source
from engine.operations.files.text import Misencoded, TextFile

_MESSAGES = 20
_BODY_BYTES = 16 * 2**10
_DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs"}


@dataclass
class Preview:
    """What the start of a file would become if it were imported, and what would stop that."""

    description: str = ""
    columns: dict[str, Target] = field(default_factory=dict)  # only CSV has them
    examples: dict[str, str] = field(default_factory=dict)  # the first row, by heading
    messages: list[Message] = field(default_factory=list)  # long bodies are left out
    problem: str = ""  # what would stop the import this early
    misencoded: str = ""  # the problem without its advice, if another encoding may mend it
    sample: str = ""  # a line by which to judge the encoding that was named
    left_out: list[LeftOut] = field(default_factory=list)  # as far as it was read


def preview(
    path: Path, mapping: Mapping[str, str] | None = None, encoding: str | None = None
) -> Preview:
    """Reads the first messages, and checks the encoding of the whole file."""
    found, progress = Preview(), Progress()
    found.left_out = progress.left_out
    try:
        source = open_source(Path(path), mapping or {}, encoding)
        found.description = _description(source)
        if not isinstance(source, Path):
            text = source.text if isinstance(source, Sheet) else source
            text.check()
            found.sample = text.sample() if encoding else ""
        if isinstance(source, Sheet):
            found.columns = source.columns
            for _, cells in islice(source.rows(Progress()), 1):
                texts = (source.value(cell[:_BODY_BYTES], True) for cell in cells)
                found.examples = dict(zip(source.columns, texts, strict=False))
        for _, _, message in islice(entries_of(source, progress, encoding), _MESSAGES):
            size = len(message.body)
            if size > _BODY_BYTES:
                message = replace(message, body=b"", headers_only=True)
            found.messages.append(replace(message, size=size))
    except Misencoded as error:
        found.problem, found.misencoded = str(error), error.finding
    except MessagingError as error:
        found.problem = str(error)
    return found


def properties_text(message: Message) -> str:
    """A message's properties on one line, in a form that shows each value's type."""
    return ", ".join(
        f"{name} = {msgspec.json.encode(typed(value)).decode()}"
        for name, value in message.properties.items()
    )


def _description(source: Source) -> str:
    if isinstance(source, Path):
        return "A folder, with one body in each file"
    if isinstance(source, TextFile):
        return f"JSON in {charsets.title(source.encoding)}"
    if source.delimiter is None:
        cells = "in one column"
    else:
        cells = f"separated by {_DELIMITER_NAMES.get(source.delimiter, f'“{source.delimiter}”')}"
    encoding = charsets.title(source.text.encoding)
    return f"CSV in {encoding}, {cells}, with headings on line {source.heading_line}"
