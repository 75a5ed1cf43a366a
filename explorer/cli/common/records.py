"""The engine's values as JSON objects."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from engine import Access, Held, Message, Opener, QueueInfo
from engine.operations.files import records


def queue_record(info: QueueInfo) -> dict[str, Any]:
    """A queue of a QueueScope node, with its counts and settings."""
    record = {"name": info.name, **asdict(info), "settings": asdict(info.settings)}
    del record["consumers"], record["unknown"]  # of brokers only
    return dict(msgspec.to_builtins(record))


def broker_record(info: QueueInfo) -> dict[str, Any]:
    """A broker's queue or topic, with only what a broker can tell. An unknown count is None."""
    names = ("depth", "locked", "delayed", "arrived", "departed", "consumers")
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
    """One who has a queue open."""
    return asdict(opener) | {"access": access_text(opener.access)}


def access_text(access: Access) -> str:
    """What someone has opened a queue for, as in "send,peek"."""
    return (access.name or "send|peek").lower().replace("|", ",")


def held_record(held: Held) -> dict[str, Any]:
    """A held message's headers, and who holds it."""
    record = asdict(held) | {"message": header_record(held.message)}
    del record["schedule"]  # which only a broker's message has
    return record | {"schedule": asdict(held.schedule)} if held.schedule else record


def message_record(message: Message) -> dict[str, Any]:
    """A message's headers, and its body if that was read."""
    return records.header_record(message) | (
        {} if message.headers_only or message.lacks_body else records.body_record(message)
    )


def header_record(message: Message) -> dict[str, Any]:
    """A message without its body."""
    return message_record(replace(message, headers_only=True))
