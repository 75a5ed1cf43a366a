"""Bodies as files, and a folder of them with their headers in a side file."""

import mimetypes
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from engine.api.progress import LeftOut, Progress
from engine.files import read_body, reading_errors
from engine.model.errors import InvalidMessage
from engine.model.limits import MAX_LABEL_LENGTH
from engine.model.message import BodyKind, Message
from engine.operations.file_names import on_disk, readable, safe_name
from engine.operations.files import json_lines
from engine.operations.files.records import Record, brief_record
from engine.operations.files.text import Entry, TextFile, fault

SIDE_FILE = "queuescope-headers.jsonl"

# A sender chooses the content type, so it must not lead to an ending that the desktop would run.
_ENDINGS = {"json": "json", "xml": "xml", "gzip": "gz", "pdf": "pdf", "png": "png", "jpeg": "jpg"}
_DESKTOP_LITTER = {"desktop.ini", "thumbs.db"}
_DUMPED_HEADERS = "-headers+properties.json"
_private = partial(os.open, mode=0o600)


def write(folder: Path, steps: Iterable[list[Message]], total: int) -> None:
    """Makes a folder with each body in a numbered file, and all the headers in the side file."""
    folder.mkdir()
    digits, number = len(str(total)), 0
    with open(folder / SIDE_FILE, "xb", opener=_private) as side_file:
        for messages in steps:
            lines = []
            for message in messages:
                number += 1
                name = f"{number:0{digits}}-{safe_name(message.label)}".rstrip("-")
                name += f".{_ending(message)}"
                with open(folder / on_disk(name), "xb", opener=_private) as file:
                    file.write(message.body)
                lines.append({"file": name} | brief_record(message))
            side_file.write(json_lines.encode_lines(lines))


def read(folder: Path, progress: Progress, encoding: str | None = None) -> Iterator[Entry]:
    """The messages of a folder: those that the side file lists, and then other files by name."""
    unread = _file_names(folder, progress)

    def add_body(record: Record) -> None:
        listed = str(record.pop("file", ""))
        if (name := on_disk(listed)) not in unread:
            raise InvalidMessage(
                f"The folder has no file “{listed}”. Put it back, or drop this line."
            )
        unread.remove(name)
        record["body"] = read_body(folder / name)

    has_headers = SIDE_FILE in unread
    unread.discard(SIDE_FILE)
    progress.total = len(unread)
    if has_headers:
        yield from json_lines.read(TextFile(folder / SIDE_FILE, encoding), complete=add_body)
    for name in sorted(unread, key=_natural):
        yield read_file(folder / name)


def read_file(path: Path) -> Entry:
    """A message with the file as its body, labelled with the file's name."""
    label = readable(path.name)[:MAX_LABEL_LENGTH]
    content_type = _content_types().get(path.suffix.lower(), "application/octet-stream")
    return path, 0, Message(read_body(path), label=label, content_type=content_type)


def _ending(message: Message) -> str:
    subtype = re.split("[/+]", (message.content_type or "").partition(";")[0])[-1].strip().lower()
    return _ENDINGS.get(subtype, "txt" if message.kind is BodyKind.TEXT else "bin")


@cache
def _content_types() -> dict[str, str]:
    """Content types by ending, from Python's own table, which is the same everywhere."""
    return mimetypes.MimeTypes().types_map[True] | {".gz": "application/gzip"}


def _file_names(folder: Path, progress: Progress) -> set[str]:
    """The names of the files to import. `progress` learns what else the folder holds."""
    names, left_out = set(), []
    with reading_errors(folder), os.scandir(folder) as entries:
        for entry in entries:
            if reason := _why_left_out(entry):
                left_out.append(LeftOut(readable(entry.name), reason))
            else:
                names.add(entry.name)
    progress.left_out += sorted(left_out)
    dumped = (name for name in names if name.endswith(_DUMPED_HEADERS))
    if name := min(dumped, default=None):
        cause = (
            f"It is from rabbitmq-dump-queue, whose headers cannot be read: “{readable(name)}” "
            "would become a message. Move such files away to import the bodies alone."
        )
        raise fault(folder, 0, cause)
    return names


def _why_left_out(entry: os.DirEntry[str]) -> str:
    if not entry.is_file():
        return "a folder" if entry.is_dir() else "not a file"
    is_hidden = entry.name.startswith(".") or entry.name.lower() in _DESKTOP_LITTER
    return "hidden" if is_hidden else ""


def _natural(name: str) -> tuple[str, str]:
    """A key for sorting names so that 2 comes before 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
