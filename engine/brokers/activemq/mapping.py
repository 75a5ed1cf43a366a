"""Between a raw message and a message, by the table in docs/headers.md."""

import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

import msgspec

from engine.brokers.activemq import names, text
from engine.brokers.activemq.head import (
    CAUSE,
    ESCAPED,
    FROM_STOMP,
    ID,
    OF_A_DELIVERY,
    ORIGIN,
    STANDARD,
    TYPES,
    StompHead,
    pack,
    unpack,
    why_unsendable,
)
from engine.brokers.driver import RawMessage
from engine.model import values
from engine.model.classes import MessageClass
from engine.model.errors import InvalidMessage
from engine.model.headers import TRAVELLING_HEADERS
from engine.model.limits import MAX_PRIORITY, MAX_SECONDS
from engine.model.message import TEXT_TYPE, BodyKind, Message
from engine.model.typed_text import parse_value, type_name, value_text
from engine.protocols.stomp.forms import STANDARD_NAMES, form_of

DELAY = "AMQ_SCHEDULED_DELAY"
# The headers that JMS, or the broker, has a name for.
NATIVE_NAMES = {
    "id": ID,
    "sent_at": "JMSTimestamp",
    "priority": "JMSPriority",
    "express": "JMSDeliveryMode",
    "time_to_live": "JMSExpiration",
    "content_type": "content-type",
    "correlation_id": "JMSCorrelationID",
    "type": "JMSType",
    "reply_to": "JMSReplyTo",
    "delay": DELAY,
}
NOT_CARRIED = ("delivery_count", "reason", "destination")  # the broker keeps its own account
# The rest go as properties.
_OWN = {
    header.prefixed_name: (header.name, form_of(header))
    for header in TRAVELLING_HEADERS
    if header.name not in (*NATIVE_NAMES, *NOT_CARRIED)
}
_PLAIN = {STANDARD_NAMES[field]: field for field in ("correlation_id", "type", "content_type")}
_BLANK = Message()
_FIELD_TYPES = {each.name: each.type for each in msgspec.structs.fields(Message)}
_RESERVED = STANDARD | OF_A_DELIVERY | {*_PLAIN, *_OWN, ID, TYPES, ESCAPED, ORIGIN}
_OTHER_DESTINATIONS = ("/topic/", "/remote-temp-queue/", "/remote-temp-topic/")
_FROM_THE_BROKER = re.compile(r"ID:.+(:-?\d+){4}").fullmatch
_PACKED = "msgpack"  # in place of a type's name, for a value that its text would not give back
_UNREADABLE = (ValueError, LookupError, TypeError, OverflowError, RecursionError, InvalidMessage)
_BAD_TYPES = (*_UNREADABLE, AttributeError, msgspec.MsgspecError)


def message_of(raw: RawMessage) -> Message:
    """The message that a raw one stands for. A header that cannot be read stays a property."""
    head = unpack(raw.head)
    message_id, rest = head.id, head.headers
    fields: dict[str, Any] = {"sender": rest.get("JMSXUserID", "")}
    for name in _OWN.keys() & rest.keys():
        field, form = _OWN[name]
        with suppress(*_BAD_TYPES):  # then it stays as a property
            fields[field] = msgspec.convert(form.read(rest[name]), _FIELD_TYPES[field])
            del rest[name]
    fields |= {field: rest.pop(name) for name, field in _PLAIN.items() if name in rest}
    if head.is_text:
        fields.setdefault("content_type", TEXT_TYPE)
    if "reply-to" in rest:
        fields["reply_to"] = rest["reply-to"].removeprefix(names.QUEUE)
    sent, expires = _number(rest, "timestamp") / 1000, _number(rest, "expires") / 1000
    if expires:
        fields["time_to_live"] = min(max(round(expires - sent, 3), 0.001), MAX_SECONDS)
    if origin := rest.pop(ORIGIN, ""):
        fields["destination"] = origin
        fields["reason"], fields["message_class"] = _death(rest.get(CAUSE, ""))
    properties = {name: each for name, each in rest.items() if name not in STANDARD and name != ID}
    with suppress(*_BAD_TYPES):
        if TYPES in rest:
            kinds = json.loads(rest[TYPES]).items()
            properties |= {name: _value(kind, rest[name]) for name, kind in kinds if name in rest}
            del properties[TYPES]
    body = text.from_java(raw.body) if head.is_text else raw.body
    return Message(
        body,
        properties=properties | head.hidden,
        priority=min(max(_number(rest, "priority", _BLANK.priority), 0), MAX_PRIORITY),
        express=rest.get("persistent") != "true",
        id=message_id,
        size=len(body),
        sent_at=sent,
        arrived_at=sent,
        delivery_count=raw.deliveries,
        lacks=raw.lacks,
        **fields,
    )


def raw_message_of(message: Message, delay: float, in_java_text: bool) -> RawMessage:
    """The raw message to publish. Raises `InvalidMessage` for what STOMP cannot carry."""
    message.check_whole()
    check_types(message)
    is_text = _is_text(message)
    headers = {ID: message.id} if message.id else {}
    headers["priority"] = str(message.priority)
    headers["persistent"] = value_text(not message.express)
    moments = {"timestamp": message.sent_at, "expires": message.expires_at, DELAY: delay}
    headers |= {name: str(round(each * 1000)) for name, each in moments.items() if each}
    for name, field in _PLAIN.items():
        if (value := getattr(message, field)) is not None:
            headers[name] = value
    if is_text and message.content_type == TEXT_TYPE:
        del headers["content-type"]
    if message.reply_to:
        headers["reply-to"] = _destination(message.reply_to)
    for name, (field, form) in _OWN.items():
        if (value := getattr(message, field)) != getattr(_BLANK, field):
            headers[name] = form.write(value)
    kinds = {}
    for name, value in message.properties.items():
        _check_property(name, value, message)
        if type(value) is str:
            headers[name] = value
        else:
            kinds[name], headers[name] = _spelled(value)
    if kinds:
        headers[TYPES] = types_text(kinds)
    head = StompHead(headers, is_text)
    if why := why_unsendable(head):
        raise InvalidMessage(why)
    body = text.to_java(message.body) if is_text and in_java_text else message.body
    return RawMessage(pack(head), body)


def check_types(message: Message) -> None:
    """Refuses a Java program's message whose consumers would find strings for its numbers."""
    if not _FROM_THE_BROKER(message.id) or FROM_STOMP(message.id):
        return
    for name, value in message.properties.items():
        if type(value) is not str and not name.startswith(("JMSX", "AMQ_")):
            raise InvalidMessage(
                f"STOMP would turn the property “{name}” of message {message.id} into a string, "
                "which a Java consumer's selector does not take for a number or a boolean. A move "
                "within the broker keeps its type. To send it anyway, make it a string yourself."
            )


def revived(raw: RawMessage) -> RawMessage:
    """A dead letter without the marks of its death."""
    head = unpack(raw.head)
    if ORIGIN not in head.headers:
        return raw
    for name in (ORIGIN, CAUSE):
        head.headers.pop(name, None)
    return msgspec.structs.replace(raw, head=pack(head))


def types_text(kinds: dict[str, str]) -> str:
    """The value of the property that names the other properties' types."""
    return json.dumps(kinds, separators=(",", ":"), sort_keys=True)


def _check_property(name: str, value: object, message: Message) -> None:
    schedules = name.startswith("AMQ_SCHEDULED_") and "scheduledJobId" not in message.properties
    if name in _RESERVED or schedules:
        raise InvalidMessage(f"ActiveMQ would take the property “{name}” for a header.")
    if name == "JMSXGroupSeq" and not re.fullmatch(r"-?[0-9]{1,9}", value_text(value)):
        raise InvalidMessage("JMSXGroupSeq must be a whole number of up to 9 digits.")


def _spelled(value: object) -> tuple[str, str]:
    kind, spelling = type_name(value), value_text(value)
    if isinstance(value, list | dict):
        packed = values.pack(value, "A property")
        if values.pack(json.loads(spelling), "A property") != packed:
            return _PACKED, b64encode(packed).decode()
    return kind, spelling


def _value(kind: str, spelling: str) -> Any:
    value = (
        values.unpack(b64decode(spelling)) if kind == _PACKED else parse_value(kind, spelling, "")
    )
    values.packable(value, "")
    return value


def _is_text(message: Message) -> bool:
    """Whether it can go as a text message, which is UTF-8 and ends at the first NUL."""
    if message.kind is not BodyKind.TEXT or b"\0" in message.body:
        return False
    with suppress(UnicodeError, InvalidMessage):
        return message.body.decode() == message.text
    return False


def _destination(address: str) -> str:
    if names.fault(address):
        raise InvalidMessage(f"An ActiveMQ queue for replies cannot {names.fault(address)}.")
    return address if address.startswith(_OTHER_DESTINATIONS) else names.QUEUE + address


def _number(headers: dict[str, str], name: str, default: int = 0) -> int:
    with suppress(KeyError, ValueError):
        return int(headers[name][:20])
    return default


def _death(cause: str) -> tuple[str, MessageClass]:
    """A dead letter's reason and class, without the ids, times and counts that stop grouping."""
    if "Message Expired" in cause:
        return "Expired", MessageClass.NACK_RECEIVE_TIMEOUT
    if "redelivery policy" in cause.lower():
        thrown = re.search(r"cause: ?(?:\w+\.)+([\w$]+)", cause)
        reason = "Too many deliveries" + (f": {thrown[1]}" if thrown else "")
    else:
        reason = re.split(r"[\n:\[{,]| ID\b", cause.removeprefix("java.lang.Throwable: "))[0][:80]
    return reason.strip() or "Rejected", MessageClass.NACK_RECEIVE_REJECTED
