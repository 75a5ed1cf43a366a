"""A raw message is an OpenWire message as it came: its content, and the rest as its head."""

from contextlib import suppress

from msgspec import msgpack
from msgspec.structs import replace

from engine.brokers.activemq import old_trash
from engine.brokers.activemq.names import ID, ORIGIN
from engine.brokers.driver import RawMessage
from engine.model.errors import ProtocolError
from engine.protocols.openwire import commands as wire
from engine.protocols.openwire import frames, values

_KINDS = (wire.TextMessage | wire.BytesMessage | wire.MapMessage | wire.StreamMessage) | (
    wire.ObjectMessage | wire.BlobMessage | wire.Message
)
_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(_KINDS).decode
_LONG_ARRAY = 0xDC  # how MessagePack begins so many fields
# These differ between two deliveries of one message, or tell of its way to the broker.
_OF_A_DELIVERY = {
    "number": 0,
    "wants_response": False,
    "producer": None,
    "destination": None,
    "transaction": None,
    "original_transaction": None,
    "target_consumer": None,
    "redeliveries": 0,
    "broker_path": None,
    "arrival": 0,
    "came_by_bridge": False,
    "cluster": None,
    "broker_in": 0,
    "broker_out": 0,
    "is_first_of_group": False,
}


def pack(message: wire.Message, among_dead_letters: bool = False) -> RawMessage:
    """The raw message for one that was delivered, or is to be sent."""
    id = message.id and replace(message.id, broker_sequence=0)
    content = None if message.content is None else b""
    head = replace(message, **_OF_A_DELIVERY, id=id, content=content)
    has_origin = bool(message.original_destination) or _may_have(message, ORIGIN)
    return RawMessage(
        _head_bytes(head),
        message.content or b"",
        max(message.redeliveries, 0),
        returned=has_origin and not among_dead_letters,
    )


def unpack(raw: RawMessage) -> wire.Message:
    """Undoes `pack`."""
    if old_trash.is_old(raw):
        return old_trash.converted(raw)
    message = _decode(raw.head) if raw.head[0] == _LONG_ARRAY else frames.decode(raw.head)
    assert isinstance(message, wire.Message)
    if message.content is not None:
        message.content = raw.body
    return message


def key_of(message: wire.Message) -> str:
    """The broker's own id of the message, which no other in its queue has."""
    id = message.id or wire.MessageId()
    if (by := id.producer) is None:
        return id.text or ""
    return f"{by.connection}:{by.session}:{by.value}:{id.sequence}"


def jms_id(message: wire.Message) -> str:
    """Its JMSMessageID, as Java programs and selectors see it. Copies share it."""
    if message.id and (shown := message.id.text) is not None:
        return shown if shown.startswith("ID:") else f"ID:{shown}"
    return key_of(message)


def own_id(message: wire.Message) -> str:
    """The id that it carries in a property, or ""."""
    if _may_have(message, ID):
        with suppress(ProtocolError):
            id = values.read_map(message.properties or b"")[0].get(ID)
            return id if isinstance(id, str) else ""
    return ""


def change_properties(message: wire.Message, *without: str, **added: str) -> None:
    """Removes and adds properties in place. If they cannot be read, they stay as they are."""
    with suppress(ProtocolError):
        found, types = values.read_map(message.properties) if message.properties else ({}, None)
        kept = {name: value for name, value in found.items() if name not in without}
        message.properties = values.write_map(kept | added, types)


def _may_have(message: wire.Message, name: str) -> bool:
    return name.encode() in (message.properties or b"")


def _head_bytes(head: wire.Message) -> bytes:
    """MessagePack is much quicker, but holds no advisory's data, nor half a surrogate pair."""
    if head.data is None:
        with suppress(UnicodeError):
            return _encode(head)
    return frames.encode(head)
