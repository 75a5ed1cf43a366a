"""What a dead letter's `x-death` header means for its way back."""

from msgspec.structs import replace

from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import names
from engine.failures import deaths
from engine.failures.deaths import Death
from engine.failures.reading import death_in
from engine.failures.revival import Revival, zero_like
from engine.protocols.amqp import fields
from engine.protocols.amqp.head import Head

HEADER = deaths.HEADER.encode()
_TRACES = (b"x-first-death-", b"x-last-death-")


def death_of(head: Head) -> Death | None:
    """The death that made it a dead letter, or None."""
    return death_in(head.header(HEADER))


def has_returned(head: Head, queue: str) -> bool:
    """Whether it is back where it died, directly or after waiting out its time in another queue."""
    every = deaths.deaths_in(head.header(HEADER))
    has_waited = bool(every) and every[0].reason == "expired"
    return any(death.queue == queue for death in (every if has_waited else every[:1]))


def revived(raw: RawMessage) -> RawMessage:
    """A dead letter without the marks of its death, and with its old lifetime and address."""
    if raw.returned or HEADER not in raw.head:
        return raw
    head = Head.parse(raw.head)
    if not (death := death_of(head)):
        return raw
    if death.lifetime:
        head.native.setdefault("expiration", death.lifetime.encode())
    kept = [each for each in head.headers if each[0] != HEADER and not each[0].startswith(_TRACES)]
    return replace(_as_it_died(raw, death), head=bytes(Head(head.native, kept)))


def changed(raw: RawMessage, revival: Revival) -> RawMessage:
    """The message with a revival's changes. All its other headers keep their bytes."""
    head = Head.parse(raw.head)
    if revival.lifetime is not None:
        head.native.setdefault("expiration", b"%d" % revival.lifetime)
    kept = []
    for header, value in head.headers:
        if (name := fields.readable(header)) in revival.reset:
            zero, _ = fields.encode(zero_like(fields.decode(value)))
            kept.append((header, fields.as_wide_as(zero, value)))
        elif name not in revival.removed:
            kept.append((header, value))
    exchange = raw.exchange if revival.exchange is None else revival.exchange
    key = raw.routing_key if revival.routing_key is None else revival.routing_key
    return replace(raw, head=bytes(Head(head.native, kept)), routing_key=key, exchange=exchange)


def key_in(queue: str, raw: RawMessage) -> bytes:
    """The routing key that a message is to have in that queue: its old one, if it died there."""
    return address_in(queue, raw)[1]


def address_in(queue: str, raw: RawMessage) -> tuple[bytes | None, bytes]:
    """The exchange that a message is to have in that queue, and the key that `key_in` gives."""
    if not raw.returned and HEADER in raw.head:
        death = death_of(Head.parse(raw.head))
        if death and death.queue == queue:
            raw = _as_it_died(raw, death)
    return raw.exchange, queue.encode() if raw.routing_key is None else raw.routing_key


def _as_it_died(raw: RawMessage, death: Death) -> RawMessage:
    """The message with the exchange and the key that it had before that death."""
    if death.exchange is not None:
        raw = replace(raw, exchange=names.original_exchange(death.exchange.encode()))
    key = death.routing_key.encode() if isinstance(death.routing_key, str) else death.routing_key
    return replace(raw, routing_key=key) if key is not None and len(key) <= 255 else raw
