"""Between a raw message and a message, by the table in docs/headers.md."""

import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any

import msgspec

from engine.brokers.activemq import content, head, names
from engine.brokers.activemq.names import CAUSE, ESCAPED, ID, ORIGIN, TYPES
from engine.brokers.driver import RawMessage
from engine.failures.revival import Revival
from engine.model import values
from engine.model.classes import MessageClass
from engine.model.errors import InvalidMessage, ProtocolError
from engine.model.headers import TRAVELLING_HEADERS
from engine.model.identity import printable
from engine.model.limits import MAX_PRIORITY, MAX_SECONDS
from engine.model.message import ITS_BODY, TEXT_TYPE, BodyKind, Message
from engine.model.typed_text import parse_value, type_name, value_text
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import frames
from engine.protocols.openwire import values as java
from engine.protocols.stomp.forms import form_of

# Properties that a message has only outside ActiveMQ. They keep what Python's types do not tell.
JMS_TYPES = "jms_types"
UNREADABLE = "jms_unreadable_properties"
CONTENT_TYPE = "content-type"
DELAY = "AMQ_SCHEDULED_DELAY"
# The headers that JMS, or the broker, has a name for.
NATIVE_NAMES = {
    "id": ID,
    "sent_at": "JMSTimestamp",
    "priority": "JMSPriority",
    "express": "JMSDeliveryMode",
    "time_to_live": "JMSExpiration",
    "content_type": CONTENT_TYPE,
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
_BLANK = Message()
_WITHHELD = content.Content(b"", None)
_FIELD_TYPES = {each.name: each.type for each in msgspec.structs.fields(Message)}
_RESERVED = {*_OWN, ID, TYPES, ESCAPED, ORIGIN}
_KINDS = {wire.TextMessage: BodyKind.TEXT, wire.BytesMessage: BodyKind.BYTES}
MARKS_OF_DEATH = (CAUSE, ORIGIN, "originalExpiration", "originalDeliveryMode")
_DATES = range(2**47)  # in milliseconds; any other time stamp could not be shown
_read_text = msgspec.json.Decoder(str).decode
_PACKED = "msgpack"  # in place of a type's name, for a value that its text would not give back
_UNREADABLE = (ValueError, LookupError, TypeError, OverflowError, RecursionError, InvalidMessage)
_BAD_TYPES = (*_UNREADABLE, AttributeError, msgspec.MsgspecError)


def message_of(raw: RawMessage) -> Message:
    """The message that a raw one stands for. A header that cannot be read stays a property."""
    jms = head.unpack(raw)
    properties, types = _properties_of(jms)
    body, content_type, body_types = _WITHHELD if raw.lacks == ITS_BODY else content.read(jms)
    fields = _take_headers(properties)
    fields.setdefault("id", printable(head.jms_id(jms)))
    fields.setdefault("sender", printable(jms.user or ""))
    texts = {"correlation_id": jms.correlation_id, "type": jms.type}
    texts["reply_to"] = names.address(jms.reply_to) if jms.reply_to else None
    fields |= {name: printable(each) for name, each in texts.items() if each is not None}
    sent = jms.timestamp / 1000 if jms.timestamp in _DATES else 0.0
    if jms.expiration:
        fields["time_to_live"] = min(
            max(round(jms.expiration / 1000 - sent, 3), 0.001), MAX_SECONDS
        )
    origin = properties.pop(ORIGIN, None)
    origin = names.address(jms.original_destination) if jms.original_destination else origin
    if origin and not raw.returned:
        fields["destination"] = printable(str(origin))
        fields["reason"], fields["message_class"] = _death(str(properties.get(CAUSE, "")))
    declared, kind = properties.get(CONTENT_TYPE), None
    if content_type in (None, TEXT_TYPE) and isinstance(declared, str) and declared != content_type:
        content_type = properties.pop(CONTENT_TYPE)
        usual = content.write(Message(body, content_type=content_type))
        if type(usual) is not type(jms) and not raw.lacks:
            kind = _KINDS[type(jms)].value
    if jms.group is not None:
        properties["JMSXGroupID"] = printable(jms.group)
    if jms.group_sequence:
        properties["JMSXGroupSeq"] = jms.group_sequence
    unusual = {"message": kind, "properties": types, "body": body_types}
    if any(unusual.values()):
        properties[JMS_TYPES] = {part: each for part, each in unusual.items() if each}
    return Message(
        body,
        properties=properties,
        content_type=content_type,
        priority=min(max(jms.priority, 0), MAX_PRIORITY),
        express=not jms.is_persistent,
        size=len(body),
        sent_at=sent,
        arrived_at=sent,
        delivery_count=raw.deliveries,
        lacks=raw.lacks,
        **fields,
    )


def raw_message_of(message: Message, delay: float) -> RawMessage:
    """The raw message to publish. Raises `InvalidMessage` for what ActiveMQ cannot carry."""
    message.check_whole()
    properties = dict(message.properties)
    types = properties.pop(JMS_TYPES) if isinstance(properties.get(JMS_TYPES), dict) else {}
    jms = content.write(message, types.get("message"), types.get("body"))
    jms.priority, jms.is_persistent = message.priority, not message.express
    jms.timestamp = round(message.sent_at * 1000)
    jms.expiration = round((message.expires_at or 0) * 1000)
    jms.correlation_id, jms.type = message.correlation_id, message.type
    if message.reply_to:
        if why := names.fault(message.reply_to):
            raise InvalidMessage(f"An ActiveMQ queue for replies cannot {why}.")
        jms.reply_to = names.destination(message.reply_to)
    _take_group(properties, jms)
    own = _own_headers(message, jms, delay)
    for name in properties:
        schedules = name.startswith("AMQ_SCHEDULED_") and "scheduledJobId" not in properties
        if name in _RESERVED or schedules or (name == CONTENT_TYPE and name in own):
            raise InvalidMessage(f"ActiveMQ would take the property “{name}” for a header.")
    jms.properties = _marshalled(properties | own, types.get("properties"))
    frames.encode(jms)  # so that what is too long is refused before anything is sent
    return head.pack(jms)


def revived(raw: RawMessage) -> RawMessage:
    """A dead letter without the marks of its death."""
    jms = head.unpack(raw)
    if raw.returned or not (jms.original_destination or ORIGIN.encode() in raw.head):
        return raw
    jms.original_destination = None
    head.change_properties(jms, *MARKS_OF_DEATH)
    return head.pack(jms)


def changed(raw: RawMessage, revival: Revival) -> RawMessage:
    """The message with a revival's changes to its properties, which keep their Java types."""
    jms = head.unpack(raw)
    properties, types = java.read_map(jms.properties) if jms.properties else ({}, None)
    jms.properties = java.write_map(revival.properties(properties), types)
    return head.pack(jms)


def _properties_of(jms: wire.Message) -> tuple[dict[str, Any], java.Types]:
    if not jms.properties:
        return {}, None
    with suppress(ProtocolError):
        properties, types = java.read_map(jms.properties)
        if "" not in properties:
            return properties, types
    return {UNREADABLE: jms.properties}, None


def _take_headers(properties: dict[str, Any]) -> dict[str, Any]:
    """Takes out the properties that stand for headers, and gives the rest their types."""
    with suppress(*_BAD_TYPES):
        properties |= {x: _read_text(properties[x]) for x in json.loads(properties[ESCAPED])}
        del properties[ESCAPED]
    with suppress(*_BAD_TYPES):
        kinds = json.loads(properties[TYPES]).items()
        properties |= {x: _value(kind, properties[x]) for x, kind in kinds if x in properties}
        del properties[TYPES]
    fields = {}
    if properties.get(ID) and isinstance(properties[ID], str):
        fields["id"] = properties.pop(ID)
    for name in _OWN.keys() & properties.keys():
        field, form = _OWN[name]
        with suppress(*_BAD_TYPES):  # then it stays as a property
            fields[field] = msgspec.convert(form.read(properties[name]), _FIELD_TYPES[field])
            del properties[name]
    return fields


def _take_group(properties: dict[str, Any], jms: wire.Message) -> None:
    if (group := properties.pop("JMSXGroupID", None)) is not None:
        jms.group = value_text(group)
    number = value_text(properties.pop("JMSXGroupSeq", 0))
    if not (re.fullmatch(r"-?[0-9]{1,10}", number) and -(2**31) <= int(number) < 2**31):
        raise InvalidMessage("JMSXGroupSeq must be a whole number that fits in 32 bits.")
    jms.group_sequence = int(number)


def _own_headers(message: Message, jms: wire.Message, delay: float) -> dict[str, Any]:
    """The properties for the headers that JMS lacks. A JMS id and its sender go into `jms`."""
    own: dict[str, Any] = {}
    if message.id.startswith("ID:") and not delay:  # the scheduler names its jobs by that id
        jms.id, jms.user = wire.MessageId(message.id), message.sender or None
    elif message.id:
        own[ID] = message.id
    for name, (field, form) in _OWN.items():
        value = getattr(message, field)
        if value != getattr(_BLANK, field) and not (field == "sender" and jms.user):
            own[name] = form.write(value)
    if type(jms) in _KINDS and message.content_type not in (None, content.read(jms).content_type):
        own[CONTENT_TYPE] = message.content_type
    if delay:
        own[DELAY] = str(round(delay * 1000))
    return own


def _marshalled(properties: dict[str, Any], types: object) -> bytes | None:
    if properties.keys() == {UNREADABLE} and isinstance(blob := properties[UNREADABLE], bytes):
        return blob
    kinds = {}
    for name, value in properties.items():
        if not _java_has(value):
            kinds[name], properties[name] = _spelled(value)
    if kinds:
        properties[TYPES] = json.dumps(kinds, separators=(",", ":"), sort_keys=True)
    return java.write_map(properties, types) if properties else None


def _java_has(value: object) -> bool:
    if isinstance(value, list | dict):
        return all(map(_java_has, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float | bytes)


def _spelled(value: object) -> tuple[str, str]:
    if isinstance(value, list | dict):
        return _PACKED, b64encode(values.pack(value, "A property")).decode()
    return type_name(value), value_text(value)


def _value(kind: str, spelling: str) -> Any:
    value = (
        values.unpack(b64decode(spelling)) if kind == _PACKED else parse_value(kind, spelling, "")
    )
    values.packable(value, "")
    return value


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
