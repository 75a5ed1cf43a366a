"""JSON Lines: one message to a line. Arrays of messages and indented ones are read too."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from engine.api.progress import Progress
from engine.model.errors import InvalidMessage
from engine.model.message import Message
from engine.operations.files import records
from engine.operations.files.records import KEYS, OWN_DATA, Record
from engine.operations.files.text import LONGEST_LINE, TOO_LONG, Entry, TextFile, fault

ENDINGS = (".jsonl", ".ndjson")

encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(Record).decode
_decode_verbatim = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_BODY_TYPES = (str, bytes, type(None))
_TOO_DEEP = "It is nested too deeply."
_UP_TO_A_BRACE = re.compile(rb'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+(.?)')
_NEXT_MARK = re.compile(rb"\s*+(.?)")
_SHAPE = 'Each message must be one whole JSON object, such as {"body": "Hello"}.'


def write(path: Path, steps: Iterable[list[Message]]) -> None:
    """Writes messages to a file, one to a line."""
    with path.open("wb") as file:
        for messages in steps:
            lines = [records.brief_record(each) | records.body_record(each) for each in messages]
            file.write(encode_lines(lines))


def read(
    text: TextFile,
    progress: Progress | None = None,
    complete: Callable[[Record], None] | None = None,
) -> Iterator[Entry]:
    """The messages of a file. `complete` may change each record before it is read."""
    path = text.path
    try:
        for number, data, record in _records(text, progress):
            try:
                message = _message(record, data, complete)
            except InvalidMessage as error:
                raise fault(path, number, error) from None
            except RecursionError:
                raise fault(path, number, _TOO_DEEP) from None
            yield path, number, message
    except (InvalidMessage, UnicodeError):
        text.check()  # the wrong encoding is the more useful thing to hear of
        raise


def is_export(path: Path) -> bool:
    """Whether we wrote this file. Someone else's JSON Lines is a body like any other."""
    with suppress(InvalidMessage, UnicodeError, StopIteration):
        if path.suffix.lower() in ENDINGS:
            keys = next(_records(TextFile(path, None), None))[2].keys()
            return {"id", "content_type"} < keys <= KEYS
    return False


def _records(text: TextFile, progress: Progress | None) -> Iterator[tuple[int, bytes, Record]]:
    """Each object with its first line and its text. Those that fill one line are the quickest."""
    lines = enumerate(text.utf8_lines(progress), 1)
    for number, line in lines:
        if line.isspace():
            continue
        try:
            record = _decode(line)
        except (msgspec.DecodeError, RecursionError):
            break
        yield number, line, record
    else:
        return
    for first, data in _split_objects(text.path, chain([(number, line)], lines)):
        try:
            record = _decode(data)
        except msgspec.DecodeError as error:
            raise fault(text.path, first, f"{error}.") from None
        except RecursionError:
            raise fault(text.path, first, _TOO_DEEP) from None
        yield first, data, record


def _split_objects(path: Path, lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """The text of each object in an array or a series of them, with its first line's number.

    Only one is held at a time.
    """
    held = bytearray()
    depth = first = array_line = 0
    for number, line in lines:
        start = at = 0
        while found := (_UP_TO_A_BRACE if depth else _NEXT_MARK).match(line, at):
            mark, at = found[1], found.end()
            if not mark:
                break
            if mark == b"{":
                if not depth:
                    first, start = number, at - 1
                depth += 1
            elif mark == b"}" and depth:
                depth -= 1
                if not depth:
                    yield first, bytes(held) + line[start:at]
                    held.clear()
            elif depth:
                raise fault(path, number, "A quote is never closed. Is the file truncated?")
            elif mark == b"[" and not array_line:
                array_line = number
            elif mark == b"]" and array_line:
                array_line = 0
            elif mark != b",":
                raise fault(path, number, _SHAPE)
        if depth:
            held += line[start:]
            if len(held) > LONGEST_LINE:
                raise fault(path, first, TOO_LONG)
    if depth or array_line:
        cause = f"The {'object' if depth else 'array'} that begins here never ends."
        raise fault(path, first if depth else array_line, f"{cause} Is the file truncated?")


def _message(record: Record, data: bytes, complete: Callable[[Record], None] | None) -> Message:
    if complete:
        complete(record)
    if not KEYS.issuperset(record):
        record = _respelled(record)
    if None in record.values():  # as a table's empty cells are written
        record = {k: v for k, v in record.items() if v is not None or k == "content_type"}
    if not records.PASSED_OVER.isdisjoint(record):
        records.check_kept(record)
    if not isinstance(record.get("body"), _BODY_TYPES):
        # JSON that stands in place of text is the body, exactly as it was written.
        record["body"] = bytes(_respelled(_decode_verbatim(data))["body"])
        record.setdefault("content_type", "application/json")
    if isinstance(properties := record.get("properties"), dict):
        for name, value in properties.items():
            if isinstance(value, (dict, list)):
                properties[name] = records.untyped(value, name)
    message = records.from_record(record)
    if "value" in record and not records.is_value_of(message, record["value"]):
        raise InvalidMessage("Its value differs from its body_base64, which is what is stored.")
    return message


def _respelled(record: Record) -> Record:
    known = {}
    for name, value in record.items():
        if (key := records.key_for(name)) is None:
            raise InvalidMessage(f"A message has no header “{name:.60}”. {OWN_DATA}")
        if key in known:
            raise InvalidMessage(f"“{key}” is given twice.")
        known[key] = value
    return known
