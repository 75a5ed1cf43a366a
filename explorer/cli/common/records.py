"""The engine's values as JSON objects."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from engine import Held, Message, Opener, QueueInfo
from engine.operations.files import records


def queue_record(info: QueueInfo) -> dict[str, Any]:
    record = {"name": info.name, **asdict(info), "settings": asdict(info.settings)}
    del record["consumers"], record["unknown"]  # of brokers only
    return dict(msgspec.to_builtins(record))


def broker_record(info: QueueInfo) -> dict[str, Any]:
    """Only what a broker can tell. A count that it did not tell is None."""
    names = ("depth", "locked", "arrived", "departed", "consumers")
    counts = {name: info.known(name) for name in names}
    return {
        "name": info.name,
        "address": info.address,
        "kind": info.kind,
        **counts,
        "size": info.size or None,
        "traits": dict(info.traits),
    }


def opener_record(opener: Opener) -> dict[str, Any]:
    return asdict(opener) | {"access": access_text(opener)}


def access_text(opener: Opener) -> str:
    return (opener.access.name or "send|peek").lower().replace("|", ",")


def held_record(held: Held) -> dict[str, Any]:
    return asdict(held) | {"message": header_record(held.message)}


def message_record(message: Message) -> dict[str, Any]:
    if message.is_body_withheld:
        return records.header_record(message) | {"size": None, "kind": None}
    return records.header_record(message) | (
        {} if message.headers_only else records.body_record(message)
    )


def header_record(message: Message) -> dict[str, Any]:
    return message_record(replace(message, headers_only=True))
