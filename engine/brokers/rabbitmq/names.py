"""Which names RabbitMQ takes as they stand."""

import re
from uuid import uuid4

from engine.model.errors import InvalidAddress, InvalidMessage
from engine.protocols.amqp import fields

_TEMPORARY = re.compile(rb"queuescope\.[0-9a-f]{32}(?:\.(.*))?", re.DOTALL)


def why_impossible(name: str) -> str:
    """Why nothing can have that name, or "". The broker would silently take it for another."""
    if not name:
        return "A name cannot be empty."
    if "\n" in name or "\r" in name:
        return "A name on RabbitMQ cannot hold a line break."
    try:
        size = len(name.encode())
    except UnicodeError:
        return "The name is not valid Unicode."
    return f"The name has {size:,} bytes; RabbitMQ's limit is 255." if size > 255 else ""


def check(name: str) -> None:
    """Raises `InvalidAddress` if nothing can have that name."""
    if reason := why_impossible(name):
        raise InvalidAddress(reason)


def check_new(name: str) -> None:
    """Raises `InvalidAddress` if no new queue or exchange can have that name."""
    check(name)
    if name.startswith("amq."):
        raise InvalidAddress("RabbitMQ keeps names that begin with “amq.” for itself.")


def check_key(key: str) -> None:
    """Raises `InvalidMessage` if no message can have that routing key."""
    try:
        fields.short(key.encode(), "The routing key")
    except UnicodeError:
        raise InvalidMessage("The routing key is not valid Unicode.") from None


def temporary_exchange(original: bytes | None) -> bytes:
    """A name for an exchange that stands in for the original one, and ends with its name.

    So a message remembers its exchange, though none of its properties is changed.
    """
    name = f"queuescope.{uuid4().hex}".encode()
    if original is None or len(name) + 1 + len(original) > 255:
        return name
    return name + b"." + original


def original_exchange(name: bytes) -> bytes | None:
    """The exchange that this one stood in for, or else itself. None if that is not known."""
    temporary = _TEMPORARY.fullmatch(name)
    return temporary[1] if temporary else name


def is_temporary_exchange(name: str) -> bool:
    """Whether that name comes from `temporary_exchange`."""
    return bool(_TEMPORARY.fullmatch(name.encode()))
