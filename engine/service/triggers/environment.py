"""A message's headers and properties as environment variables."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from engine.model.headers import HEADERS, HeaderType
from engine.model.message import Message
from engine.model.typed_text import value_text

PREFIX = "QUEUESCOPE_"
# Well within what Linux, macOS and Windows each allow a new process.
MAX_VALUE_BYTES = 16 * 2**10
MAX_TOTAL_BYTES = 128 * 2**10
_MAX_NAME_LENGTH = 64
_MOST_NAMED_OMISSIONS = 100
_PLAIN_TYPES = (HeaderType.TEXT, HeaderType.ADDRESS, HeaderType.NUMBER, HeaderType.TIME)
_ONLY_FOR_NODES = ("key", "arrived_at", "source", "forwarded_by", "admin_queue")
# What a program is told: the texts, numbers and times that describe the message to a receiver.
PASSED_HEADERS = tuple(
    header
    for header in HEADERS.values()
    if header.type in _PLAIN_TYPES and header.name not in _ONLY_FOR_NODES
)


def environment(message: Message, node: str, queue: str, trigger: str) -> dict[str, str]:
    """A program's environment: this process's own, plus the message's.

    What cannot be passed whole is left out.
    """
    passed: dict[str, str] = {}
    omitted: list[str] = []
    room = MAX_TOTAL_BYTES
    for name, text in (("NODE", node), ("QUEUE", queue), ("TRIGGER", trigger), *_values(message)):
        size = _size(text)
        if size is None or size > min(MAX_VALUE_BYTES, room) or PREFIX + name in passed:
            omitted.append(PREFIX + name)
        else:
            passed[PREFIX + name] = text
            room -= size
    passed[f"{PREFIX}OMITTED"] = " ".join(omitted[:_MOST_NAMED_OMISSIONS])
    inherited = {
        name: text
        for name, text in os.environ.items()
        if name == f"{PREFIX}HOME" or not name.startswith(PREFIX)
    }
    return inherited | passed


def _values(message: Message) -> Iterator[tuple[str, str]]:
    for header in PASSED_HEADERS:
        value = getattr(message, header.name)
        if header.type is HeaderType.TIME:
            value = datetime.fromtimestamp(value, UTC).isoformat()
        if value is not None:
            yield header.name.upper(), str(value)
    for name, value in message.properties.items():
        plain = re.sub(r"[^A-Za-z0-9]", "_", name[:_MAX_NAME_LENGTH]).upper()
        yield f"PROPERTY_{plain}", value_text(value)


def _size(text: str) -> int | None:
    try:
        return None if "\0" in text else len(os.fsencode(text))
    except UnicodeError:
        return None
