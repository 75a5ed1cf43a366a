"""What the `x-death` header says of a message."""

import re
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from engine.brokers.driver import RawMessage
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
    """Its reason, and the queue in which it died."""
    for death in _deaths(head):
        reason = str(death.get("reason"))
        return _REASONS.get(reason, f"RabbitMQ gives the reason “{reason[:200]}”."), death["queue"]
    return None


def has_returned(head: Head, queue: str) -> bool:
    """Whether it is back where it died, directly or after waiting out its time in another queue."""
    deaths = _deaths(head)
    has_waited = bool(deaths) and deaths[0].get("reason") == "expired"
    return any(death["queue"] == queue for death in (deaths if has_waited else deaths[:1]))


def revived(parcel: RawMessage) -> RawMessage:
    if parcel.returned or HEADER not in parcel.head:
        return parcel
    head = Head.parse(parcel.head)
    if not (deaths := _deaths(head)):
        return parcel
    if re.fullmatch("[0-9]{1,12}", lifetime := str(deaths[0].get("original-expiration"))):
        head.native.setdefault("expiration", lifetime.encode())
    kept = [each for each in head.headers if each[0] != HEADER and not each[0].startswith(_TRACES)]
    key = _routing_key(deaths[0], parcel.routing_key)
    return replace(parcel, head=bytes(Head(head.native, kept)), routing_key=key)


def key_in(queue: str, parcel: RawMessage) -> bytes:
    """The routing key that a parcel is to have in that queue. Where it died, it has its old one."""
    key = parcel.routing_key
    if not parcel.returned and HEADER in parcel.head:
        deaths = _deaths(Head.parse(parcel.head))
        if deaths and deaths[0]["queue"] == queue:
            key = _routing_key(deaths[0], key)
    return queue.encode() if key is None else key


def time_of(properties: dict[str, Any]) -> float | None:
    """When a message last died. Of repeated deaths, the broker records only the first time."""
    match properties.get(HEADER.decode()):
        case [{"time": datetime() as time, "count": 1}, *_]:
            return time.timestamp()
    return None


def _routing_key(death: dict[str, Any], default: bytes | None) -> bytes | None:
    """The one that it had as it died, which a dead-letter routing key has since replaced."""
    match death.get("routing-keys"):
        case [str() | bytes() as first, *_]:
            key = first.encode() if isinstance(first, str) else first
            return key if len(key) <= 255 else default
    return default


def _deaths(head: Head) -> list[dict[str, Any]]:
    """The latest first. Any sender can write this header, so its form is checked."""
    deaths = head.header(HEADER)
    if not isinstance(deaths, list):
        return []
    return [each for each in deaths if isinstance(each, dict) and type(each.get("queue")) is str]
