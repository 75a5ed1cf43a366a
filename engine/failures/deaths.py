"""What RabbitMQ's `x-death` header says of a message."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

HEADER = "x-death"
MARKS = (HEADER, "x-first-death-*", "x-last-death-*", "x-delivery-count")  # a replay removes them
_MEANINGS = {
    "rejected": "The receiver rejected it.",
    "expired": "It expired before it was received.",
    "maxlen": "Its queue was full.",
    "delivery_limit": "It reached the queue's limit of deliveries without being acknowledged.",
}


class Death(Struct, frozen=True, gc=False):
    """All the times that a message died in one queue for one reason."""

    queue: str
    reason: str
    count: int | None
    first_at: float | None  # the broker records no later time
    exchange: str | None
    routing_key: str | bytes | None  # bytes if it is not UTF-8
    lifetime: str | None  # in milliseconds, as AMQP's `expiration`

    @property
    def meaning(self) -> str:
        """The reason as a sentence."""
        return _MEANINGS.get(self.reason, f"RabbitMQ gives the reason “{self.reason[:200]}”.")

    @property
    def time(self) -> float | None:
        """When it last died so, which is known only if it did once."""
        return self.first_at if self.count == 1 else None


def deaths_in(header: object) -> list[Death]:
    """The deaths, the latest first. Any sender can write this header, so its form is checked."""
    if not isinstance(header, list):
        return []
    return [_death(x) for x in header if isinstance(x, dict) and type(x.get("queue")) is str]


def telling(deaths: Sequence[Death], delay_queues: re.Pattern[str]) -> Death | None:
    """The death that was a failure, and not the end of a wait for a retry.

    That is the latest in a queue that did more than let it expire, or else the latest of all.
    """
    real = [each for each in deaths if not delay_queues.match(each.queue)]
    failing = {each.queue for each in real if each.reason != "expired"}
    return next((each for each in real if each.queue in failing or not failing), None)


def _death(entry: dict[str, Any]) -> Death:
    count, time, exchange = entry.get("count"), entry.get("time"), entry.get("exchange")
    keys, lifetime = entry.get("routing-keys"), str(entry.get("original-expiration"))
    key = keys[0] if isinstance(keys, list) and keys else None
    return Death(
        entry["queue"],
        str(entry.get("reason")),
        count if isinstance(count, int) else None,
        time.timestamp() if isinstance(time, datetime) and 1970 < time.year < 3000 else None,
        exchange if isinstance(exchange, str) else None,
        key if isinstance(key, str | bytes) else None,
        lifetime if re.fullmatch("[0-9]{1,12}", lifetime) else None,
    )
