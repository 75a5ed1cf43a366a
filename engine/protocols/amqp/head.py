"""A message's AMQP properties, taken apart and put together with no value decoded."""

from dataclasses import dataclass, field

from engine.protocols.amqp import fields

# In their order on the wire, each with its size, or 0 if a byte gives that.
_LAYOUT = {
    "content_type": 0,
    "content_encoding": 0,
    "headers": 4,
    "delivery_mode": 1,
    "priority": 1,
    "correlation_id": 0,
    "reply_to": 0,
    "expiration": 0,
    "message_id": 0,
    "timestamp": 8,
    "type": 0,
    "user_id": 0,
    "app_id": 0,
    "cluster_id": 0,
}
_FLAGS = [(0x8000 >> place, name, size) for place, (name, size) in enumerate(_LAYOUT.items())]
_HAS_USER = 0x10  # in the second byte

DELIVERY_COUNTS = (b"x-delivery-count", b"x-acquired-count")  # the second since RabbitMQ 4.3
STREAM_OFFSET = b"x-stream-offset"
_OF_THE_LOOK = (*DELIVERY_COUNTS, STREAM_OFFSET)
# The broker would act on these, so they travel under other names.
STAND_INS = {b"CC": b"queuescope-cc", b"BCC": b"queuescope-bcc"}
USER_STAND_IN = b"queuescope-user-id"
KEY_STAND_IN = b"queuescope-routing-key"  # where the message could not be published under it


@dataclass(slots=True)
class Head:
    """AMQP's own properties by name, and the entries of its `headers` table."""

    native: dict[str, bytes] = field(default_factory=dict)
    headers: fields.Entries = field(default_factory=list)

    @staticmethod
    def parse(data: bytes) -> "Head":
        """Takes the properties apart. Raises `LookupError` if they are malformed."""
        flags, at, head = data[0] << 8 | data[1], 2, Head()
        for flag, name, size in _FLAGS:
            if not flags & flag:
                continue
            if name == "headers":
                start, at = at + size, at + size + int.from_bytes(data[at : at + size])
                head.headers = fields.split(data[start:at])
            else:
                start, at = (at, at + size) if size else (at + 1, at + 1 + data[at])
                head.native[name] = data[start:at]
        if at != len(data):
            raise IndexError("the properties do not fill their frame")
        return head

    def __bytes__(self) -> bytes:
        flags, parts = 0, []
        for flag, name, size in _FLAGS:
            if name == "headers" and self.headers:
                parts.append(fields.long(b"", fields.join(self.headers)))
            elif (value := self.native.get(name)) is None:
                continue
            else:
                parts.append(value if size else fields.short(value, f"The {name} property"))
            flags |= flag
        return flags.to_bytes(2) + b"".join(parts)

    def header(self, name: bytes) -> object:
        """The decoded value of the first entry with that name, or None."""
        return next((fields.decode(value) for each, value in self.headers if each == name), None)

    def settled(self) -> bytes:
        """The properties without what a queue adds on delivery, and sorted as it may leave them."""
        kept = [entry for entry in self.headers if entry[0] not in _OF_THE_LOOK]
        return bytes(Head(self.native, sorted(kept)))


def harmless(data: bytes, user: bytes) -> bytes:
    """The properties in a form that `user` may publish, and that routes no copy elsewhere."""
    if not (b"CC" in data or data[1] & _HAS_USER):
        return data
    head = Head.parse(data)
    headers = [(STAND_INS.get(name, name), value) for name, value in head.headers]
    if head.native.get("user_id", user) != user:
        headers.append((USER_STAND_IN, fields.long(b"S", head.native.pop("user_id"))))
    return data if headers == head.headers else bytes(Head(head.native, headers))
