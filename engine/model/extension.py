"""How the `extension` header holds a RabbitMQ message's bytes, where headers would not be exact.

This is part of the formats of node files and exports.
"""

AMQP = b"\0AMQP-0-9-1\0"  # then AMQP's properties
# Then a routing key's length, the key and the properties, which never begin with these letters.
_KEYED = AMQP + b"key"


def pack(properties: bytes, routing_key: bytes | None = None) -> bytes:
    """The extension that holds AMQP's properties, and perhaps a routing key."""
    if routing_key is None:
        return AMQP + properties
    return _KEYED + bytes([len(routing_key)]) + routing_key + properties


def unpack(extension: bytes) -> tuple[bytes, bytes | None]:
    """Undoes `pack`."""
    if not extension.startswith(_KEYED):
        return extension.removeprefix(AMQP), None
    rest = extension.removeprefix(_KEYED)
    end = 1 + int.from_bytes(rest[:1])
    return rest[end:], rest[1:end]


def routing_key_in(extension: object) -> str | None:
    """The routing key that an extension holds, as text, or None."""
    if not (isinstance(extension, bytes) and extension.startswith(_KEYED)):
        return None
    return (unpack(extension)[1] or b"").decode(errors="backslashreplace")
