"""JSON Lines: one message to a line."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from engine.api.progress import Progress
from engine.model.errors import InvalidMessage
from engine.model.message import Message
from engine.operations.exchange import records
from engine.operations.exchange.records import KEYS, Record
from engine.operations.exchange.text import Entry, TextFile, fault

ENDINGS = (".jsonl", ".ndjson")

encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder().decode
_decode_verbatim = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_BODY_TYPES = (str, bytes, type(None))
_SHAPE = 'Each line must be one whole JSON object, such as {"body": "Hello"}.'


def write(path: Path, steps: Iterable[list[Message]]) -> None:
    with path.open("wb") as file:
        for messages in steps:
            lines = [records.brief_record(each) | records.body_record(each) for each in messages]
            file.write(encode_lines(lines))


def read(
    text: TextFile,
    progress: Progress | None = None,
    complete: Callable[[Record], None] | None = None,
) -> Iterator[Entry]:
    """`complete` may change each record before it is read."""
    path = text.path
    for number, line in enumerate(text.utf8_lines(progress), 1):
        if line.isspace() or not line:
            continue
        try:
            message = _message(line, complete)
        except InvalidMessage as error:
            raise fault(path, number, error) from None
        except UnicodeError:
            raise text.misencoded(number) from None
        except RecursionError:
            raise fault(path, number, "It is nested too deeply.") from None
        yield path, number, message


def is_export(path: Path) -> bool:
    """As opposed to someone else's JSON Lines, which is a body like any other."""
    with suppress(InvalidMessage, UnicodeError, RecursionError):
        if path.suffix.lower() in ENDINGS:
            keys = _object(next(TextFile(path, None).utf8_lines(), b"")).keys()
            return {"id", "sent_at", "content_type"} < keys <= KEYS
    return False


def _message(line: bytes, complete: Callable[[Record], None] | None) -> Message:
    record = _object(line)
    if complete:
        complete(record)
    if not KEYS.issuperset(record):
        record = _respelled(record)
    if not isinstance(record.get("body"), _BODY_TYPES):
        # JSON that stands in place of text is the body, exactly as it was written.
        record["body"] = bytes(_respelled(_decode_verbatim(line))["body"])
        record.setdefault("content_type", "application/json")
    if isinstance(properties := record.get("properties"), dict):
        for name, value in properties.items():
            if isinstance(value, (dict, list)):
                properties[name] = records.untyped(value, name)
    return records.from_record(record)


def _object(line: bytes) -> Record:
    try:
        record = _decode(line)
    except msgspec.DecodeError as error:
        line.decode()  # the wrong encoding is the more useful thing to hear of
        raise InvalidMessage(f"{error}. {_SHAPE}") from None
    if not isinstance(record, dict):
        raise InvalidMessage(_SHAPE)
    return record


def _respelled(record: Record) -> Record:
    known = {}
    for name, value in record.items():
        if (key := records.key_for(name)) is None:
            raise InvalidMessage(
                f"A message has no header “{name:.60}”. Put your own data in body or properties."
            )
        if key in known:
            raise InvalidMessage(f"“{key}” is given twice.")
        known[key] = value
    return known
