"""What the `x-death` header says of a message."""

import re
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from engine.brokers.driver import RawMessage
from engine.brokers.rabbitmq import names
from engine.protocols.amqp.head import Head

HEADER = b"x-death"
_TRACES = (b"x-first-death-", b"x-last-death-")
_REASONS = {
    "rejected": "The receiver rejected it.",
    "expired": "It expired before it was received.",
    "maxlen": "Its queue was full.",
    "delivery_limit": "It reached the queue's limit of deliveries without being acknowledged.",
}


def latest(head: Head) -> tuple[str, str] | None:
    """The reason for its latest death, and the queue in which it died, or None."""
    for death in _deaths(head):
        reason = str(death.get("reason"))
        return _REASONS.get(reason, f"RabbitMQ gives the reason “{reason[:200]}”."), death["queue"]
    return None


def has_returned(head: Head, queue: str) -> bool:
    """Whether it is back where it died, directly or after waiting out its time in another queue."""
    deaths = _deaths(head)
    has_waited = bool(deaths) and deaths[0].get("reason") == "expired"
    return any(death["queue"] == queue for death in (deaths if has_waited else deaths[:1]))


def revived(raw: RawMessage) -> RawMessage:
    """A dead letter without the marks of its death, and with its old lifetime and address."""
    if raw.returned or HEADER not in raw.head:
        return raw
    head = Head.parse(raw.head)
    if not (deaths := _deaths(head)):
        return raw
    if re.fullmatch("[0-9]{1,12}", lifetime := str(deaths[0].get("original-expiration"))):
        head.native.setdefault("expiration", lifetime.encode())
    kept = [each for each in head.headers if each[0] != HEADER and not each[0].startswith(_TRACES)]
    return replace(_as_it_died(raw, deaths[0]), head=bytes(Head(head.native, kept)))


def key_in(queue: str, raw: RawMessage) -> bytes:
    """The routing key that a message is to have in that queue: its old one, if it died there."""
    return address_in(queue, raw)[1]


def address_in(queue: str, raw: RawMessage) -> tuple[bytes | None, bytes]:
    """The exchange that a message is to have in that queue, and the key that `key_in` gives."""
    if not raw.returned and HEADER in raw.head:
        deaths = _deaths(Head.parse(raw.head))
        if deaths and deaths[0]["queue"] == queue:
            raw = _as_it_died(raw, deaths[0])
    return raw.exchange, queue.encode() if raw.routing_key is None else raw.routing_key


def time_of(properties: dict[str, Any]) -> float | None:
    """When a message last died. Of repeated deaths, the broker records only the first time."""
    match properties.get(HEADER.decode()):
        case [{"time": datetime() as time, "count": 1}, *_]:
            return time.timestamp()
    return None


def _as_it_died(raw: RawMessage, death: dict[str, Any]) -> RawMessage:
    """The message with the exchange and the key that it had before that death."""
    name = death.get("exchange")
    exchange = names.original_exchange(name.encode()) if isinstance(name, str) else raw.exchange
    return replace(raw, exchange=exchange, routing_key=_routing_key(death, raw.routing_key))


def _routing_key(death: dict[str, Any], default: bytes | None) -> bytes | None:
    """The key that it had as it died, which a dead-letter routing key has since replaced."""
    match death.get("routing-keys"):
        case [str() | bytes() as first, *_]:
            key = first.encode() if isinstance(first, str) else first
            return key if len(key) <= 255 else default
    return default


def _deaths(head: Head) -> list[dict[str, Any]]:
    """Its deaths, the latest first. Any sender can write this header, so its form is checked."""
    deaths = head.header(HEADER)
    if not isinstance(deaths, list):
        return []
    return [each for each in deaths if isinstance(each, dict) and type(each.get("queue")) is str]
