"""The engine's values as JSON objects."""

import math
from base64 import b64encode
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import asdict

from engine import BodyKind, Held, InvalidMessage, Message, Opener, QueueInfo
from engine.model.typed_text import type_name


def queue_record(info: QueueInfo) -> dict[str, Any]:
    record = {"name": info.name, **asdict(info), "settings": asdict(info.settings)}
    return dict(msgspec.to_builtins(record))


def opener_record(opener: Opener) -> dict[str, Any]:
    return asdict(opener) | {"access": access_text(opener)}


def access_text(opener: Opener) -> str:
    return (opener.access.name or "send|peek").lower().replace("|", ",")


def held_record(held: Held) -> dict[str, Any]:
    return asdict(held) | {"message": header_record(held.message)}


def message_record(message: Message) -> dict[str, Any]:
    return header_record(message) | ({} if message.headers_only else _body(message))


def header_record(message: Message) -> dict[str, Any]:
    record = {"id": message.id, **asdict(message)}
    del record["body"], record["headers_only"]
    return record | {
        "properties": {name: typed(value) for name, value in message.properties.items()},
        "extension": message.extension.hex(),
        "acknowledge": [str(flag.name).lower() for flag in message.acknowledge],
        "message_class": message.message_class.name.lower(),
        "kind": message.kind,
    }


def typed(value: object) -> object:
    """A value that JSON has no type for becomes an object whose one key names the type."""
    match value:
        case None | bool() | int() | str():
            return value
        case float() if math.isfinite(value):
            return value
        case list():
            return [typed(item) for item in value]
        case dict():
            return {"map": {key: typed(item) for key, item in value.items()}}
        case bytes():
            return {"bytes": value.hex()}
    return {type_name(value): str(value)}


def _body(message: Message) -> dict[str, object]:
    with suppress(InvalidMessage, UnicodeError):
        if (text := message.text).encode() == message.body:
            return {"body": text}
    body: dict[str, object] = {"body_base64": b64encode(message.body).decode()}
    if message.kind in (BodyKind.MAP, BodyKind.STREAM):
        with suppress(InvalidMessage):
            body["value"] = typed(message.value)
    return body
