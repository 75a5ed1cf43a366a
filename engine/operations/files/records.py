"""A message as a JSON object that loses nothing, and back."""

import math
import re
import time
from base64 import b64encode
from binascii import a2b_base64
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from engine.model.classes import Acknowledge, MessageClass
from engine.model.errors import InvalidMessage
from engine.model.headers import HEADERS, NODE_HEADERS, HeaderType
from engine.model.limits import MAX_BODY_BYTES
from engine.model.message import TEXT_TYPE, BodyKind, Message, declared_charset
from engine.model.rules import explain
from engine.model.typed_text import parse_value, type_name

Record = dict[str, Any]

LONGEST_BODY_TEXT = MAX_BODY_BYTES * 4 // 3 + 4  # as base64

# These describe one stored copy, or are there to be read, so an import passes over them.
DESCRIPTIVE = frozenset(
    {name for name, header in HEADERS.items() if not header.travels}
    | {"kind", "value", "event", "queue"}
)
KEYS = frozenset({*HEADERS, "properties", "body", "body_base64"}) | DESCRIPTIVE

# Even a new message keeps `forwarded_by`, or it could go round a loop of bridges for ever.
SET_BY_THE_NODE = frozenset(each.name for each in NODE_HEADERS if each.travels) - {"forwarded_by"}
PASSED_OVER = DESCRIPTIVE | SET_BY_THE_NODE  # in a new message
OWN_DATA = "Put your own data in body or properties."

_PLAIN = frozenset({str, int, bool, type(None)})
_TAGS = frozenset({"float", "decimal", "datetime", "uuid", "bytes"})
_IN_HEX = tuple(name for name, header in HEADERS.items() if header.type is HeaderType.BYTES)
_RARE = frozenset({*_IN_HEX, "acknowledge", "message_class", "delay"})
_ESCAPED = bytes(range(32)) + b'"\\'
_LAST_TIME = 250e9  # later ones have no date
_unpack = msgspec.msgpack.Decoder().decode
_charset = lru_cache(64)(declared_charset)


def header_record(message: Message) -> Record:
    """A record of every header of a message, whether it was set or not."""
    record = _spelled(asdict(message), message)
    del record["body"], record["headers_only"]
    if not message.lacks:
        del record["lacks"]
    return record | {"kind": message.kind}


def brief_record(message: Message) -> Record:
    """A record of the headers that were set, and always the content type.

    Without one, an import would take the body for text.
    """
    headers = replace(message, body=b"", properties={}, key=0, size=0, headers_only=False)
    record = msgspec.to_builtins(headers)
    if message.properties:
        record["properties"] = message.properties
    record["content_type"] = message.content_type
    return _spelled(record, message)


def body_record(message: Message) -> Record:
    """A record of the body: as text if that is exact, or else in base64."""
    if (text := _body_text(message)) is not None:
        return {"body": text}
    record: Record = {"body_base64": b64encode(message.body).decode()}
    if message.kind in (BodyKind.MAP, BodyKind.STREAM):
        with suppress(InvalidMessage):
            record["value"] = typed(message.value)
    return record


def typed(value: object) -> object:
    """A value as JSON can hold it. A type that JSON lacks becomes an object like {"uuid": …}."""
    if value.__class__ in _PLAIN:
        return value
    match value:
        case float() if math.isfinite(value):
            return value
        case list():
            return [typed(item) for item in value]
        case dict():
            return {"map": {key: typed(item) for key, item in value.items()}}
        case bytes():
            return {"bytes": value.hex()}
    return {type_name(value): str(value)}


def untyped(value: Any, name: str) -> Any:
    """Undoes `typed` for the property of that name. An object that names no type is a map."""
    if value.__class__ is list:
        return [untyped(item, name) for item in value]
    if value.__class__ is not dict:
        return value
    if len(value) == 1:
        ((tag, inner),) = value.items()
        if tag in _TAGS:
            return parse_value(tag, str(inner), f"The property “{name}”")
        if tag == "map" and isinstance(inner, dict):
            value = inner
    return {key: untyped(item, name) for key, item in value.items()}


def key_for(name: str) -> str | None:
    """The key that someone meant by "Correlation ID" or "correlationId"."""
    return _BY_LETTERS.get(_letters(name))


def check_kept(record: Record) -> None:
    """Raises for data that stands under a key which an import passes over.

    In what we wrote ourselves those keys only describe the message; in other JSON they are data.
    """
    if "content_type" in record and ("id" in record or "sent_at" in record):
        if record.get("size") and "body" not in record and "body_base64" not in record:
            raise InvalidMessage("It has a size but no body. Was it printed with --headers?")
        if "value" in record and "body_base64" not in record:
            lost = {"value"}
        elif record.get("event", "arrived") != "arrived":
            lost = {"event"}
        else:
            return
    elif "id" in record:  # it keeps its past, unless it is taken for a dead letter
        lost = record.keys() & (DESCRIPTIVE | {"destination"})
    else:
        lost = record.keys() & PASSED_OVER
    if lost:
        name = "value" if "value" in lost else min(lost)
        raise InvalidMessage(f"“{name}” would not be stored. {OWN_DATA}")


def is_value_of(message: Message, value: object) -> bool:
    """Whether this is the `value` that `body_record` gives for the message."""
    try:  # most maps hold only what JSON has, and this way is much quicker
        if value == {"map": _unpack(message.body)}:
            return True
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    return value == typed(message.value)


def from_record(record: Record) -> Message:
    """The message that a record stands for. It changes the record.

    The properties must be `untyped` already, and the keys known.
    """
    record["body"] = _body(record)
    if not _RARE.isdisjoint(record):
        _read_rare(record)
    if "sent_at" not in record:
        record["sent_at"] = time.time()
    try:
        message = msgspec.convert(record, Message, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidMessage(explain(error, Message)) from None
    if not 0 <= message.sent_at < _LAST_TIME:
        raise InvalidMessage("Sent at must be a time in seconds since 1970.")
    if not 0 <= message.delivery_count < 2**32:
        raise InvalidMessage("Delivery count must be a whole number from 0 to 4,294,967,295.")
    return message


def _read_rare(record: Record) -> None:
    """Undoes `_spelled` for the headers that few messages have."""
    for name in _IN_HEX:
        if name in record:
            record[name] = parse_value("bytes", str(record[name]), f"The {name}")
    if "acknowledge" in record:
        record["acknowledge"] = _acknowledge(record["acknowledge"])
    if "message_class" in record:
        record["message_class"] = _member(MessageClass, record["message_class"], "message class")
    if not record.get("id") and record.get("delay") not in (None, 0, "0"):
        raise InvalidMessage("An import cannot delay a message. Remove the delay, or use send.")


def _spelled(record: Record, message: Message) -> Record:
    """Puts what JSON cannot hold, or a person could not read, into words."""
    if "properties" in record:
        record["properties"] = {name: typed(value) for name, value in message.properties.items()}
    for name in _IN_HEX:
        if name in record:
            record[name] = getattr(message, name).hex()
    if "route" in record:
        record["route"] = [[hop.node, hop.at] for hop in message.route]
    if "acknowledge" in record:
        record["acknowledge"] = [str(flag.name).lower() for flag in message.acknowledge]
    if "message_class" in record:
        record["message_class"] = message.message_class.name.lower()
    return {"id": message.id, **record}


def _body_text(message: Message) -> str | None:
    body, charset = message.body, _charset(message.body_type) or "utf-8"
    if 6 * len(body) > LONGEST_BODY_TEXT:  # JSON spends up to six characters on a byte
        escapes = len(body) - len(body.translate(None, _ESCAPED))
        if len(body) + 5 * escapes > LONGEST_BODY_TEXT:
            return None
    try:
        text = body.decode()
        is_exact = charset == "utf-8" or (message.text == text and text.encode(charset) == body)
    except (InvalidMessage, ValueError):
        return None
    return text if is_exact else None


def _body(record: Record) -> bytes:
    body = record.get("body")
    if (coded := record.pop("body_base64", None)) is not None:
        if body:
            raise InvalidMessage("There is both a body and a body_base64.")
        try:
            return a2b_base64("".join(str(coded).split()), strict_mode=True)
        except ValueError:
            raise InvalidMessage("The body_base64 is not valid base64.") from None
    if not isinstance(body, str):
        return body or b""
    charset = _charset(str(record.setdefault("content_type", TEXT_TYPE))) or "utf-8"
    try:
        return body.encode(charset)
    except (ValueError, LookupError):
        raise InvalidMessage(f"The body cannot be written in its charset, {charset}.") from None


def _acknowledge(names: object) -> Acknowledge:
    wanted = Acknowledge.NONE
    for name in names if isinstance(names, list) else re.findall(r"[\w-]+", str(names)):
        wanted |= _member(Acknowledge, name, "acknowledgement")
    return wanted


def _member(kind: Any, name: object, noun: str) -> Any:
    try:
        return kind[str(name).upper().replace("-", "_")]
    except KeyError:
        known = ", ".join(kind.__members__).lower()
        raise InvalidMessage(f"There is no {noun} “{name!s:.40}”. Use one of: {known}.") from None


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


_BY_LETTERS = {_letters(key): key for key in KEYS}
