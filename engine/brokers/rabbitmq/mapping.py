"""Between a raw message and a message, with nothing lost either way.

Where the table alone would not give the same properties again, `Message.extension` carries them as
they came. The way back starts from those, and writes anew only what an edit has changed.
"""

import math
import time
from typing import Any

from msgspec.structs import replace

from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import deaths
from engine.model import extension, limits, values
from engine.model.errors import InvalidMessage
from engine.model.message import Message
from engine.protocols.amqp import fields, table
from engine.protocols.amqp.head import USER_STAND_IN, Head

_STAMPS = ("id", "sender", "source", "sent_at")
_SURELY_FITS = limits.MAX_PROPERTY_BYTES // 8


def message_of(raw: RawMessage) -> Message:
    """The message that a raw one stands for, as a dead letter if `x-death` says so."""
    head, found = _read(raw.head)
    # A node stamps a message that has no id or seems expired, and that must not pass for an edit.
    seems_expired = 0 < found["sent_at"] < time.time() - (found.get("time_to_live") or math.inf)
    key = _text(raw.routing_key)
    is_foreign = key is not None and not found.get("sender")  # so an edit is to keep its id
    if key is not None and key.encode() != raw.routing_key:
        found["extension"] = extension.pack(raw.head, raw.routing_key)
    elif is_foreign or seems_expired or not (found["id"] and _is_exact(found, raw.head)):
        found["extension"] = extension.pack(raw.head)
    if not raw.returned and (death := deaths.death_of(head)):
        found["reason"], found["destination"] = death.meaning, death.queue
        found["arrived_at"] = death.time or 0.0
    return Message(
        raw.body, size=len(raw.body), exchange=_text(raw.exchange), routing_key=key, **found
    )


def raw_message_of(message: Message) -> RawMessage:
    """The raw message to publish. Raises `InvalidMessage` for what RabbitMQ cannot carry."""
    message.check_whole()
    if message.delay and message.sent_at + message.delay > time.time():
        raise InvalidMessage("RabbitMQ cannot delay a message.")
    if message.destination:
        message = replace(message, reason=None)  # `x-death` has it
    if message.extension.startswith(extension.AMQP):
        data, key = extension.unpack(message.extension)
        head = _edited(data, message)
    else:
        head, key = bytes(table.write(message)), None
    if message.routing_key != _text(key):
        key = _short(message.routing_key, "The routing key")
    exchange = _short(message.exchange, "The exchange's name")
    return RawMessage(head, message.body, routing_key=key, exchange=exchange)


def original_id(message: Message) -> str | None:
    """The id, which may be empty, that the AMQP properties in its extension have."""
    if not message.extension.startswith(extension.AMQP):
        return None
    return str(_read(extension.unpack(message.extension)[0])[1]["id"])


def _text(name: bytes | None) -> str | None:
    return None if name is None else name.decode(errors="backslashreplace")


def _short(text: str | None, what: str) -> bytes | None:
    """The bytes of a text that must fit in one of AMQP's short strings."""
    return None if text is None else fields.short(text.encode(), what)[1:]


def _read(data: bytes) -> tuple[Head, dict[str, Any]]:
    try:
        head = Head.parse(data)
        found = table.read(head)
    except LookupError:
        return Head(), table.read(Head())
    if len(data) > _SURELY_FITS and _size(found["properties"]) > limits.MAX_PROPERTY_BYTES:
        found["properties"] = {}
    return head, found


def _size(properties: dict[str, Any]) -> int:
    return sum(len(values.pack(part, "")) for entry in properties.items() for part in entry) + 5


def _is_exact(found: dict[str, Any], data: bytes) -> bool:
    is_plain = not found.get("extension", b"").startswith(extension.AMQP)
    return is_plain and bytes(table.write(Message(**found))) == data


def _edited(data: bytes, message: Message) -> bytes:
    try:
        head = Head.parse(data)
    except LookupError:
        raise InvalidMessage(
            "The AMQP properties in the message's extension are damaged."
        ) from None
    original = Message(**_read(data)[1])
    is_sent_anew = original.id and original.id != message.id
    kept = {} if is_sent_anew else {name: getattr(original, name) for name in _STAMPS}
    before = table.write(original)
    after = table.write(replace(message, extension=original.extension, **kept))
    if before == after:
        return data
    for name in _changed(before.native, after.native):
        head.native.pop(name, None)
        if name in after.native:
            head.native[name] = after.native[name]
    wanted = dict(after.headers)
    changed = _changed(dict(before.headers), wanted)
    if before.native.get("user_id") != after.native.get("user_id"):
        changed.add(USER_STAND_IN)
    headers = []
    for header, value in head.headers:
        if (shown := table.spelling(header)) not in changed:
            headers.append((header, value))
        elif shown in wanted:
            headers.append((header, fields.as_wide_as(wanted.pop(shown), value)))
    headers += [(name, value) for name, value in wanted.items() if name in changed]
    return bytes(Head(head.native, headers))


def _changed(before: dict[Any, bytes], after: dict[Any, bytes]) -> set[Any]:
    return {name for name, _ in before.items() ^ after.items()}
